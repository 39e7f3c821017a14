package nodecheck

import (
	"cmp"
	"context"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/shards/sysvars"
)

// checkSettings checks the global variables of [sysvars.Table], and those whose rule has a condition.
func (n *inspection) checkSettings(home *inspection) {
	v := n.variables
	expect := func(report func(string, ...any), name, want, why string) {
		if have, exists := v[name]; exists && !strings.EqualFold(have, want) {
			report("set %s=%s, %s", name, cmp.Or(want, "NULL"), why)
		}
	}
	for _, variable := range sysvars.Table {
		want, why := variable.Value, variable.Why
		if want == "" {
			want, why = home.variables[variable.Name], "as on the home node, "+why
		}
		switch variable.Rule {
		case sysvars.Required:
			expect(n.fault, variable.Name, want, why)
		case sysvars.Advised:
			expect(n.advise, variable.Name, want, why)
		}
	}
	// An existing node may be read-only for a moment, while a replica takes over.
	if n.joining {
		expect(n.fault, "read_only", "OFF", "or name the primary")
	} else {
		expect(n.advise, "read_only", "OFF", "or name the primary")
	}
	if n.dialect.Features().PerformanceSchema {
		expect(n.fault, "performance_schema", "ON", "where Shoal finds deadlocks and the connections of a lost proxy")
	}
	if v["log_bin"] == "ON" && v["binlog_format"] == "STATEMENT" {
		n.fault("set binlog_format=ROW, since XA transactions cannot be logged as statements")
	}
	if v["innodb_flush_log_at_trx_commit"] != "1" || v["log_bin"] == "ON" && v["sync_binlog"] != "1" {
		n.durability = "set innodb_flush_log_at_trx_commit=1 and sync_binlog=1"
	}
}

// checkTimeZones makes sure that the clients' default time zone, and any that they name, mean the same as on the home
// node. The node's own default does not matter, because every connection sets its zone.
func (n *inspection) checkTimeZones(ctx context.Context, home *inspection) error {
	if n == home {
		return nil
	}
	// CONVERT_TZ gives NULL, and no error, for a zone that a node lacks.
	var loaded [2]bool
	for i, target := range []shards.Target{home.target, n.target} {
		err := n.conns.FetchRow(ctx, target, "SELECT EXISTS (SELECT 1 FROM mysql.time_zone_name)", &loaded[i])
		if err != nil {
			return err
		}
	}
	if loaded[0] != loaded[1] {
		n.fault("load the time zone tables with mysql_tzinfo_to_sql on both it and the home node, or on neither")
		return nil
	}
	zone := home.variables["time_zone"]
	literal := types.TextSQL(zone)
	if zone == "SYSTEM" {
		literal = "'SYSTEM'"
	}
	n.conns.Use(shards.ServiceSettings.WithVariables(map[string]string{"time_zone": literal}))
	defer n.conns.Use(shards.ServiceSettings)
	want, err := n.conns.ZoneRules(ctx, home.target)
	if err != nil {
		return err
	}
	have, err := n.conns.ZoneRules(ctx, n.target)
	switch {
	case sqlerr.Is(err, mysql.ER_NOT_SUPPORTED_YET):
		n.fault("give its machine the time zone of the home node's, or set default_time_zone on the home node")
	case sqlerr.Is(err, mysql.ER_UNKNOWN_TIME_ZONE), err == nil && have != want:
		n.fault("load the home node's time zone tables, since time_zone=%s does not mean the same on it", zone)
	default:
		return err
	}
	return nil
}

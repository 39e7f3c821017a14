package rowcopy

import (
	"context"
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/shards"
)

// ownSQLMode stores any value that a node has printed.
const ownSQLMode = "NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES"

// Settings accept any definition or value that a node has printed, and leave foreign keys unchecked.
var Settings = shards.ServiceSettings.WithVariables(map[string]string{
	"sql_mode": "'" + ownSQLMode + "'", "foreign_key_checks": "0",
	"innodb_strict_mode": "0", "restrict_fk_on_non_standard_key": "0",
	// The client that a statement waits for may itself be waiting for the job. No node can see that deadlock.
	"lock_wait_timeout": "20",
})

// ComputingAs returns [Settings] under which a node computes a table's expressions as it does for a client. A node
// computes generated columns, key parts and CHECK constraints again for each row that it stores or deletes.
func ComputingAs(client *shards.Settings) *shards.Settings {
	mode := ownSQLMode
	for _, flag := range []string{"NO_UNSIGNED_SUBTRACTION", "TIME_TRUNCATE_FRACTIONAL"} {
		if strings.Contains(client.Variable("sql_mode"), flag) {
			mode += "," + flag
		}
	}
	variables := map[string]string{"sql_mode": "'" + mode + "'"}
	for _, name := range []string{
		"block_encryption_mode", "default_week_format", "div_precision_increment", "lc_time_names", "time_zone",
	} {
		variables[name] = client.Variable(name)
	}
	return Settings.WithVariables(variables)
}

// forRows leave strings in their columns' own character sets, lock no gaps, and do not wait long for a client.
var forRows = map[string]string{
	"character_set_results": "NULL", "transaction_isolation": "'READ-COMMITTED'", "innodb_lock_wait_timeout": "1",
}

func (a *Applier) use(settings *shards.Settings) {
	a.readers.Use(settings)
	a.writers.Use(settings)
}

// turnTo prepares the connections for statements about a transfer's rows. These run in UTC, where no hour is
// ambiguous, unless the table's expressions need the client's time zone.
func (a *Applier) turnTo(ctx context.Context, t *Transfer) error {
	settings := a.inUTC
	if t.UsesTimeZone {
		settings = a.inClientZone
	}
	if t.converter != nil && t.converter.Tracking != nil {
		// A new table has no statistics, by which a node would otherwise choose to scan it for a long list of values.
		settings = settings.WithVariables(map[string]string{
			"optimizer_switch": "'use_invisible_indexes=on'", "eq_range_index_dive_limit": "0",
		})
	}
	a.use(settings)
	for _, node := range slices.Concat(t.sources, t.written(a.all())) {
		if a.packetLimits[node] > 0 {
			continue
		}
		var limit int
		if err := a.writers.FetchRow(ctx, shards.On(node), "SELECT @@max_allowed_packet", &limit); err != nil {
			return err
		}
		a.packetLimits[node] = limit
	}
	return nil
}

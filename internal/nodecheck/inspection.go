package nodecheck

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/lease"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/shards/dialect"
)

// inspection is what was found on one node.
type inspection struct {
	shards.Node
	conns     *shards.Conns
	target    shards.Target
	joining   bool
	dialect   dialect.Dialect
	variables map[string]string
	// marker is a lease that the inspection holds, by which a second address of the same server is recognised. The
	// server's UUID would not do, since it is copied with the data.
	marker lease.Lease

	faults, advice []string
	durability     string
}

func (n *inspection) fault(format string, arguments ...any) {
	n.faults = append(n.faults, fmt.Sprintf(format, arguments...))
}

func (n *inspection) advise(format string, arguments ...any) {
	n.advice = append(n.advice, fmt.Sprintf(format, arguments...))
}

func (n *inspection) query(ctx context.Context, sql string) ([]shards.Row, error) {
	result, err := n.conns.Fetch(ctx, n.target, sql)
	if err != nil {
		return nil, err
	}
	return result.Rows, nil
}

func (n *inspection) read(ctx context.Context) error {
	server, err := n.conns.Server(ctx, n.target)
	if sqlerr.Is(err, mysql.ER_SPECIFIC_ACCESS_DENIED_ERROR) {
		return sqlerr.New(mysql.ER_WRONG_ARGUMENTS, "%s cannot be a node: give the account %s the privileges "+
			"that docs/security.md lists, since it lacks SESSION_VARIABLES_ADMIN", n.Address, n.User)
	}
	if err != nil {
		return err
	}
	n.dialect, n.variables = server.Dialect, map[string]string{}
	rows, err := n.query(ctx, "SHOW GLOBAL VARIABLES")
	if err != nil {
		return err
	}
	for _, r := range rows {
		n.variables[r.Text(0)] = r.Text(1)
	}
	n.marker = lease.Named(n.conns, "shoal.check."+rand.Text()).On(n.target)
	return n.marker.Acquire(ctx)
}

func (n *inspection) check(ctx context.Context, earlier []*inspection, home *inspection) error {
	if n.dialect != home.dialect {
		n.fault("it runs %s and the home node %s, but a cluster must be all MySQL or all MariaDB",
			n.variables["version"], home.variables["version"])
		return nil
	}
	for _, other := range earlier {
		free, err := other.marker.On(n.target).IsFree(ctx)
		if err != nil {
			return err
		}
		if !free {
			n.fault("%s and %s are the same MySQL server, so name it only once", other.Address, n.Address)
			return nil
		}
	}
	n.checkSettings(home)
	if err := n.checkPrivileges(ctx); err != nil || len(n.faults) > 0 {
		return err
	}
	if err := n.checkInstruments(ctx); err != nil {
		return err
	}
	if err := n.checkTimeZones(ctx, home); err != nil {
		return err
	}
	return n.checkHash(ctx)
}

// Nothing works without the first privileges. The others are for particular statements.
var (
	neededPrivileges = []string{
		"SELECT", "INSERT", "UPDATE", "DELETE", "CREATE", "DROP", "ALTER", "INDEX", "PROCESS", "CREATE VIEW",
	}
	usefulPrivileges = []string{
		"REFERENCES", "SHOW VIEW", "TRIGGER", "EXECUTE", "CREATE ROUTINE", "ALTER ROUTINE", "EVENT",
		"CREATE TEMPORARY TABLES", "LOCK TABLES", "CREATE USER", "GRANT OPTION", "RELOAD",
	}
	usefulOnMySQL = []string{
		"REPLICATION SLAVE", "REPLICATION CLIENT", "SYSTEM_USER", "ROLE_ADMIN", "SYSTEM_VARIABLES_ADMIN",
		"SET_ANY_DEFINER", "ALLOW_NONEXISTENT_DEFINER",
	}
)

func (n *inspection) checkPrivileges(ctx context.Context) error {
	grants, err := n.query(ctx, "SHOW GRANTS")
	held := map[string]bool{}
	for _, grant := range grants {
		if list, rest, global := strings.Cut(strings.TrimPrefix(grant.Text(0), "GRANT "), " ON *.* TO "); global {
			for privilege := range strings.SplitSeq(list, ",") {
				held[strings.TrimSpace(privilege)] = true
			}
			held["GRANT OPTION"] = held["GRANT OPTION"] || strings.Contains(rest, " WITH GRANT OPTION")
		}
	}
	demand := func(report func(string, ...any), privileges ...string) {
		lacking := slices.DeleteFunc(slices.Clone(privileges), func(p string) bool {
			return held[p] || held["ALL PRIVILEGES"] && p != "GRANT OPTION"
		})
		if len(lacking) > 0 {
			report("give the account %s the privileges that docs/security.md lists, since it lacks %s", n.User,
				strings.Join(lacking, ", "))
		}
	}
	needed, useful := neededPrivileges, usefulPrivileges
	if n.dialect.Features().SystemUsers {
		useful = slices.Concat(useful, usefulOnMySQL)
	}
	if n.dialect.Features().XARecoverPrivilege {
		needed = append([]string{"XA_RECOVER_ADMIN"}, needed...)
	}
	demand(n.fault, needed...)
	demand(n.advise, useful...)
	return err
}

// checkInstruments makes sure that performance_schema tells which connection has which XA transaction.
func (n *inspection) checkInstruments(ctx context.Context) error {
	if !n.dialect.Features().PerformanceSchema {
		return nil
	}
	off, err := n.query(ctx, `SELECT 'consumer', name FROM performance_schema.setup_consumers
		WHERE enabled = 'NO'
			AND name IN ('global_instrumentation', 'thread_instrumentation', 'events_transactions_current')
		UNION ALL SELECT 'instrument', name FROM performance_schema.setup_instruments
		WHERE enabled = 'NO' AND name = 'transaction'`)
	for _, r := range off {
		n.fault("enable the %s %s in performance_schema.setup_%[1]ss", r.Text(0), r.Text(1))
	}
	return err
}

func (n *inspection) checkHash(ctx context.Context) error {
	probes := slices.DeleteFunc(schema.HashProbes(), func(p schema.HashProbe) bool {
		return !n.dialect.HasCollation(p.Collation)
	})
	var list, wrong []string
	for _, probe := range probes {
		list = append(list, probe.SQL)
	}
	buckets, err := n.query(ctx, "SELECT "+strings.Join(list, ", "))
	if err != nil {
		return err
	}
	for i, probe := range probes {
		if buckets[0].Text(i) != strconv.Itoa(probe.Bucket) {
			wrong = append(wrong, probe.Collation)
		}
	}
	if len(wrong) > 0 {
		n.fault("it weighs strings in %s otherwise than Shoal's hash does, so use MySQL 8.4 or MariaDB 10.11",
			strings.Join(slices.Compact(wrong), ", "))
	}
	return nil
}

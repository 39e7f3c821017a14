package catalog

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"
	"golang.org/x/sync/errgroup"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards"
)

// CheckNode returns an error that says what to change unless a server is fit to join the cluster. It
// changes nothing, and logs what is only unwise.
func (c *Catalog) CheckNode(ctx context.Context, candidate shards.Node) error {
	nodes := append(c.cluster.Nodes(), candidate)
	return c.checkNodes(ctx, nodes, len(nodes)-1, true)
}

// checkNodes checks the nodes from the index first on. Unless they are joining, those that are down are
// passed over, so that a proxy can start without them.
func (c *Catalog) checkNodes(ctx context.Context, nodes []shards.Node, first int, joining bool) error {
	cluster := c.cluster.Beside(nodes)
	defer cluster.Close()
	db := newStore(cluster)
	defer db.conns.Finish()
	inspections := make([]*inspection, len(nodes))
	var group errgroup.Group
	for i, node := range nodes {
		group.Go(func() error {
			n := &inspection{db: db.on(i), Node: node, joining: joining}
			err := n.read(ctx)
			if err == nil {
				inspections[i] = n
			} else if i != schema.Home && (!joining || i < first) &&
				sqlerr.Is(err, mysql.ER_CONNECT_TO_FOREIGN_DATA_SOURCE) {
				slog.Warn("a node could not be checked", "node", node.Address, "error", err)
				return nil
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	var faults []string
	for i, n := range inspections {
		if n == nil || i < first {
			continue
		}
		if err := n.judge(ctx, inspections[:i], inspections[schema.Home]); err != nil {
			return err
		}
		for _, advice := range n.advice {
			slog.Warn("a node's setup is unwise", "node", n.Address, "advice", advice)
		}
		if n.durability != "" && !c.volatile {
			slog.Warn("a node may lose commits if its machine fails", "node", n.Address, "advice", n.durability)
		}
		if len(n.faults) > 0 {
			faults = append(faults, fmt.Sprintf("%s cannot be a node: %s", n.Address, strings.Join(n.faults, "; ")))
		}
	}
	if len(faults) > 0 {
		return sqlerr.New(mysql.ER_WRONG_ARGUMENTS, "%s", strings.Join(faults, ". "))
	}
	return nil
}

// inspection is what was found on one node.
type inspection struct {
	shards.Node
	db        store
	joining   bool
	mariaDB   bool
	variables map[string]string
	// lock names a lock that the inspection holds. Unlike a server's UUID, it cannot have been copied.
	lock string

	faults, advice []string
	durability     string
}

func (n *inspection) fault(format string, arguments ...any) {
	n.faults = append(n.faults, fmt.Sprintf(format, arguments...))
}

func (n *inspection) advise(format string, arguments ...any) {
	n.advice = append(n.advice, fmt.Sprintf(format, arguments...))
}

// zoneOffsets tells time zones apart by what they make of a day in winter and one in summer.
const zoneOffsets = "CONCAT(UNIX_TIMESTAMP('2024-01-15'), '/', UNIX_TIMESTAMP('2024-07-15'))"

func (n *inspection) read(ctx context.Context) error {
	server, err := n.db.conns.Server(ctx, n.db.node)
	if err != nil {
		return err
	}
	n.mariaDB, n.lock, n.variables = server.MariaDB, "'shoal.check."+rand.Text()+"'", map[string]string{}
	for _, sql := range []string{
		"SHOW GLOBAL VARIABLES", "SELECT 'zone offsets', " + zoneOffsets + ", GET_LOCK(" + n.lock + ", 0)",
	} {
		rows, err := n.db.query(ctx, sql)
		if err != nil {
			return err
		}
		for _, r := range rows {
			n.variables[r.text(0)] = r.text(1)
		}
	}
	return nil
}

func (n *inspection) judge(ctx context.Context, earlier []*inspection, home *inspection) error {
	if n.mariaDB != home.mariaDB {
		n.fault("it runs %s and the home node %s, but a cluster must be all MySQL or all MariaDB",
			n.variables["version"], home.variables["version"])
		return nil
	}
	for _, other := range slices.DeleteFunc(slices.Clone(earlier), func(other *inspection) bool {
		return other == nil
	}) {
		free, err := n.db.query(ctx, "SELECT IS_FREE_LOCK("+other.lock+")")
		if err != nil {
			return err
		} else if free[0].int(0) == 0 {
			n.fault("%s and %s are the same MySQL server, so name it only once", other.Address, n.Address)
			return nil
		}
	}
	n.judgeSettings(home)
	if err := n.judgePrivileges(ctx); err != nil || len(n.faults) > 0 {
		return err
	}
	if err := n.judgeInstruments(ctx); err != nil {
		return err
	}
	return n.judgeHash(ctx)
}

func (n *inspection) judgeSettings(home *inspection) {
	v := n.variables
	expect := func(report func(string, ...any), name, want, why string) {
		if have, exists := v[name]; exists && !strings.EqualFold(have, want) {
			report("set %s=%s, %s", name, want, why)
		}
	}
	// A member may be read-only for a moment, as a replica takes over.
	if n.joining {
		expect(n.fault, "read_only", "OFF", "or name the primary")
	} else {
		expect(n.advise, "read_only", "OFF", "or name the primary")
	}
	expect(n.fault, "default_storage_engine", "InnoDB", "which transactions need")
	expect(n.fault, "innodb_rollback_on_timeout", "OFF", "so that a lock timeout undoes one statement only")
	expect(n.fault, "wsrep_on", "OFF", "since Galera has no XA")
	expect(n.fault, "lower_case_table_names", home.variables["lower_case_table_names"], "as on the home node")
	if !n.mariaDB {
		expect(n.fault, "performance_schema", "ON", "where Shoal finds deadlocks and the connections of a lost proxy")
	}
	if v["log_bin"] == "ON" && v["binlog_format"] == "STATEMENT" {
		n.fault("set binlog_format=ROW, since XA transactions cannot be logged as statements")
	}
	if v["zone offsets"] != home.variables["zone offsets"] {
		n.fault("give it the home node's time zone, with default_time_zone or on its machine")
	}
	expect(n.advise, "local_infile", "ON", "which LOAD DATA needs")
	expect(n.advise, "max_allowed_packet", home.variables["max_allowed_packet"], "as on the home node")
	if v["innodb_flush_log_at_trx_commit"] != "1" || v["log_bin"] == "ON" && v["sync_binlog"] != "1" {
		n.durability = "set innodb_flush_log_at_trx_commit=1 and sync_binlog=1"
	}
}

// Nothing works without the first privileges. The others are for particular statements.
var (
	neededPrivileges = []string{
		"SELECT", "INSERT", "UPDATE", "DELETE", "CREATE", "DROP", "ALTER", "INDEX", "PROCESS", "CREATE VIEW",
	}
	usefulPrivileges = []string{
		"REFERENCES", "SHOW VIEW", "TRIGGER", "EXECUTE", "CREATE ROUTINE", "ALTER ROUTINE", "EVENT",
		"CREATE TEMPORARY TABLES", "LOCK TABLES", "CREATE USER", "GRANT OPTION",
	}
)

func (n *inspection) judgePrivileges(ctx context.Context) error {
	grants, err := n.db.query(ctx, "SHOW GRANTS")
	held := map[string]bool{}
	for _, grant := range grants {
		if list, rest, global := strings.Cut(strings.TrimPrefix(grant.text(0), "GRANT "), " ON *.* TO "); global {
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
			report("run GRANT ALL ON *.* TO the account %s WITH GRANT OPTION, since it lacks %s", n.User,
				strings.Join(lacking, ", "))
		}
	}
	if n.mariaDB {
		demand(n.fault, neededPrivileges...)
	} else {
		demand(n.fault, append([]string{"XA_RECOVER_ADMIN"}, neededPrivileges...)...)
	}
	demand(n.advise, usefulPrivileges...)
	return err
}

// judgeInstruments sees to it that MySQL tells which connection has which XA transaction.
func (n *inspection) judgeInstruments(ctx context.Context) error {
	if n.mariaDB {
		return nil
	}
	off, err := n.db.query(ctx, `SELECT 'consumer', name FROM performance_schema.setup_consumers
		WHERE enabled = 'NO' AND name IN ('global_instrumentation', 'thread_instrumentation', 'events_transactions_current')
		UNION ALL SELECT 'instrument', name FROM performance_schema.setup_instruments WHERE enabled = 'NO' AND name = 'transaction'`)
	for _, r := range off {
		n.fault("enable the %s %s in performance_schema.setup_%[1]ss", r.text(0), r.text(1))
	}
	return err
}

func (n *inspection) judgeHash(ctx context.Context) error {
	probes := slices.DeleteFunc(schema.HashProbes(), func(p schema.HashProbe) bool {
		return n.mariaDB && strings.Contains(p.Collation, "_0900_")
	})
	var list, wrong []string
	for _, probe := range probes {
		list = append(list, probe.SQL)
	}
	buckets, err := n.db.query(ctx, "SELECT "+strings.Join(list, ", "))
	if err != nil {
		return err
	}
	for i, probe := range probes {
		if int(buckets[0].int(i)) != probe.Bucket {
			wrong = append(wrong, probe.Collation)
		}
	}
	if len(wrong) > 0 {
		n.fault("it weighs strings in %s otherwise than Shoal's hash does, so use MySQL 8.4 or MariaDB 10.11",
			strings.Join(slices.Compact(wrong), ", "))
	}
	return nil
}

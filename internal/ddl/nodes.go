package ddl

import (
	"context"
	"strconv"
	"sync"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/dml"
	"github.com/shoal-sql/shoal/internal/failpoint"
	"github.com/shoal-sql/shoal/internal/lease"
	"github.com/shoal-sql/shoal/internal/rowcopy"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// ownSettings print definitions in MySQL's plain dialect, and accept any definition or value that a
// node has printed.
var ownSettings = rowcopy.Settings

var home = []int{shards.MetadataStore.Node()}

func (j *job) all() []int { return upTo(len(j.snapshot.Nodes)) }

func upTo(count int) []int {
	nodes := make([]int, count)
	for i := range nodes {
		nodes[i] = i
	}
	return nodes
}

// others returns all nodes but the home node.
func (j *job) others() []int { return j.all()[1:] }

// holders returns the nodes that together have each row of a table once.
func (j *job) holders(table *schema.Table) []int {
	if table.Placement == schema.Sharded {
		return j.all()
	}
	return home
}

// fenced runs f once no statement of an earlier job is running on any node. A job's connections hold
// a named lock, so one that has it now is left from a job that has lost its turn.
func (j *job) fenced(ctx context.Context, f func() error) error {
	lock := lease.Named(j.Conns, "shoal.job")
	defer func() {
		j.Conns.Use(ownSettings)
		_ = shards.Each(j.all(), func(node int) error {
			lock.On(shards.On(node)).Release(ctx)
			return nil
		})
	}()
	if err := j.seize(ctx, lock, j.all()); err != nil {
		return err
	}
	return f()
}

// seize takes a lease on some nodes, and kills whoever has it.
func (j *job) seize(ctx context.Context, lock lease.Lease, nodes []int) error {
	j.Conns.Use(ownSettings)
	return shards.Each(nodes, func(node int) error { return lock.On(shards.On(node)).Seize(ctx) })
}

// send runs a step whether it is due or not, and returns each node's reply.
func (j *job) send(ctx context.Context, s step) ([]dml.Result, error) {
	if s.AsClient {
		return j.sendWith(ctx, j.Settings, s)
	}
	return j.sendWith(ctx, ownSettings, s)
}

func (j *job) sendWith(ctx context.Context, settings *shards.Settings, s step) ([]dml.Result, error) {
	j.Conns.Use(settings)
	replies := make([]dml.Result, len(j.snapshot.Nodes))
	var first sync.Once
	run := func(node int) error {
		defer first.Do(func() { failpoint.Reach("ddl.step") })
		reply, err := j.Conns.Fetch(ctx, shards.On(node), string(s.SQL))
		switch {
		case err == nil:
			replies[node].OK = reply.OK
			replies[node].Warnings, err = j.warningsOf(ctx, node, s.AsClient && reply.OK.Warnings > 0)
		case s.tolerates(err) && s.Otherwise != nil:
			_, err = j.Conns.Fetch(ctx, shards.On(node), string(s.Otherwise))
		case s.tolerates(err):
			err = nil
		}
		return err
	}
	defer j.Conns.TakeWarnings()
	if !s.InTurn {
		return replies, shards.Each(s.Nodes, run)
	}
	for _, node := range s.Nodes {
		if err := run(node); err != nil {
			return nil, err
		}
	}
	return replies, nil
}

// warningsOf returns those of one node's last statement, which the connections would mix with the others'.
func (j *job) warningsOf(ctx context.Context, node int, wanted bool) ([]sqlerr.Warning, error) {
	if !wanted {
		return nil, nil
	}
	reply, err := j.Conns.Fetch(ctx, shards.On(node), "SHOW WARNINGS")
	if err != nil {
		return nil, err
	}
	warnings := make([]sqlerr.Warning, len(reply.Rows))
	for i, row := range reply.Rows {
		warnings[i] = sqlerr.Warning{Level: string(row[0]), Code: uint16(number(row[1])), Message: string(row[2])}
	}
	return warnings, nil
}

// exec runs statements of Shoal's own, each on all the nodes at once.
func (j *job) exec(ctx context.Context, nodes []int, statements ...string) error {
	for _, sql := range statements {
		if _, err := j.send(ctx, own(nodes, sql)); err != nil {
			return err
		}
	}
	return nil
}

// onHome runs a statement of the client's on the home node, and makes its reply the client's.
func (j *job) onHome(ctx context.Context, sql string) error {
	j.Conns.Use(j.Settings)
	reply, err := j.Conns.Fetch(ctx, shards.MetadataStore, sql)
	failpoint.Reach("ddl.step")
	if err == nil {
		j.result.OK, j.result.Warnings = reply.OK, j.Conns.TakeWarnings()
	}
	return err
}

// ask runs a query of Shoal's own, written and answered in UTF-8.
func (j *job) ask(ctx context.Context, node shards.Target, sql string) ([]shards.Row, error) {
	j.Conns.Use(ownSettings)
	reply, err := j.Conns.Fetch(ctx, node, sql)
	if err != nil {
		return nil, err
	}
	j.Conns.TakeWarnings()
	return reply.Rows, nil
}

// exists reports whether a node has a table, view or database.
func (j *job) exists(ctx context.Context, node shards.Target, name schema.Name) (bool, error) {
	sql := "SELECT 1 FROM information_schema.tables WHERE " + isTable(name)
	if name.Table == "" {
		sql = "SELECT 1 FROM information_schema.schemata WHERE schema_name = " + types.TextSQL(name.Database)
	}
	rows, err := j.ask(ctx, node, sql)
	return len(rows) > 0, err
}

// isRefusal reports whether an error is a node's verdict, rather than the lack of one.
func isRefusal(err error) bool {
	return err != nil && !sqlerr.Is(err, mysql.ER_CONNECT_TO_FOREIGN_DATA_SOURCE) &&
		!sqlerr.Is(err, mysql.ER_UNKNOWN_ERROR)
}

// absent lists the errors of a node that lacks something made directly on the home node, or a stored
// function. Only a single table or a view can be affected, and no other node has any of its rows.
var absent = []uint16{
	mysql.ER_BAD_DB_ERROR, mysql.ER_NO_SUCH_TABLE, mysql.ER_BAD_TABLE_ERROR, mysql.ER_FILE_NOT_FOUND,
	mysql.ER_SP_DOES_NOT_EXIST, mysql.ER_VIEW_INVALID, mysql.ER_FUNC_INEXISTENT_NAME_COLLISION,
	mysql.ER_FK_CANNOT_OPEN_PARENT,
}

// isTable returns the predicate that finds a table in information_schema.
func isTable(name schema.Name) string {
	return "table_schema = " + types.TextSQL(name.Database) + " AND table_name = " + types.TextSQL(name.Table)
}

func quoteTable(name schema.Name) string {
	return lex.QuoteName(name.Database) + "." + lex.QuoteName(name.Table)
}

func number(field []byte) uint64 {
	n, _ := strconv.ParseUint(string(field), 10, 64)
	return n
}

// Package ddl carries out schema changes, so that every node has every database, table and view and
// the catalog says where each table's rows are.
//
// The home node is the first to get a new thing and the last to lose an old one. So MySQL's own
// verdict on a statement comes before any other node is touched, and whatever a crash leaves behind
// is still visible and can be dropped. What then fails on another node is undone where it can be.
package ddl

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/catalog"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/shards"
	"github.com/shoal-sql/shoal/internal/shards/statement"
	"github.com/shoal-sql/shoal/internal/shards/write"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/wire"
)

// Request is a CREATE, DROP, ALTER, RENAME or TRUNCATE statement and the client that sent it.
type Request struct {
	statement.Statement
	Conns *shards.Conns
	// Settings are the client's, which Conns is using.
	Settings *shards.Settings
}

// Result is the home node's reply, with the other nodes' rows counted in.
type Result struct {
	write.Result
	// DroppedDatabase names the database that the statement dropped, if any.
	DroppedDatabase string
}

// job is a request being carried out.
type job struct {
	Request
	change   *catalog.Change
	snapshot *schema.Snapshot
	result   Result
}

// Run carries out a request and publishes its effect in the catalog.
func Run(ctx context.Context, c *catalog.Catalog, request Request) (Result, error) {
	j := &job{Request: request}
	err := c.Change(ctx, func(change *catalog.Change) error {
		j.change, j.snapshot = change, change.Snapshot()
		// Better to find that a node is down before changing the others.
		if _, err := j.on(ctx, append(j.others(), schema.Home), "DO 0"); err != nil {
			return err
		}
		return j.dispatch(ctx)
	})
	if sqlerr.Is(err, mysql.ER_NOT_SUPPORTED_YET) {
		if _, verdict := j.Conns.Describe(ctx, withoutPlacement(j.Statement)); sqlerr.Is(verdict, mysql.ER_PARSE_ERROR) {
			err = verdict
		}
	}
	return j.result, err
}

// subjects are the words that say what a statement is about. Options such as DEFINER may precede them.
var subjects = []string{
	"DATABASE", "SCHEMA", "TEMPORARY", "TABLE", "TABLES", "INDEX", "VIEW", "TRIGGER", "PROCEDURE", "FUNCTION", "EVENT",
	"USER", "ROLE", "TABLESPACE", "SERVER", "INSTANCE", "LOGFILE", "RESOURCE", "REFERENCE", "PREPARE",
}

func (j *job) dispatch(ctx context.Context) error {
	if j.Is(0, "TRUNCATE") {
		return j.truncate(ctx)
	}
	i := 1
	for i < len(j.Tokens) && (!j.IsAny(i, subjects...) || j.Is(i-1, "=")) {
		i++
	}
	if i == len(j.Tokens) {
		return j.SyntaxError(1)
	}
	switch name := strings.ToUpper(j.Name(0) + " " + j.Name(i)); name {
	case "CREATE DATABASE", "CREATE SCHEMA":
		return j.createDatabase(ctx, i+1)
	case "ALTER DATABASE", "ALTER SCHEMA":
		return j.alterDatabase(ctx, i+1)
	case "DROP DATABASE", "DROP SCHEMA":
		return j.dropDatabase(ctx, i+1)
	case "CREATE TABLE":
		return j.createTable(ctx, i+1)
	case "ALTER TABLE":
		return j.alterTable(ctx, i+1)
	case "CREATE INDEX", "DROP INDEX":
		return j.changeIndex(ctx, i+1)
	case "RENAME TABLE", "RENAME TABLES":
		return j.renameTables(ctx, i+1)
	case "DROP TABLE", "DROP TABLES", "DROP VIEW":
		return j.drop(ctx, i)
	case "CREATE VIEW", "ALTER VIEW":
		return j.defineView(ctx, i+1)
	case "DROP TRIGGER", "DROP PROCEDURE", "DROP FUNCTION", "DROP EVENT":
		return j.dropProgram(ctx, i+1)
	case "CREATE TEMPORARY", "DROP TEMPORARY":
		return sqlerr.Unsupported("temporary tables")
	default:
		return sqlerr.Unsupported("%s", name)
	}
}

// others returns all nodes but the home node.
func (j *job) others() []int {
	var nodes []int
	for node := range j.snapshot.Nodes {
		if node != schema.Home {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

// onHome runs a statement on the home node and makes its reply the client's.
func (j *job) onHome(ctx context.Context, sql string) error {
	reply, err := j.Conns.Fetch(ctx, schema.Home, sql)
	if err != nil {
		return err
	}
	j.result.OK, j.result.Warnings = reply.OK, j.Conns.Warnings()
	return nil
}

// on runs a statement on several nodes at once, drops their warnings, and returns the replies of
// those on which it succeeded, with the first error that is not among the tolerated ones.
func (j *job) on(ctx context.Context, nodes []int, sql string, tolerated ...uint16) (map[int]wire.OK, error) {
	replies, failures := make([]*shards.Result, len(nodes)), make([]error, len(nodes))
	var running sync.WaitGroup
	for i, node := range nodes {
		running.Go(func() { replies[i], failures[i] = j.Conns.Fetch(ctx, node, sql) })
	}
	running.Wait()
	j.Conns.Warnings()
	done := make(map[int]wire.OK)
	var first error
	for i, err := range failures {
		if err == nil {
			done[nodes[i]] = replies[i].OK
		} else if first == nil && !slices.Contains(tolerated, sqlerr.From(err).Code) {
			first = err
		}
	}
	return done, first
}

// absent lists the errors of a node that lacks something made directly on the home node. Only a
// single table can be such a thing, and no other node has any of its rows.
var absent = []uint16{
	mysql.ER_BAD_DB_ERROR, mysql.ER_NO_SUCH_TABLE, mysql.ER_BAD_TABLE_ERROR, mysql.ER_FILE_NOT_FOUND,
	mysql.ER_SP_DOES_NOT_EXIST, mysql.ER_VIEW_INVALID,
}

// finish runs on the other nodes what the home node has done and cannot take back. It is too late
// to be interrupted.
func (j *job) finish(ctx context.Context, sql string, tolerated ...uint16) (map[int]wire.OK, error) {
	done, err := j.on(context.WithoutCancel(ctx), j.others(), sql, tolerated...)
	if err == nil {
		return done, nil
	}
	var behind []string
	for _, node := range j.others() {
		if _, ok := done[node]; !ok {
			behind = append(behind, j.snapshot.Nodes[node])
		}
	}
	cause := sqlerr.From(err)
	return done, sqlerr.New(cause.Code, "%s. The home node has carried out the statement, but it must still be run on %s",
		cause.Message, strings.Join(behind, ", "))
}

// undo takes a statement back on the nodes that did it, and then on the home node. It returns the
// error that made that necessary.
func (j *job) undo(ctx context.Context, cause error, done map[int]wire.OK, sql string) error {
	ctx = context.WithoutCancel(ctx)
	var nodes []int
	for node := range done {
		nodes = append(nodes, node)
	}
	_, err := j.on(ctx, nodes, sql)
	_, homeErr := j.on(ctx, []int{schema.Home}, sql)
	if err = errors.Join(err, homeErr); err != nil {
		return sqlerr.New(sqlerr.From(cause).Code, "%s. The nodes may now differ, because undoing the statement failed too: %s",
			sqlerr.From(cause).Message, sqlerr.From(err).Message)
	}
	return cause
}

// ownSettings print definitions in MySQL's plain dialect, and accept whatever a node has printed.
var ownSettings = shards.ServiceSettings.WithVariables(map[string]string{"sql_mode": "''"})

// ask runs a query of Shoal's own, written and answered in UTF-8.
func (j *job) ask(ctx context.Context, node int, sql string) ([][][]byte, error) {
	j.Conns.Use(ownSettings)
	defer j.Conns.Use(j.Settings)
	reply, err := j.Conns.Fetch(ctx, node, sql)
	if err != nil {
		return nil, err
	}
	j.Conns.Warnings()
	return reply.Rows, nil
}

// exclusively runs f, which changes a table on one node after another, while no writer can come between.
func (j *job) exclusively(ctx context.Context, table *schema.Table, f func() error) error {
	if table.Placement == schema.Single {
		j.change.Touch(table.Name)
		return f()
	}
	if err := j.change.Exclude(ctx, table.Name); err != nil {
		return err
	}
	if table.Placement == schema.Broadcast {
		return j.change.ExcludeBroadcasts(ctx, f)
	}
	return f()
}

// target reads the name of a table that the statement changes, and finds the table if it exists.
func (j *job) target(ctx context.Context, i int) (name schema.Name, table *schema.Table, next int, err error) {
	if name, next, err = j.TableName(i); err == nil {
		err = statement.CheckWritable(j.snapshot, name.Database)
	}
	if err == nil {
		table, err = j.change.Find(ctx, name)
	}
	return name, table, next, err
}

// sweep makes the catalog forget the names that the home node does not have.
func (j *job) sweep(ctx context.Context, names ...schema.Name) error {
	ctx = context.WithoutCancel(ctx)
	for _, name := range names {
		table, err := j.change.Read(ctx, name)
		if err == nil && table == nil {
			err = j.change.Forget(ctx, name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Package ddl carries out schema changes, so that every node has every database, table and view and
// the catalog says where each table's rows are.
//
// [Run] makes each change a job in the catalog. A job first prepares whatever can fail, having stored
// how to undo that. Then it passes its point of no return, which is often MySQL's own verdict on the
// home node, and runs stored steps that can be repeated. So any proxy can end a job that another
// began, which [Resume] does. Tables that a job may have left half changed are closed until then.
//
// A change of placement, of the bucket map or of the nodes is a job that copies rows while they are in use.
// A mover takes it from there, and ends the copying in a short pause of all clients.
//
// The package also keeps out what a node would get wrong by seeing only its own rows: foreign keys,
// triggers and routines that reach beyond it.
package ddl

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/dml"
	"github.com/shoal-sql/shoal/internal/mdl"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/services"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// Request is a CREATE, DROP, ALTER, RENAME or TRUNCATE statement and the client that sent it.
type Request struct {
	syntax.Input
	Conns *shards.Conns
	// Settings are the client's, which Conns is using.
	Settings *shards.Settings
	// ShardsByDefault says that a new table without a placement clause is sharded by its primary key.
	ShardsByDefault bool
	// HasLocks says that the client is under LOCK TABLES.
	HasLocks bool
	// Shown, if set, is what shoal.jobs has in place of the statement.
	Shown string
	// MayChange, if set, vetoes changes to an existing table.
	MayChange func(schema.Name) error
	// Insert runs an INSERT ... SELECT for the client.
	Insert func(ctx context.Context, text *lex.Text) (dml.Result, error)
}

// Result is the home node's reply, with the other nodes' rows counted in.
type Result struct {
	dml.Result
	// DroppedDatabase names the database that the statement dropped, if any.
	DroppedDatabase string
	// sumsNodes says that each node's reply to the client's statement is about rows of its own.
	sumsNodes bool
	// countsRows says that the rows which a move copies count as affected.
	countsRows bool
}

// add counts in other nodes' replies. A warning that an earlier node gave too is taken to be about
// the statement, unless it names a row.
func (r *Result) add(replies ...dml.Result) {
	for _, reply := range replies {
		earlier := r.Warnings
		for _, warning := range reply.Warnings {
			if slices.Contains(earlier, warning) && !strings.Contains(warning.Message, " at row ") {
				reply.OK.Warnings--
			} else {
				r.Warnings = append(r.Warnings, warning)
			}
		}
		dml.Add(&r.OK, reply.OK)
	}
	if records, _, found := strings.Cut(r.OK.Info, "Warnings: "); found {
		r.OK.Info = fmt.Sprint(records, "Warnings: ", r.OK.Warnings)
	}
}

func records(count uint64) string {
	return fmt.Sprintf("Records: %d  Duplicates: 0  Warnings: 0", count)
}

// Run carries out a request and publishes its effect in the catalog.
func Run(ctx context.Context, c *services.Services, request Request) (result Result, err error) {
	text := request.Input
	if togglesKeys(text) {
		// A dump sends this under LOCK TABLES, and it means nothing to the InnoDB of other nodes.
		j := &job{Request: request}
		err = j.onHome(ctx, string(text.SQL))
		return j.result, err
	}
	if query := queryOfCreate(text); query.From < query.To {
		result, err = createFromQuery(ctx, c, request, query)
	} else {
		result, err = runJob(ctx, c, request, func(ctx context.Context, j *job) error { return j.dispatch(ctx) })
	}
	if sqlerr.Is(err, mysql.ER_NOT_SUPPORTED_YET) {
		if verdict := checkSyntax(ctx, request.Conns, text); verdict != nil {
			err = verdict
		}
	}
	return result, err
}

func togglesKeys(text syntax.Input) bool {
	name, next, err := text.TableName(2)
	return err == nil && text.Is(0, "ALTER", "TABLE") && name.Database != schema.CatalogDatabase &&
		text.IsAny(next, "DISABLE", "ENABLE") && text.Is(next+1, "KEYS") && next+2 == len(text.Tokens)
}

// checkSyntax returns MySQL's error if it cannot parse a statement.
func checkSyntax(ctx context.Context, conns *shards.Conns, text syntax.Input) error {
	if _, err := conns.Describe(ctx, withoutPlacement(text)); sqlerr.Is(err, mysql.ER_PARSE_ERROR) {
		return err
	}
	return nil
}

var errUnfinished = errors.New("an earlier job is unfinished")

// runJob has work done as the cluster's one change, after the earlier jobs that were cut short have ended.
func runJob(
	ctx context.Context, c *services.Services, request Request, work func(context.Context, *job) error,
) (Result, error) {
	defer request.Conns.Use(request.Settings)
	for refused := map[int64]error{}; ; {
		var j *job
		err := c.Locks.Change(ctx, func(change *mdl.Change) (err error) {
			j = newJob(c, change, request)
			j.reserved, err = reservations(ctx, c, change, refused)
			if err != nil {
				return err
			}
			return j.run(ctx, work)
		})
		switch {
		case j != nil && isMoving(j.stored):
			request.Conns.Finish()
			return awaitMove(ctx, c, j)
		case err == nil:
			return j.result, nil
		case !errors.Is(err, errUnfinished):
			return Result{}, err
		}
		refused, err = resumeJobs(ctx, c)
		if err != nil {
			return Result{}, err
		}
	}
}

// subjects are the words that say what a statement is about. Options such as DEFINER may precede them.
var subjects = []string{
	"DATABASE", "SCHEMA", "TEMPORARY", "TABLE", "TABLES", "INDEX", "VIEW", "TRIGGER", "PROCEDURE", "FUNCTION", "EVENT",
	"USER", "ROLE", "TABLESPACE", "SERVER", "INSTANCE", "LOGFILE", "RESOURCE", "REFERENCE", "PREPARE",
}

func findSubject(text syntax.Input) int {
	i := 1
	for i < len(text.Tokens) && (!text.IsAny(i, subjects...) || text.Is(i-1, "=")) {
		i++
	}
	return i
}

func (j *job) dispatch(ctx context.Context) error {
	if j.Is(0, "TRUNCATE") {
		return j.truncate(ctx)
	}
	i := findSubject(j.Input)
	if i == len(j.Tokens) {
		return j.SyntaxError(1)
	}
	if j.IsAny(i, programKinds...) {
		return j.changeProgram(ctx, i)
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
		return j.changeIndex(ctx, i)
	case "RENAME TABLE", "RENAME TABLES":
		return j.renameTables(ctx, i+1)
	case "DROP TABLE", "DROP TABLES", "DROP VIEW":
		return j.drop(ctx, i)
	case "CREATE VIEW", "ALTER VIEW":
		return j.defineView(ctx, i+1)
	default:
		return sqlerr.Unsupported("%s", name)
	}
}

// target reads the name of a table that the statement changes, and finds the table if it exists.
func (j *job) target(ctx context.Context, i int) (name schema.Name, table *schema.Table, next int, err error) {
	name, next, err = j.TableName(i)
	if err == nil {
		err = j.snapshot.CheckWritable(name.Database)
	}
	if err == nil {
		err = j.requireFree(name)
	}
	if err == nil {
		table, err = j.change.Find(ctx, name)
	}
	if table != nil && j.MayChange != nil {
		err = j.MayChange(name)
	}
	return name, table, next, err
}

// rescan returns other SQL as if the client had sent it.
func rescan(like syntax.Input, sql string) (syntax.Input, error) {
	mode := like.Mode
	like.Text = new(lex.Text)
	return like, like.Scan([]byte(sql), mode)
}

// Package ddl carries out schema statements, so that every node has every database, table and view, and the catalog
// says where each table's rows are.
//
// [Run] turns a statement into a job of package jobs, which can be undone or finished after a crash. MySQL itself
// judges the statement, on the metadata store, and the other nodes then repeat it. An ALTER TABLE that a node could
// refuse for its own rows, or that sends rows to other nodes, goes to package rebuild instead.
//
// The package also refuses what a node would get wrong because it sees only its own rows, such as a table on
// several nodes whose engine has no transactions.
package ddl

import (
	"cmp"
	"context"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/dml"
	"github.com/shoal-sql/shoal/internal/jobs"
	"github.com/shoal-sql/shoal/internal/reshard"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/services"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// Request is a statement and the client that sent it.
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
	// Definer is the DEFINER clause that names the client's account in the cluster's binary log, or empty.
	Definer string
	// MayChange, if set, can refuse changes to an existing table.
	MayChange func(schema.Name) error
	// Insert runs an INSERT ... SELECT for the client.
	Insert func(ctx context.Context, text *lex.Text) (dml.Result, error)

	// avoidsMove says that a move has been tried, and could not convert the rows.
	avoidsMove bool
}

// Result is the metadata store's reply, with the other nodes' rows counted in.
type Result struct {
	dml.Result
	// DroppedDatabase names the database that the statement dropped, if any.
	DroppedDatabase string
}

// Run carries out a CREATE, DROP, ALTER, RENAME or TRUNCATE, and publishes its effect in the catalog.
func Run(ctx context.Context, s *services.Services, request Request) (Result, error) {
	tree := syntax.Parse(request.Input)
	result, err := run(ctx, s, request, tree)
	if sqlerr.Is(err, mysql.ER_NOT_SUPPORTED_YET) {
		// A statement that is not even valid gets MySQL's syntax error.
		err = cmp.Or(checkSyntax(ctx, request.Conns, tree), err)
	}
	return result, err
}

func run(ctx context.Context, s *services.Services, request Request, tree syntax.Statement) (Result, error) {
	switch tree := tree.(type) {
	case *syntax.AlterTable:
		if tree.TogglesKeys && tree.Table.Name.Database != schema.CatalogDatabase {
			// A dump sends this under LOCK TABLES. InnoDB ignores it, so the other nodes need not see it.
			return forward(ctx, request, request.SQL)
		}
	case *syntax.CreateTable:
		if tree.FromQuery() {
			return createFromQuery(ctx, s, request, tree)
		}
	}
	mayRepeat := false
	work := func(ctx context.Context, st *statement) error {
		err := st.run(ctx, tree)
		mayRepeat = st.hasBlockingWay
		return err
	}
	result, err := runStatement(ctx, s, request, work)
	if mayRepeat && sqlerr.Is(err, mysql.ER_NOT_SUPPORTED_YET) {
		// A move sends each value through the proxy as SQL, which is not possible for all. A node needs no SQL.
		request.avoidsMove = true
		return runStatement(ctx, s, request, work)
	}
	return result, err
}

// forward runs SQL on the metadata store alone, without a job.
func forward(ctx context.Context, request Request, sql []byte) (Result, error) {
	nodes := jobs.Executor{Conns: request.Conns, ClientSettings: request.Settings}
	reply, err := nodes.Forward(ctx, sql)
	return Result{Result: reply}, err
}

// checkSyntax returns MySQL's error if it cannot parse a statement.
func checkSyntax(ctx context.Context, conns *shards.Conns, tree syntax.Statement) error {
	if _, err := conns.Describe(ctx, syntax.WithoutBroadcast(tree)); sqlerr.Is(err, mysql.ER_PARSE_ERROR) {
		return err
	}
	return nil
}

// runJob runs a request as a job, and returns when that has ended, even if it has become a move.
func runJob(ctx context.Context, s *services.Services, request Request, work jobs.Work) (Result, error) {
	text := types.Transcode(request.SQL, request.Charsets.Client, types.Utf8mb4Default)
	j, err := jobs.Run(ctx, s, jobs.Client{
		Conns:     request.Conns,
		Settings:  request.Settings,
		Statement: cmp.Or(request.Shown, string(text)),
		Version:   request.Mode.Version,
	}, work)
	if err != nil {
		return Result{}, err
	}
	if j.Phase().IsMoving() {
		request.Conns.Finish() // a move can take hours, and has connections of its own
		if err := reshard.Await(ctx, j); err != nil {
			return Result{}, err
		}
	}
	return Result{Result: j.Result.Result}, nil
}

// AddNode carries out CALL shoal.add_node.
func AddNode(ctx context.Context, s *services.Services, request Request, node shards.Node) (Result, error) {
	return runJob(ctx, s, request, func(ctx context.Context, j *jobs.Job) error {
		return reshard.AddNode(ctx, j, node)
	})
}

// Rebalance carries out CALL shoal.rebalance.
func Rebalance(ctx context.Context, s *services.Services, request Request) (Result, error) {
	return runJob(ctx, s, request, reshard.Rebalance)
}

// DrainNode carries out CALL shoal.drain_node.
func DrainNode(ctx context.Context, s *services.Services, request Request, address string) (Result, error) {
	return runJob(ctx, s, request, func(ctx context.Context, j *jobs.Job) error {
		return reshard.DrainNode(ctx, j, address)
	})
}

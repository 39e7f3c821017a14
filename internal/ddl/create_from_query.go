package ddl

import (
	"context"
	"crypto/rand"
	"strings"

	"github.com/shoal-sql/shoal/internal/dml"
	"github.com/shoal-sql/shoal/internal/jobs"
	"github.com/shoal-sql/shoal/internal/lease"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/services"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// stagingPrefix begins the name that a table has while CREATE TABLE ... SELECT fills it. Its creator holds a lease of
// the same name, so a staging table whose lease is free has been abandoned.
const stagingPrefix = "#shoal_filling_"

// QueryOf returns the query of a CREATE TABLE ... SELECT, or nothing for any other statement.
func QueryOf(in syntax.Input) string {
	if tree, ok := syntax.Parse(in).(*syntax.CreateTable); ok && tree.FromQuery() {
		return in.Source(tree.Query)
	}
	return ""
}

// createFromQuery creates an empty staging table, fills it as any INSERT would, and renames it. So the table appears
// whole or not at all, and the query runs without the DDL lock.
func createFromQuery(
	ctx context.Context, s *services.Services, request Request, tree *syntax.CreateTable,
) (Result, error) {
	name := tree.Table.Name
	if err := checkSyntax(ctx, request.Conns, tree); err != nil {
		return Result{}, err
	}
	if err := s.Catalog.Discover(ctx, name); err != nil {
		return Result{}, err
	}
	if s.Catalog.Snapshot().Table(name) != nil {
		return forward(ctx, request, syntax.WithoutBroadcast(tree)) // for MySQL's error or note
	}
	outputs, err := request.Conns.Describe(ctx, []byte(request.Source(tree.Query)))
	if err != nil {
		return Result{}, err
	}
	t := stagingTable{
		services: s, request: request, tree: tree, outputs: len(outputs),
		name: schema.Name{Database: name.Database, Table: stagingPrefix + strings.ToLower(rand.Text()[:12])},
	}
	result, err := t.build(ctx)
	for i := range result.Warnings {
		result.Warnings[i].Message = strings.ReplaceAll(result.Warnings[i].Message, t.name.Table, name.Table)
	}
	return Result{Result: result}, jobs.Reworded(err, t.name.Table, name.Table)
}

// stagingTable is the table of a CREATE TABLE ... SELECT before it gets its name.
type stagingTable struct {
	services *services.Services
	request  Request
	tree     *syntax.CreateTable
	name     schema.Name
	// outputs is the number of the query's columns, which are the table's last.
	outputs int
}

func (t stagingTable) build(ctx context.Context) (dml.Result, error) {
	conns := t.request.Conns
	held := lease.Named(conns, t.name.Table)
	if _, err := held.TryAcquire(ctx); err != nil {
		return dml.Result{}, err
	}
	conns.Keep(shards.LockService, true)
	defer conns.Keep(shards.LockService, false)
	defer held.Release(ctx)

	created, err := t.create(ctx)
	if err != nil {
		return dml.Result{}, err
	}
	inserted, err := t.fill(ctx)
	if err == nil {
		_, err = runStatement(ctx, t.services, t.request, func(ctx context.Context, s *statement) error {
			return s.rename(ctx, []renaming{{t.name, t.tree.Table.Name}})
		})
	}
	if err != nil {
		// If this fails too, the table is dropped later as abandoned.
		_ = dropStagingTable(context.WithoutCancel(ctx), t.services, conns, t.name)
		conns.Use(t.request.Settings)
		return dml.Result{}, err
	}
	if inserted.OK.Info == "" {
		inserted.OK.Info = jobs.RecordsInfo(inserted.OK.AffectedRows, 0)
	}
	total := jobs.Result{Result: created.Result}
	total.OK.Info, total.OK.AffectedRows = "", 0
	total.Add(inserted)
	total.OK.LastInsertID = inserted.OK.LastInsertID
	return total.Result, nil
}

// create creates the table with the query's columns but none of its rows.
func (t stagingTable) create(ctx context.Context) (Result, error) {
	request, query := t.request, t.tree.Query
	// With a second LIMIT inside, MySQL would materialize the result first, which changes some types.
	if at := request.Find(query.From, "LIMIT"); at >= 0 {
		query.To = at
	}
	tree, err := rescan[*syntax.CreateTable](request.Input, "CREATE TABLE "+request.QuoteTable(t.name)+" "+
		request.Source(t.tree.Body)+" AS ("+request.Source(query)+") LIMIT 0")
	if err != nil {
		return Result{}, err
	}
	request.Input = tree.Input
	return runStatement(ctx, t.services, request, func(ctx context.Context, s *statement) error {
		return s.createTable(ctx, tree)
	})
}

// insertVerbs has the statement that treats duplicates as each option of CREATE TABLE ... SELECT does.
var insertVerbs = map[string]string{"": "INSERT", "IGNORE": "INSERT IGNORE", "REPLACE": "REPLACE"}

func (t stagingTable) fill(ctx context.Context) (dml.Result, error) {
	if err := t.services.Catalog.Discover(ctx, t.name); err != nil {
		return dml.Result{}, err
	}
	in := t.request.Input
	var columns []string
	if table := t.services.Catalog.Snapshot().Table(t.name); table != nil {
		for _, column := range table.Columns[max(len(table.Columns)-t.outputs, 0):] {
			columns = append(columns, in.Quote(column.Name))
		}
	}
	insert, err := in.Rescan(insertVerbs[t.tree.OnDuplicate] + " INTO " + in.QuoteTable(t.name) +
		" (" + strings.Join(columns, ", ") + ") " + in.Source(t.tree.Query))
	if err != nil {
		return dml.Result{}, err
	}
	return t.request.Insert(ctx, insert.Text)
}

func dropStagingTable(ctx context.Context, s *services.Services, conns *shards.Conns, name schema.Name) error {
	in, err := syntax.Scan("DROP TABLE IF EXISTS "+jobs.Quote(name), "", lex.Mode{})
	if err != nil {
		return err
	}
	_, err = run(ctx, s, Request{Input: in, Conns: conns, Settings: jobs.OwnSettings}, syntax.Parse(in))
	return err
}

// dropAbandonedStagingTables drops the tables that were being filled when their proxy died.
func dropAbandonedStagingTables(ctx context.Context, s *services.Services) error {
	conns := s.Catalog.NewConns()
	defer conns.Finish()
	for _, table := range s.Catalog.Snapshot().Tables {
		if !strings.HasPrefix(table.Table, stagingPrefix) {
			continue
		}
		abandoned, err := lease.Named(conns, table.Table).IsFree(ctx)
		if abandoned {
			err = dropStagingTable(ctx, s, conns, table.Name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

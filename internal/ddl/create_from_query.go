package ddl

import (
	"context"
	"crypto/rand"
	"strings"

	"github.com/shoal-sql/shoal/internal/lease"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/services"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// fillingPrefix begins the name that a table has while CREATE TABLE ... SELECT fills it. Its creator
// holds the home node's named lock of the same name.
const fillingPrefix = "#shoal_filling_"

// queryOfCreate returns the query of a CREATE TABLE ... SELECT, or an empty span.
func queryOfCreate(text syntax.Input) lex.Span {
	_, body, err := text.TableName(text.Skip(2, "IF", "NOT", "EXISTS"))
	if err != nil || !text.Is(0, "CREATE", "TABLE") {
		return lex.Span{}
	}
	return findQuery(text, body)
}

// QueryOf returns the query of a CREATE TABLE ... SELECT, or nothing for any other statement.
func QueryOf(text syntax.Input) string {
	return text.Source(withoutLeadIn(text, queryOfCreate(text)))
}

func withoutLeadIn(text syntax.Input, query lex.Span) lex.Span {
	query.From = text.Skip(text.Skip(text.Skip(query.From, "IGNORE"), "REPLACE"), "AS")
	return query
}

// findQuery returns the query after a new table's definition, with the words that lead up to it, or
// the empty span at the statement's end.
func findQuery(text syntax.Input, body int) lex.Span {
	for i := body; i < len(text.Tokens); i++ {
		if text.IsAny(i, "SELECT", "TABLE") || text.Is(i, "VALUES", "ROW") ||
			text.IsAny(i, "WITH") && !text.Is(i+1, "PARSER") {
			for text.IsAny(i-1, "(", "AS", "IGNORE", "REPLACE") && i > body {
				i--
			}
			return text.From(i)
		}
	}
	return text.From(len(text.Tokens))
}

// createFromQuery creates an empty table under a name that nobody else knows, fills it as any INSERT
// would, and renames it. So the table appears whole or not at all, and other changes need not wait
// for the query.
func createFromQuery(
	ctx context.Context, c *services.Services, request Request, query lex.Span,
) (result Result, err error) {
	text := request.Input
	at := text.Skip(2, "IF", "NOT", "EXISTS")
	name, body, _ := text.TableName(at)
	if err := checkSyntax(ctx, request.Conns, text); err != nil {
		return result, err
	}
	if err := c.Catalog.Discover(ctx, name); err != nil {
		return result, err
	} else if c.Catalog.Snapshot().Table(name) != nil {
		j := &job{Request: request}
		err = j.onHome(ctx, string(withoutPlacement(text))) // for its error or its note
		return j.result, err
	}
	verb := "INSERT"
	if text.Is(query.From, "IGNORE") {
		verb = "INSERT IGNORE"
	} else if text.Is(query.From, "REPLACE") {
		verb = "REPLACE"
	}
	rows := withoutLeadIn(text, query)
	outputs, err := request.Conns.Describe(ctx, []byte(text.Source(rows)))
	if err != nil {
		return result, err
	}
	filling := schema.Name{Database: name.Database, Table: fillingPrefix + strings.ToLower(rand.Text()[:12])}
	defer func() { err = reworded(err, filling.Table, name.Table) }()
	release, err := lockName(ctx, request.Conns, filling.Table)
	if err != nil {
		return result, err
	}
	defer release()

	create := request
	create.Input, err = rescan(text, "CREATE TABLE "+text.QuoteTable(filling)+" "+
		text.Source(lex.Span{From: body, To: query.From})+withoutRows(text, rows))
	if err != nil {
		return result, err
	}
	created, err := runJob(ctx, c, create, func(ctx context.Context, j *job) error { return j.createTable(ctx, 2) })
	if err != nil {
		return result, err
	}
	result, err = fill(ctx, c, request, verb, filling, len(outputs), rows)
	if err == nil {
		_, err = runJob(ctx, c, request, func(ctx context.Context, j *job) error {
			return j.rename(ctx, []renaming{{filling, name}})
		})
	}
	if err != nil {
		// If this fails too, the table is dropped later as abandoned.
		_ = dropFilling(context.WithoutCancel(ctx), c, request.Conns, filling)
		request.Conns.Use(request.Settings)
		return Result{}, err
	}
	if result.OK.Info == "" {
		result.OK.Info = records(result.OK.AffectedRows)
	}
	created.OK.Info, created.OK.AffectedRows = "", 0
	created.add(result.Result)
	created.OK.LastInsertID = result.OK.LastInsertID
	for i := range created.Warnings {
		created.Warnings[i].Message = strings.ReplaceAll(created.Warnings[i].Message, filling.Table, name.Table)
	}
	return created, nil
}

// withoutRows returns the end of a CREATE TABLE that takes a query's columns but none of its rows.
func withoutRows(text syntax.Input, query lex.Span) string {
	// Another LIMIT inside would have MySQL store the result first, and change some types.
	if at := text.Find(query.From, "LIMIT"); at >= 0 {
		query.To = at
	}
	return " AS (" + text.Source(query) + ") LIMIT 0"
}

// fill inserts a query's rows into a table, whose last columns are the query's.
func fill(
	ctx context.Context, c *services.Services, request Request, verb string, name schema.Name, outputs int,
	query lex.Span,
) (Result, error) {
	if err := c.Catalog.Discover(ctx, name); err != nil {
		return Result{}, err
	}
	var columns []string
	if table := c.Catalog.Snapshot().Table(name); table != nil {
		for _, column := range table.Columns[max(len(table.Columns)-outputs, 0):] {
			columns = append(columns, request.Quote(column.Name))
		}
	}
	insert, err := rescan(request.Input, verb+" INTO "+request.QuoteTable(name)+" ("+strings.Join(columns, ", ")+
		") "+request.Source(query))
	if err != nil {
		return Result{}, err
	}
	inserted, err := request.Insert(ctx, insert.Text)
	return Result{Result: inserted}, err
}

// lockName takes a named lock on the home node, on a connection that stays the client's until release.
func lockName(ctx context.Context, conns *shards.Conns, name string) (release func(), err error) {
	lock := lease.Named(conns, name)
	if _, err := lock.TryAcquire(ctx); err != nil {
		return nil, err
	}
	conns.Keep(shards.LockService, true)
	return func() {
		lock.Release(ctx)
		conns.Keep(shards.LockService, false)
	}, nil
}

func dropFilling(ctx context.Context, c *services.Services, conns *shards.Conns, name schema.Name) error {
	drop, err := syntax.Scan("DROP TABLE IF EXISTS "+quoteTable(name), "", lex.Mode{})
	if err == nil {
		_, err = runJob(ctx, c, Request{Input: drop, Conns: conns, Settings: ownSettings},
			func(ctx context.Context, j *job) error {
				return j.drop(ctx, 1)
			})
	}
	return err
}

// dropAbandonedFillings drops the tables that were being filled when their proxy died.
func dropAbandonedFillings(ctx context.Context, c *services.Services) error {
	conns := c.Catalog.NewConns()
	defer conns.Finish()
	for _, table := range c.Catalog.Snapshot().Tables {
		if !strings.HasPrefix(table.Table, fillingPrefix) {
			continue
		}
		free, err := lease.Named(conns, table.Table).IsFree(ctx)
		if free {
			err = dropFilling(ctx, c, conns, table.Name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

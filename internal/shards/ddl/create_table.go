package ddl

import (
	"context"
	"errors"
	"strings"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/shards/statement"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/sqlparse/lex"
	"github.com/shoal-sql/shoal/internal/wire"
)

func (j *job) createTable(ctx context.Context, i int) error {
	ifNotExists := statement.Span{From: i, To: j.Skip(i, "IF", "NOT", "EXISTS")}
	name, existing, body, err := j.target(ctx, ifNotExists.To)
	if err != nil {
		return err
	}
	query := j.findQuery(body)
	p, err := parsePlacement(j.Statement, statement.Span{From: body, To: query.From})
	if err != nil {
		return err
	}
	if existing != nil {
		return j.onHome(ctx, string(blank(j.Statement, p.clause))) // for its error or its note
	}
	if p, err = j.inherit(ctx, p, body); err != nil {
		return err
	}
	if err := j.checkQuery(p, query); err != nil {
		return err
	}
	if err := errors.Join(j.change.Exclude(ctx, name), j.change.Forget(ctx, name)); err != nil {
		return err
	}
	sql := string(blank(j.Statement, p.clause, ifNotExists))
	if err := j.onHome(ctx, sql); err != nil {
		return err
	}
	// Until the catalog says otherwise the table is a single one, which is true while it has no rows
	// elsewhere.
	ctx = context.WithoutCancel(ctx)
	var done map[int]wire.OK
	table, err := j.vetNewTable(ctx, name, p)
	if err == nil && query.From < query.To {
		done, err = j.copyDefinition(ctx, name)
	} else if err == nil {
		done, err = j.on(ctx, j.others(), sql)
	}
	if err == nil {
		err = j.change.Place(ctx, name, table)
	}
	if err != nil {
		return j.dropNewTable(ctx, err, done, name)
	}
	return nil
}

// dropNewTable undoes a CREATE TABLE, even if foreign keys were already waiting for the table.
func (j *job) dropNewTable(ctx context.Context, cause error, done map[int]wire.OK, name schema.Name) error {
	j.Conns.Use(j.Settings.WithVariables(map[string]string{"foreign_key_checks": "0"}))
	defer j.Conns.Use(j.Settings)
	return j.undo(ctx, cause, done, "DROP TABLE "+j.QuoteTable(name))
}

// findQuery returns the query of a CREATE TABLE ... SELECT, or the empty span at the statement's end.
func (j *job) findQuery(body int) statement.Span {
	for i := body; i < len(j.Tokens); i++ {
		if j.IsAny(i, "SELECT", "TABLE") || j.Is(i, "VALUES", "ROW") || j.IsAny(i, "WITH") && !j.Is(i+1, "PARSER") {
			for j.IsAny(i-1, "(", "AS", "IGNORE", "REPLACE") && i > body {
				i--
			}
			return j.From(i)
		}
	}
	return j.From(len(j.Tokens))
}

// checkQuery allows a CREATE TABLE ... SELECT only if the home node can do it alone.
func (j *job) checkQuery(p placement, query statement.Span) error {
	if query.From == query.To {
		return nil
	}
	if p.kind != schema.Single {
		return sqlerr.Unsupported("CREATE TABLE ... SELECT of a sharded or broadcast table")
	}
	sources, err := j.Reads(query, j.snapshot)
	for _, source := range sources {
		if source.Placement == schema.Sharded {
			return sqlerr.Unsupported("CREATE TABLE ... SELECT from the sharded table %s", source.Name)
		}
	}
	return err
}

// inherit gives CREATE TABLE ... LIKE the placement of its model, unless it names one itself.
func (j *job) inherit(ctx context.Context, p placement, body int) (placement, error) {
	like := j.Skip(body, "(")
	if p.kind != schema.Single || !j.Is(like, "LIKE") {
		return p, nil
	}
	name, _, err := j.TableName(like + 1)
	if err != nil || j.snapshot.IsSystem(name.Database) {
		return p, err
	}
	model, err := j.change.Find(ctx, name)
	if model == nil {
		return p, err
	}
	return placementOf(model), nil
}

// vetNewTable returns the table that the home node has just created, with its placement, if Shoal
// can keep its promises about it.
func (j *job) vetNewTable(ctx context.Context, name schema.Name, p placement) (*schema.Table, error) {
	table, err := j.change.Read(ctx, name)
	if err != nil {
		return nil, err
	}
	if table == nil {
		return nil, errors.New("the home node does not show the table that it created")
	}
	if err := p.applyTo(table); err != nil {
		return nil, err
	}
	definition, err := j.definitionOf(ctx, name)
	if err != nil {
		return nil, err
	}
	if err := checkEngine(definition, definition.From(0), table); err != nil {
		return nil, err
	}
	if err := j.checkForeignKeys(ctx, definition, table, nil); err != nil {
		return nil, err
	}
	return table, j.checkWaitingChildren(ctx, table)
}

// definitionOf returns the home node's SHOW CREATE TABLE, which also shows views.
func (j *job) definitionOf(ctx context.Context, name schema.Name) (statement.Statement, error) {
	rows, err := j.ask(ctx, schema.Home, "SHOW CREATE TABLE "+quoteTable(name))
	if err != nil {
		return statement.Statement{}, err
	}
	return statement.Scan(string(rows[0][1]), name.Database, lex.Mode{Version: j.Mode.Version})
}

func quoteTable(name schema.Name) string {
	return lex.QuoteName(name.Database) + "." + lex.QuoteName(name.Table)
}

// copyDefinition gives the other nodes an empty table like the home node's.
func (j *job) copyDefinition(ctx context.Context, name schema.Name) (done map[int]wire.OK, err error) {
	definition, err := j.definitionOf(ctx, name)
	if err != nil {
		return nil, err
	}
	j.Conns.Use(ownSettings.WithDatabase(name.Database))
	defer j.Conns.Use(j.Settings)
	return j.on(ctx, j.others(), string(definition.SQL))
}

// checkEngine refuses, for a table on several nodes, an engine that cannot roll back.
func checkEngine(text statement.Statement, span statement.Span, table *schema.Table) error {
	at := text.Find(span.From, "ENGINE")
	if table.Placement == schema.Single || at < 0 || at >= span.To {
		return nil
	}
	if engine := text.Name(text.Skip(at+1, "=")); !strings.EqualFold(engine, "InnoDB") {
		return sqlerr.Unsupported("ENGINE=%s for a %s table", engine, table.Placement)
	}
	return nil
}

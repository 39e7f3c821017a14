package ddl

import (
	"cmp"
	"context"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// createTable creates a table on the home node, where Shoal can read and vet it, and then on the others.
// If the statement has a query, that must yield no rows.
func (j *job) createTable(ctx context.Context, i int) error {
	ifNotExists := lex.Span{From: i, To: j.Skip(i, "IF", "NOT", "EXISTS")}
	name, existing, body, err := j.target(ctx, ifNotExists.To)
	if err != nil {
		return err
	}
	query := findQuery(j.Input, body)
	p, err := parsePlacement(j.Input, lex.Span{From: body, To: query.From})
	if err != nil {
		return err
	} else if existing != nil {
		return j.onHome(ctx, string(blank(j.Input, p.clause))) // for its error or its note
	}
	model, err := j.modelOf(ctx, body)
	if err != nil {
		return err
	} else if model != nil && p.kind == schema.Single {
		p = placementOf(model)
	}
	if err := j.exclude(ctx, append(parentsOf(j.Input, name.Database), name)...); err != nil {
		return err
	}
	if err := j.makeRoom(ctx, name); err != nil {
		return err
	}
	if err := j.undoWith(ctx, dropTablesStep(j.all(), name).while(name)); err != nil {
		return err
	}
	sql := string(blank(j.Input, p.clause, ifNotExists))
	if err := j.onHome(ctx, sql); err != nil {
		return err
	}
	table, shown, err := j.readNewTable(ctx, name)
	if err != nil {
		return err
	}
	if j.ShardsByDefault && p.kind == schema.Single && model == nil && !shown.isPartitioned() {
		p = j.defaultPlacement(table, shown)
	}
	if err := j.vetTable(ctx, table, shown, p); err != nil {
		return err
	}
	if err := j.vetChildren(ctx, name, table, nil); err != nil {
		return err
	}
	_, err = j.send(ctx, asClient(j.others(), sql))
	if isRefusal(err) && (query.From < query.To || j.Is(j.Skip(body, "("), "LIKE")) {
		// What the table was made from may be on the home node only.
		err = j.spreadDefinition(ctx, name)
	}
	if err == nil {
		err = j.makeEntries(ctx, table, name)
	}
	if err != nil {
		return err
	}
	j.record(name, table)
	if hasCounter(table) {
		j.count(name, givenCounter(j.Input, body))
	}
	return j.commit(ctx, nil)
}

// modelOf returns the table that CREATE TABLE ... LIKE names, or nil.
func (j *job) modelOf(ctx context.Context, body int) (*schema.Table, error) {
	like := j.Skip(body, "(")
	if !j.Is(like, "LIKE") {
		return nil, nil
	}
	name, _, err := j.TableName(like + 1)
	if err != nil || j.snapshot.IsSystem(name.Database) {
		return nil, err
	}
	return j.change.Find(ctx, name)
}

// readNewTable returns a table that the job has made on the home node.
func (j *job) readNewTable(ctx context.Context, name schema.Name) (*schema.Table, definition, error) {
	table, err := j.change.Definition(ctx, name)
	if err != nil {
		return nil, definition{}, err
	}
	shown, err := j.definitionOf(ctx, name)
	return table, shown, err
}

// defaultPlacement shards a table by its primary key, or else leaves it single with a warning.
func (j *job) defaultPlacement(table *schema.Table, shown definition) placement {
	p, tried := placement{kind: schema.Sharded}, *table
	var reason string
	if err := p.applyTo(&tried); sqlerr.Is(err, mysql.ER_FIELD_NOT_FOUND_PART_ERROR) {
		reason = "it has no primary key of whole columns"
	} else if err != nil {
		reason = "its primary key cannot be a shard key"
	} else if checkEngine(shown, &tried) != nil {
		reason = "its engine is not InnoDB"
	} else {
		return p
	}
	j.warn("Table '" + table.Table + "' is not sharded, because " + reason +
		". PARTITION BY KEY can name other columns")
	return placement{}
}

// vetTable gives a table that was read from the home node its placement and global indexes, if Shoal
// can keep its promises about it.
func (j *job) vetTable(ctx context.Context, table *schema.Table, shown definition, p placement) (err error) {
	if err := p.applyTo(table); err != nil {
		return err
	}
	if err := checkEngine(shown, table); err != nil {
		return err
	}
	if err := j.checkDialect(shown, table); err != nil {
		return err
	}
	table.GlobalIndexes, err = globalIndexes(table)
	if err != nil {
		return err
	}
	return j.vetParents(ctx, shown.Input, shown.name, table)
}

// checkDialect refuses, for a table on several nodes, the types and features that only the nodes' dialect has.
func (j *job) checkDialect(shown definition, table *schema.Table) error {
	what := cmp.Or(j.Conns.Dialect().UnsupportedTable(shown.Text), table.Opaque)
	if what != "" && table.Placement != schema.Single {
		return sqlerr.Unsupported("%s in a %s table", what, table.Placement)
	}
	return nil
}

// checkEngine refuses, for a table on several nodes, an engine that cannot roll back.
func checkEngine(shown definition, table *schema.Table) error {
	at := shown.Find(0, "ENGINE")
	engine := shown.Name(at + 2)
	if table.Placement != schema.Single && !strings.EqualFold(engine, "InnoDB") {
		return sqlerr.Unsupported("ENGINE=%s for a %s table", engine, table.Placement)
	}
	return nil
}

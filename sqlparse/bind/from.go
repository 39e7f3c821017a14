package bind

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/shoal-sql/shoal/functions"
	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/sqlparse"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// fromContext is what the items of one FROM clause can see.
type fromContext struct {
	outer *scope
	// lateral adds the items to the left.
	lateral *scope
	locks   lockingClauses
	// joins counts those above the item.
	joins int
	// items, if not nil, collects them.
	items *[]fromItem
}

func (b *binder) from(node ast.ResultSetNode, c fromContext) relation {
	switch node := node.(type) {
	case *ast.Join:
		if node.Right == nil {
			return b.from(node.Left, c)
		}
		return b.join(node, c)
	case *ast.TableSource:
		r := b.withSearches(b.source(node, c))
		_, isJoin := node.Source.(*ast.Join)
		if c.items != nil && !isJoin {
			*c.items = append(*c.items, b.newFromItem(r, b.aliasOf(node).Name, len(*c.items)))
		}
		return r
	}
	return b.failed(unsupported(node))
}

func (b *binder) aliasOf(source *ast.TableSource) sqlparse.Alias {
	as := b.stmt.Alias(source)
	if table, ok := source.Source.(*ast.TableName); ok && as.Name == "" {
		as.Name = table.Name.O
	}
	return as
}

func (b *binder) source(source *ast.TableSource, c fromContext) relation {
	as := b.aliasOf(source)
	switch node := source.Source.(type) {
	case *ast.TableName:
		if definition := b.findCTE(node, c.outer); definition != nil {
			return b.derived(b.expand(definition), sqlparse.Alias{Name: as.Name, Columns: definition.columns})
		}
		return b.table(node, as.Name, c.locks.of(as.Name, b))
	case *ast.Join:
		return b.from(node, c)
	}
	if document, rest := b.asJSONTable(source.Source); document != nil {
		return b.jsonTable(document, rest, as.Name, c.lateral)
	}
	if source.Lateral {
		return b.derived(b.query(source.Source, c.lateral), as)
	}
	return b.derived(b.query(source.Source, c.outer), as)
}

func (b *binder) table(node *ast.TableName, as, lock string) relation {
	name := sqlparse.QualifiedName(node, b.env.Database)
	table := b.env.Schema.Table(name)
	if folded := b.env.Schema.Fold(name); folded.IsSystem() && b.env.SystemTable != nil {
		var err error
		table, err = b.env.SystemTable(folded)
		if err != nil {
			return b.failed(err)
		}
		b.bound.NeedsEngine, lock = true, "" // only the engine reads it with the account's own privileges
	}
	switch {
	case table == nil:
		// If it does not exist at all, the validator's error is the one reported.
		return b.refuse("%s together with sharded tables or per-client functions", name)
	case len(node.PartitionNames) > 0 && table.Placement == schema.Sharded:
		return b.refuse("PARTITION (...) of a sharded table")
	case table.ViewBroken:
		return b.refuse("the view %s, which the home node cannot open", name) // the validator's error comes first
	case table.View != "":
		return b.view(table, as, lock)
	case table.Opaque != "":
		return b.refuse("%s in %s together with sharded tables or per-client functions", table.Opaque, name)
	}
	scan := rel.Scan{Table: table, Lock: lock}
	for _, hint := range node.IndexHints {
		forcesOne := hint.HintType == ast.HintForce && hint.HintScope == ast.HintForScan && len(hint.IndexNames) == 1
		if lock != "" && forcesOne {
			scan.ForcedIndex = hint.IndexNames[0].O
		}
	}
	var fields []field
	for i, column := range table.Columns {
		col := b.NewColumn(column.Name, column.Type)
		col.Table, col.Ordinal = table, i
		scan.Cols = append(scan.Cols, col)
		fields = append(fields, field{table.Database, as, column.Name, col, column.Invisible})
	}
	for _, partition := range node.PartitionNames {
		scan.Partitions = append(scan.Partitions, partition.O)
	}
	scan.Cols = slices.Concat(scan.Cols, b.searchColumns(fields), b.defaultColumns(fields), b.instantColumns(fields),
		b.typeColumns(fields), b.exactColumns(as, fields))
	r := relation{plan: rel.NewScan(scan), fields: fields, qualified: fields}
	if len(table.Indexes) > 0 && table.Indexes[0].Name == "PRIMARY" {
		key, _ := scan.Columns(table.Indexes[0].Columns)
		r.natural = rel.Ascending(key)
		if len(key) == 1 && key[0].Type().Kind.IsInteger() && table.Column("_rowid") < 0 {
			r.fields = append(r.fields, field{table.Database, as, "_rowid", key[0], true})
			r.qualified = r.fields
		}
	}
	return r
}

// view expands a view, since on a node it would see only that node's rows.
func (b *binder) view(view *schema.Table, as, lock string) relation {
	const maxNesting = 64
	if b.inView > maxNesting {
		return b.failed(sqlerr.New(mysql.ER_VIEW_RECURSIVE, "`%s`.`%s` contains view recursion", view.Database,
			view.Table))
	}
	var text lex.Text
	if err := text.Scan([]byte(view.View), lex.Mode{Version: b.stmt.Text.Mode.Version}); err != nil {
		return b.failed(err)
	}
	charsets := lex.Charsets{
		Client: types.Utf8mb4Default, Connection: cmp.Or(view.ViewCollation, b.stmt.Charsets.Connection),
	}
	stmt, err := sqlparse.Parse(&text, charsets, functions.SQLMode(0))
	if err != nil {
		return b.failed(err)
	}
	defer set(&b.stmt, stmt)()
	defer set(&b.inView, b.inView+1)()
	defer set(&b.env.Database, view.Database)()
	defer set(&b.definer, cmp.Or(view.ViewDefiner, b.definer))()
	defer set(&b.views, append(slices.Clip(b.views), view))()
	names := make([]string, len(view.Columns))
	for i, column := range view.Columns {
		names[i] = column.Name
	}
	b.lockedViews[stmt.Root] = lock
	r := b.query(stmt.Root, nil)
	r.stored = r.stored || view.ViewStored
	return b.derived(r, sqlparse.Alias{Name: as, Columns: names})
}

// derived gives a query's result the names of a table.
func (b *binder) derived(r relation, as sqlparse.Alias) relation {
	if as.Columns != nil && len(as.Columns) != len(r.fields) {
		return b.failed(sqlerr.New(mysql.ER_VIEW_WRONG_LIST,
			"In definition of view, derived table or common table expression, SELECT list and column names list "+
				"have different column counts"))
	}
	p := b.projector(r.plan)
	fields := make([]field, len(r.fields))
	for i, f := range r.fields {
		fields[i] = field{table: as.Name, name: f.name, col: f.col}
		if as.Columns != nil {
			fields[i].name = as.Columns[i]
		}
		if r.stored {
			fields[i].col = p.column(b.stored(f.col))
			delete(b.instants, f.col)
		}
	}
	return relation{
		plan: p.flush(), fields: fields, qualified: fields, order: r.order, natural: r.natural, ranked: r.ranked,
	}
}

func (b *binder) join(node *ast.Join, c fromContext) relation {
	const maxTables = 61
	c.joins++
	if c.joins > maxTables {
		return b.failed(sqlerr.New(mysql.ER_TOO_MANY_TABLES, "Too many tables; MySQL can only use %d tables in a join",
			maxTables))
	}
	first, second := node.Left, node.Right
	if node.Tp == ast.RightJoin {
		first, second = second, first
	}
	left := b.from(first, c)
	c.lateral = &scope{parent: c.lateral, names: left}
	right := b.from(second, c)
	left.plan, right.plan = b.packedOnLeft(left.plan, right.plan)

	joined := relation{ranked: left.ranked}
	if left.ranked == nil && node.Tp != ast.LeftJoin && node.Tp != ast.RightJoin {
		joined.ranked = right.ranked
	}
	written := [2]relation{left, right}
	if node.Tp == ast.RightJoin {
		written = [2]relation{right, left}
	}
	joined.fields = slices.Concat(written[0].fields, written[1].fields)
	joined.qualified = slices.Concat(written[0].qualified, written[1].qualified)

	if right.plan.Props().AtMostOneRow() {
		joined.natural = left.readingOrder()
	} else if left.plan.Props().AtMostOneRow() {
		joined.natural = right.readingOrder()
	}

	var on []rel.Expr
	if node.On != nil {
		joined.plan = rel.NewJoin(rel.Inner, left.plan, right.plan) // the pairs that ON is asked about
		on = append(on, b.condition(node.On.Expr, &scope{parent: c.outer, names: joined}))
	} else if node.NaturalJoin || len(node.Using) > 0 {
		joined.fields, on = b.using(node, left, right)
	}
	kind := rel.Inner
	if node.Tp == ast.LeftJoin || node.Tp == ast.RightJoin {
		kind = rel.Left
	}
	if right.plan.Props().Outer.Overlaps(left.plan.Props().Cols) {
		joined.plan = rel.NewApply(kind, left.plan, right.plan, on...)
	} else {
		joined.plan = rel.NewJoin(kind, left.plan, right.plan, on...)
	}
	return joined
}

// using equates the common columns. They come first and once, as those of the preserved side.
func (b *binder) using(node *ast.Join, left, right relation) (fields []field, on []rel.Expr) {
	var rest []field
	others := slices.Clone(right.fields)
	for _, f := range left.fields {
		at := slices.IndexFunc(others, func(other field) bool { return strings.EqualFold(other.name, f.name) })
		listed := slices.ContainsFunc(node.Using, func(c *ast.ColumnName) bool {
			return strings.EqualFold(c.Name.O, f.name)
		})
		if at < 0 || !listed && (!node.NaturalJoin || f.invisible || others[at].invisible) {
			rest = append(rest, f)
			continue
		}
		fields, on = append(fields, f), append(on, b.Call("=", f.col, others[at].col))
		others = slices.Delete(others, at, at+1)
	}
	if len(on) < len(node.Using) {
		b.Fail(sqlerr.New(mysql.ER_BAD_FIELD_ERROR, "Unknown column in 'from clause'"))
	}
	return slices.Concat(fields, rest, others), on
}

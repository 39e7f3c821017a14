package write

import (
	"context"
	"maps"
	"math"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/functions"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/shards"
	"github.com/shoal-sql/shoal/internal/shards/statement"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/sqlparse/lex"
	"github.com/shoal-sql/shoal/internal/wire"
)

// Everywhere runs one UPDATE or DELETE on each of the given nodes, and changes nothing unless all
// succeed. For a sharded table it adds up the counts; while buckets move, each statement must itself
// skip the rows that its node does not own. For a broadcast table, whose statements must cover every
// node, it counts once, and refuses what could make the copies differ. Warnings stay on conns.
func Everywhere(ctx context.Context, conns *shards.Conns, table *schema.Table, statements map[int]string) (wire.OK, error) {
	nodes := inLockOrder(slices.Collect(maps.Keys(statements)))
	if len(nodes) == 0 {
		return wire.OK{}, nil
	}
	if len(nodes) == 1 {
		return exec(ctx, conns, nodes[0], statements[nodes[0]])
	}
	// The client's sql_mode is not known here, so the statement must pass however it can be read.
	clock := false
	for _, noEscapes := range []bool{false, true} {
		text, err := statement.Scan(statements[nodes[0]], table.Database, lex.Mode{NoBackslashEscapes: noEscapes, Version: math.MaxInt})
		if err != nil {
			continue
		}
		if err := checkRepeatable(table, text, text.From(0)); err != nil {
			return wire.OK{}, err
		}
		clock = clock || readsClock(table, text)
	}
	t := transaction{conns: conns, table: table, nodes: nodes}
	var err error
	if clock {
		if t.setup, err = StopClock(ctx, conns); err != nil {
			return wire.OK{}, err
		}
	}
	var total wire.OK
	err = t.run(ctx, func() (err error) {
		if table.Placement == schema.Broadcast {
			total, err = t.onCopies(ctx, func(node int) string { return statements[node] }, nil)
			return err
		}
		for _, node := range nodes {
			part, err := exec(ctx, conns, node, statements[node])
			if err != nil {
				return err
			}
			Add(&total, part)
		}
		return nil
	})
	return total, err
}

// onCopies runs a statement on each copy of a broadcast table and returns the first copy's reply,
// which is also passed to afterFirst before the others run. One copy's warnings stay on the connections.
func (t transaction) onCopies(ctx context.Context, sql func(node int) string, afterFirst func(wire.OK)) (first wire.OK, err error) {
	for i, node := range t.nodes {
		t.conns.Warnings()
		reply, err := exec(ctx, t.conns, node, sql(node))
		switch {
		case err != nil:
			return first, err
		case i == 0:
			if first = reply; afterFirst != nil {
				afterFirst(first)
			}
		case reply.AffectedRows != first.AffectedRows:
			return first, copiesDisagree(t.table)
		}
	}
	return first, nil
}

func copiesDisagree(table *schema.Table) error {
	return sqlerr.New(mysql.ER_UNKNOWN_ERROR,
		"The statement would change a different number of rows in each copy of %s, so it changed none", table.Name)
}

// checkRepeatable refuses a part of a write that the copies of a broadcast table might not all
// carry out alike.
func checkRepeatable(table *schema.Table, text statement.Statement, span statement.Span) error {
	if table.Placement != schema.Broadcast {
		return nil
	}
	if volatility, culprit := text.Volatility(span); volatility >= functions.Volatile {
		return sqlerr.Unsupported("%s here in a write to a broadcast table, as its copies could differ", culprit)
	}
	for i := span.From; i < span.To; i++ {
		switch {
		case text.IsAny(i, "DEFAULT") && hasVolatileDefault(table):
			return sqlerr.Unsupported("assigning DEFAULT in a broadcast table that has a volatile default")
		case text.IsAny(i, "LIMIT") && (i != text.Find(0, "LIMIT") || !ordersByKey(table, text, i)):
			return sqlerr.Unsupported("LIMIT without ORDER BY a unique key in a write to a broadcast table")
		}
	}
	return nil
}

func hasVolatileDefault(table *schema.Table) bool {
	return slices.ContainsFunc(table.Columns, func(c schema.Column) bool {
		return statement.DefaultVolatility(&c) >= functions.Volatile
	})
}

// ordersByKey reports whether the ORDER BY that ends at token end leaves no ties.
func ordersByKey(table *schema.Table, text statement.Statement, end int) bool {
	order := text.Find(0, "ORDER", "BY")
	if order < 0 {
		return false
	}
	ordered := make([]bool, len(table.Columns))
	for _, item := range text.Split(statement.Span{From: order + 2, To: end}) {
		if text.IsAny(item.To-1, "ASC", "DESC") {
			item.To--
		}
		if column := columnNamed(table, text, item); column >= 0 {
			ordered[column] = table.Columns[column].NotNull
		}
	}
	return slices.ContainsFunc(table.Indexes, func(index schema.Index) bool {
		return index.Unique && !slices.ContainsFunc(index.Columns, func(column int) bool { return !ordered[column] })
	})
}

// columnNamed returns the column that a span names, with or without qualifiers, or -1.
func columnNamed(table *schema.Table, text statement.Statement, span statement.Span) int {
	for span.From+2 < span.To && text.IsName(span.From) && text.Is(span.From+1, ".") {
		span.From += 2
	}
	if span.From+1 != span.To || !text.IsName(span.From) {
		return -1
	}
	return table.Column(text.Identifier(span.From))
}

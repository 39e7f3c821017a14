package randsql

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// generator writes one query.
type generator struct {
	*Tape
	schema *Schema
	tables []table
	names  int
	// budget is the number of further tables and subqueries allowed.
	budget int
}

// scope has the columns that an expression may use.
type scope struct {
	local, outer []column
	// grouped is set above a grouping, and has the columns for aggregates' arguments.
	grouped []column
	// flat forbids subqueries.
	flat bool
}

// Query is a SELECT that can be spelled in two ways.
type Query string

// Text between these marks is only in a query's veiled spelling.
const on, off = "\x01", "\x02"

const (
	veil        = on + "COALESCE" + off // before a parenthesis
	bare        = on + "_bare" + off    // after a table's name, for its copy without keys
	stage, done = on + "SELECT * FROM (" + off, on + ") staged" + off
)

var marked = regexp.MustCompile(on + "[^" + off + "]*" + off)

func (q Query) String() string { return marked.ReplaceAllString(string(q), "") }

// Veiled returns the same query in a form that leaves an optimizer little to do: its tables have no
// keys, its conditions are inside COALESCE, and it sorts only finished results. MySQL's optimizer has
// faults of its own, and this is the answer without them.
func (q Query) Veiled() string { return strings.NewReplacer(on, "", off, "").Replace(string(q)) }

// Query returns the SELECT that a tape spells.
func (s *Schema) Query(t *Tape) Query {
	g := &generator{Tape: t, schema: s, tables: s.tables, budget: 5}
	with := ""
	if g.oneIn(8) {
		sql, columns := g.query(nil, g.classes())
		with, g.tables = "WITH cte AS ("+sql+") ", append(slices.Clone(s.tables), table{"cte", columns},
			table{"cte", columns})
	}
	sql, columns := g.query(nil, g.classes())
	if g.oneIn(3) {
		sql = stage + "(" + sql + ")" + done + g.orderBy(len(columns)) + g.limit()
	}
	return Query(with + sql)
}

func (g *generator) name(prefix string) string {
	g.names++
	return fmt.Sprint(prefix, g.names)
}

func (g *generator) classes() []class {
	classes := make([]class, 1+g.Intn(3))
	for i := range classes {
		classes[i] = oneOf(g.Tape, number, number, number, text, text, date, opaque)
	}
	return classes
}

// query returns a SELECT or set operation with columns of the given classes.
func (g *generator) query(outer []column, classes []class) (string, []column) {
	sql, columns := g.block(outer, classes)
	chooses := false
	for !slices.Contains(classes, opaque) && g.budget > 0 && g.oneIn(8) {
		more, _ := g.block(outer, classes)
		operator := oneOf(g.Tape, "UNION ALL", "UNION", "UNION", "EXCEPT", "INTERSECT", "EXCEPT ALL", "INTERSECT ALL")
		// From one outer row to the next, MySQL keeps state of the other set operations.
		if slices.ContainsFunc(outer, func(c column) bool { return strings.Contains(sql+more, c.name) }) &&
			operator != "UNION" {
			operator = "UNION ALL"
		}
		// MySQL mistakes a NULL on one side for a value unless the other side is nullable too.
		nullable := func(operand string) string {
			noRows := ") UNION ALL SELECT NULL" + strings.Repeat(", NULL", len(classes)-1) + " FROM DUAL WHERE FALSE"
			return "(" + on + "(" + off + operand + on + noRows + off + ")"
		}
		sql, chooses = nullable(sql)+" "+operator+" "+nullable(more), chooses || operator != "UNION ALL"
	}
	if chooses {
		sql = g.settledRows(sql, columns)
	}
	return sql, columns
}

func (g *generator) block(outer []column, classes []class) (string, []column) {
	from, local := g.from(outer)
	sc := scope{local: local, outer: outer}
	if g.Intn(3) > 0 {
		from += " WHERE " + g.condition(sc, 2)
	}
	shape := g.Intn(8)
	if shape >= 5 {
		var clause string
		clause, sc = g.groupBy(sc, !strings.Contains(from, "SELECT") && !strings.Contains(from, "cte"))
		from += clause
	}
	depth := 2
	if sc.flat {
		depth = 0 // MySQL often evaluates expressions of rolled-up columns on the wrong row
	}
	// In a correlated block with GROUP BY, MySQL can run a subquery of the list on an earlier outer row's group.
	listed := sc
	listed.flat = sc.flat || outer != nil && sc.grouped != nil && len(sc.local) > 0
	columns, items := make([]column, len(classes)), make([]string, len(classes))
	for i, c := range classes {
		columns[i], items[i] = column{g.name("v"), c}, g.expr(listed, c, depth)
		if shape == 4 && c == number {
			items[i] = g.window(sc)
		}
		// Beside a TEXT, MySQL's DISTINCT compares a bare CHAR column by its bytes.
		if c == text || outer != nil && c != opaque {
			items[i] = veil + "(" + items[i] + ")"
		}
		items[i] += " AS " + columns[i].name
	}
	if sc.grouped != nil && len(sc.local) == 0 && !sc.flat {
		from += " HAVING COUNT(*) >= " + oneOf(g.Tape, "0", "0", "2") // an aggregate even if the list has none
	} else if sc.grouped != nil && !sc.flat && g.oneIn(3) {
		from += " HAVING " + g.condition(scope{local: sc.local, grouped: sc.grouped}, 1)
	}
	sql := "SELECT "
	chooses := sc.grouped == nil && g.oneIn(4)
	if chooses { // above GROUP BY, MySQL's DISTINCT loses rows or fails
		sql += "DISTINCT "
	}
	sql += strings.Join(items, ", ") + " FROM " + from
	if g.oneIn(6) {
		sql = stage + sql + done + g.orderBy(len(items)) + oneOf(g.Tape, " LIMIT 3", " LIMIT 1", " LIMIT 2, 4")
		chooses = true
	}
	if chooses {
		sql = g.settledRows(sql, columns)
	}
	return sql, columns
}

// groupBy returns the clause and the scope above it. MySQL loses the total of a ROLLUP over a derived
// table of one row, sorts a rolled-up ENUM as text, and skips the correlated subqueries of an
// aggregate over no rows; those forms are left out.
func (g *generator) groupBy(sc scope, ofTables bool) (string, scope) {
	above := scope{grouped: sc.local, outer: sc.outer}
	var keys []string
	for range g.Intn(3) {
		if key := oneOf(g.Tape, sc.local...); !slices.Contains(keys, key.name) {
			keys, above.local = append(keys, key.name), append(above.local, key)
		}
	}
	if len(keys) == 0 {
		above.outer = nil
		return "", above
	}
	clause := " GROUP BY " + strings.Join(keys, ", ")
	if g.oneIn(4) && ofTables && !slices.ContainsFunc(above.local, func(c column) bool { return c.class == opaque }) {
		clause, above.flat = clause+" WITH ROLLUP", true
		// Expressions of rolled-up keys are left out too, so there is no settling them.
		above.local = slices.DeleteFunc(above.local, func(c column) bool { return g.isOpen(c.class) })
	}
	for i, key := range above.local {
		above.local[i].name = g.settled(key.class, key.name)
	}
	return clause, above
}

// orderBy sorts by every column, so that no ties are left to the plan.
func (g *generator) orderBy(columns int) string {
	keys, first := make([]string, columns), g.Intn(columns)
	for i := range keys {
		keys[i] = fmt.Sprint(1+(first+i)%columns, oneOf(g.Tape, "", " DESC"))
	}
	return " ORDER BY " + strings.Join(keys, ", ")
}

func (g *generator) limit() string { return oneOf(g.Tape, "", " LIMIT 5", " LIMIT 3, 2", " LIMIT 0") }

func (g *generator) from(outer []column) (string, []column) {
	sql, columns := g.source(outer, nil)
	for g.budget > 0 && g.Intn(5) >= 3 {
		kind := oneOf(g.Tape, "JOIN", "JOIN", "LEFT JOIN", "LEFT JOIN", "RIGHT JOIN")
		lateral := columns
		if kind == "RIGHT JOIN" {
			lateral = nil
		}
		right, more := g.source(outer, lateral)
		c := oneOf(g.Tape, number, number, number, text)
		cond := g.expr(scope{local: columns}, c, 0) + oneOf(g.Tape, " = ", " = ", " = ", " = ", " <=> ", " < ") +
			g.expr(scope{local: more}, c, 0)
		columns = slices.Concat(columns, more)
		if g.oneIn(3) {
			cond += oneOf(g.Tape, " AND ", " AND ", " OR ") + g.condition(scope{local: columns, outer: outer}, 1)
		}
		sql += " " + kind + " " + right + " ON " + veil + "(" + cond + ")"
	}
	return sql, columns
}

func (g *generator) source(outer, lateral []column) (string, []column) {
	g.budget--
	source, alias := oneOf(g.Tape, g.tables...), g.name("a")
	if g.budget > 0 && g.oneIn(5) {
		prefix := "("
		if lateral != nil && g.oneIn(3) {
			prefix, outer = "LATERAL (", slices.Concat(outer, lateral)
		}
		source.name, source.columns = g.query(outer, append(g.classes(), number))
		source.name = prefix + source.name + ")"
	}
	columns := make([]column, len(source.columns))
	for i, c := range source.columns {
		columns[i] = column{alias + "." + c.name, c.class}
	}
	return source.name + " " + alias, columns
}

// window uses only frames and functions that give peers the same result.
func (g *generator) window(sc scope) string {
	arg, key := g.expr(scope{local: sc.local}, number, 0), g.expr(scope{local: sc.local}, number, 0)
	over := ""
	if g.oneIn(2) {
		over = "PARTITION BY " + oneOf(g.Tape, sc.local...).name
	}
	if strings.Contains(key, ".") && strings.HasPrefix(key, "a") {
		direction := oneOf(g.Tape, "", " DESC")
		if g.oneIn(2) {
			over += " ORDER BY " + key + " + 0.0" + direction // an unsigned key less an offset is an error
			frame := oneOf(g.Tape, "1 PRECEDING AND CURRENT ROW", "CURRENT ROW AND UNBOUNDED FOLLOWING",
				"2 PRECEDING AND 1 FOLLOWING")
			return oneOf(g.Tape, "COUNT(", "SUM(", "MAX(") + arg + ") OVER (" + over + " RANGE BETWEEN " + frame + ")"
		}
		over += " ORDER BY " + key + direction
	}
	return oneOf(g.Tape, "RANK()", "DENSE_RANK()", "COUNT(*)", "SUM("+arg+")", "MIN("+arg+")", "CUME_DIST()") +
		" OVER (" + over + ")"
}

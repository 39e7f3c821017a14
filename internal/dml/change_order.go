package dml

import (
	"context"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// Two things about an UPDATE or DELETE depend on MySQL's own plan for it: whether sql_safe_updates lets it run, and
// which table of a join is updated while it is read. So the validator is asked for that plan.

// tableAccess is how MySQL's plan reads one table. alias is empty if the plan reads none.
type tableAccess struct{ alias, method, index, possibleIndexes string }

// accessPlan returns the tables of the statement's outermost block, in the order in which MySQL would join them.
func (w *Writer) accessPlan(ctx context.Context, text syntax.Input) (plan []tableAccess, err error) {
	result, err := w.Conns.Fetch(ctx, shards.Validator, "EXPLAIN FORMAT=TRADITIONAL "+string(text.SQL))
	if err != nil {
		return nil, err
	}
	w.Conns.TakeWarnings()
	for _, row := range result.Rows {
		field := func(name string) string {
			return row.Text(max(slices.IndexFunc(result.Columns, func(c wire.Column) bool { return c.Name == name }),
				0))
		}
		if field("id") == "1" {
			plan = append(plan, tableAccess{field("table"), field("type"), field("key"), field("possible_keys")})
		}
	}
	return plan, nil
}

// checkSafe returns the error of sql_safe_updates if MySQL would read a whole table.
func (w *Writer) checkSafe(ctx context.Context, c *change) error {
	// MariaDB wants a WHERE even with a LIMIT.
	isLimited := !c.Limit.Empty() && (!c.Text.Mode.MariaDB || !c.Deletes || !c.Where.Empty())
	if w.Settings().Variable("sql_safe_updates") != "1" || isLimited {
		return nil
	}
	plan, err := w.accessPlan(ctx, c.Text)
	scans := func(a tableAccess) bool { return a.method == "ALL" || a.method == "index" && len(plan) == 1 }
	switch at := slices.IndexFunc(plan, scans); {
	case at < 0:
		return err
	case c.Text.Mode.MariaDB && plan[at].possibleIndexes != "": // its EXPLAIN does not tell whether it would use one
		return sqlerr.Unsupported("a write across MariaDB nodes that may read a whole table, under sql_safe_updates")
	}
	return sqlerr.New(mysql.ER_UPDATE_WITHOUT_KEY_IN_SAFE_MODE,
		"You are using safe update mode and you tried to update a table without a WHERE that uses a KEY column. ")
}

// orderAssignments decides which tables' assignments see the ones before them. In an UPDATE of one table they do. In a
// join, only those of the first table may: MySQL keeps the other tables' new values aside until it has read all rows.
func (w *Writer) orderAssignments(
	ctx context.Context, c *change, tables []*changedTable, refs []syntax.TableRef,
) error {
	if len(refs) == 1 && !tables[0].isJoinView() {
		tables[0].sequential = true
		return nil
	}
	if !slices.ContainsFunc(tables, func(t *changedTable) bool { return t.isReadAfterAssigned(tables) }) {
		return nil
	}
	plan, err := w.accessPlan(ctx, c.Text)
	if err != nil {
		return err
	}
	first, access := firstOfJoin(c, tables, refs, plan)
	switch {
	case access.alias == "":
		return sqlerr.Unsupported("a joined UPDATE across nodes that reads a column after assigning it, if it is not " +
			"known which table MySQL would read first")
	case first == nil:
		return nil
	case c.Text.Mode.MariaDB && first.isReadAfterAssigned([]*changedTable{first}):
		return sqlerr.Unsupported("a join across MariaDB nodes that reads a column after assigning it")
	case !first.isUpdatedWhileRead(c, tables, refs, access):
		return nil
	}
	first.sequential = true
	// Other tables get the old values here. MySQL gives those too if it is free to read another table first.
	if c.fixesJoinOrder() && slices.ContainsFunc(tables, func(t *changedTable) bool {
		return t != first && slices.ContainsFunc(t.assignments, func(a assignment) bool {
			return first.readsAssigned(a.value, first.assignments)
		})
	}) {
		return sqlerr.Unsupported("an UPDATE across nodes that reads, for another table, a column that it assigns in " +
			"the first table of its join")
	}
	return nil
}

func (t *changedTable) isJoinView() bool {
	return t.named != t.table && len(t.view.TableNames(t.view.From(0))) > 1
}

// isReadAfterAssigned reports whether an assignment reads a column of the table that may have been assigned by then.
func (t *changedTable) isReadAfterAssigned(tables []*changedTable) bool {
	for _, reader := range tables {
		for i, a := range reader.assignments {
			earlier := t.assignments
			if reader == t {
				earlier = earlier[:i]
			}
			if t.readsAssigned(a.value, earlier) {
				return true
			}
		}
	}
	return false
}

// firstOfJoin returns the changed table that MySQL would read first, or nil if that is one that it only reads.
func firstOfJoin(
	c *change, tables []*changedTable, refs []syntax.TableRef, plan []tableAccess,
) (*changedTable, tableAccess) {
	var access tableAccess
	if len(plan) > 0 {
		access = plan[0]
	}
	// The validator shows no plan if a table that is read by one key lacks that row. Such a table comes first.
	if access.alias == "" {
		access = tableAccess{method: "const"}
		for _, ref := range slices.Backward(refs) {
			if tables[0].isKeyedIn(ref, c.Where) {
				access.alias = ref.Alias
			}
		}
	}
	for _, t := range tables {
		if t.isCalled(access.alias) || t.named != t.table && t.inner.Alias == access.alias {
			return t, access
		}
	}
	return nil, access
}

// isKeyedIn reports whether a clause equates all columns of one of a table's unique keys with literals.
func (tw *tableWriter) isKeyedIn(ref syntax.TableRef, clause lex.Span) bool {
	table, references := tw.Snapshot.Table(ref.Name), tw.text.References(clause)
	isFree := func(column int) bool {
		return !slices.ContainsFunc(references, func(r syntax.Reference) bool {
			return strings.EqualFold(r.Name, table.Columns[column].Name) &&
				(r.Qualifier == "" || r.Qualifier == ref.Alias) &&
				tw.text.Is(r.To, "=") && tw.text.Kind(r.To+1).IsLiteral()
		})
	}
	return table != nil && slices.ContainsFunc(table.Indexes, func(index schema.Index) bool {
		return index.Unique && !slices.ContainsFunc(index.Columns, isFree)
	})
}

// isUpdatedWhileRead reports whether MySQL would update the first table of a join at once. It does unless that could
// change which rows it goes on to read.
func (t *changedTable) isUpdatedWhileRead(
	c *change, tables []*changedTable, refs []syntax.TableRef, access tableAccess,
) bool {
	joinedAgain := slices.ContainsFunc(refs, func(ref syntax.TableRef) bool {
		return ref != t.ref && t.Snapshot.Table(ref.Name) == t.table
	})
	steersOthers := len(tables) > 1 && t.readsAssigned(c.From, t.assignments)
	if joinedAgain || steersOthers {
		return false
	}
	if slices.Contains([]string{"system", "const", "eq_ref"}, access.method) {
		return true
	}
	for _, index := range t.table.Indexes {
		isAssigned := func(a assignment) bool { return slices.Contains(index.Columns, a.column) }
		if (index.Name == "PRIMARY" || index.Name == access.index) && slices.ContainsFunc(t.assignments, isAssigned) {
			return false
		}
	}
	return true
}

// fixesJoinOrder reports whether the statement itself says which table comes first.
func (c *change) fixesJoinOrder() bool {
	for i := c.From.From; i < c.From.To; i++ {
		if c.Text.IsAny(i, "STRAIGHT_JOIN", "LEFT", "RIGHT") && !c.Text.Is(i+1, "(") {
			return true
		}
	}
	return false
}

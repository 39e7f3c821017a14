package session

import (
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/functions"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/session/planner"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/sqlparse"
	"github.com/shoal-sql/shoal/sqlparse/bind"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/rewrite"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// This file makes the changes to a statement's conditions that MySQL makes before it reads any row.

// withAutoIsNull carries out sql_auto_is_null: a WHERE that only asks whether an AUTO_INCREMENT column is NULL finds
// the row that the client has inserted last.
func withAutoIsNull(c *stmt.Context) (*stmt.Context, error) {
	in := c.Input()
	if in.Is(0, "SHOW") || in.ProgramBody() >= 0 {
		return c, nil
	}
	edits, err := autoIsNullEdits(c)
	if err == nil && !in.IsAny(0, "DROP", "ALTER", "RENAME", "LOCK", "GRANT", "REVOKE", "DESCRIBE", "DESC") {
		err = checkViewsForAutoIsNull(c)
	}
	if err != nil || edits == nil {
		return c, err
	}
	c, err = withOwnHeadings(c)
	if err != nil {
		return nil, err
	}
	return c.WithEdits(edits)
}

func autoIsNullEdits(c *stmt.Context) (edits []rewrite.Edit, err error) {
	in := c.Input()
	for _, where := range in.Wheres() {
		switch column, ok := in.TestedForNull(where.Condition); {
		case !ok:
		case isGeneratedID(c, where.Tables, column):
			isLast := in.Source(column.Span) + " = LAST_INSERT_ID()"
			edits = append(edits, stmt.Replacement(where.Condition.From, where.Condition.To, isLast))
		case mayBeOuterID(c, where.Tables, column):
			return nil, sqlerr.Unsupported("sql_auto_is_null on the column of an enclosing query")
		}
	}
	return edits, nil
}

// checkViewsForAutoIsNull refuses a view whose definition the setting would change.
func checkViewsForAutoIsNull(c *stmt.Context) error {
	snapshot := c.Snapshot()
	names := c.WordsAsNames(c.Text)
	for _, name := range names {
		if table := snapshot.Table(name); table != nil {
			names = append(names, stmt.UnderView(snapshot, table)...)
		}
	}
	for _, name := range names {
		view := snapshot.Table(name)
		if view == nil || view.View == "" {
			continue
		}
		defining, err := c.WithSQL([]byte(c.Input().InClientCharset(view.View)))
		if err != nil {
			return err
		}
		if edits, err := autoIsNullEdits(defining); edits != nil || err != nil {
			return sqlerr.Unsupported("sql_auto_is_null in the view %s", name)
		}
	}
	return nil
}

// mayBeOuterID reports whether a block's tables lack a column, and another table of the statement has it as its id.
func mayBeOuterID(c *stmt.Context, tables lex.Span, column syntax.Reference) bool {
	in, snapshot := c.Input(), c.Snapshot()
	hasID := func(name schema.Name) bool {
		table := snapshot.Table(name)
		return table != nil && table.Column(column.Name) >= 0 && table.Columns[table.Column(column.Name)].AutoIncrement
	}
	if !slices.ContainsFunc(c.WordsAsNames(c.Text), hasID) {
		return false
	}
	if !tables.Empty() {
		if _, err := describeColumn(c, tables, column); !sqlerr.Is(err, mysql.ER_BAD_FIELD_ERROR) {
			return false
		}
	}
	_, invalid := c.Describe(in.SQL)
	return !sqlerr.Is(invalid, mysql.ER_BAD_FIELD_ERROR)
}

// describeColumn has the validator look a column up in the tables of a block.
func describeColumn(c *stmt.Context, tables lex.Span, column syntax.Reference) ([]wire.Column, error) {
	in, with := c.Input(), ""
	if in.Is(0, "WITH") {
		with = in.Source(lex.Span{To: in.FindClause(0, "SELECT", "UPDATE", "DELETE")})
	}
	return c.Describe([]byte(with + " SELECT " + in.Source(column.Span) + " FROM " + in.Source(tables)))
}

// isGeneratedID reports whether a name is the AUTO_INCREMENT column of a base table that no outer join makes NULL.
func isGeneratedID(c *stmt.Context, tables lex.Span, column syntax.Reference) bool {
	in, snapshot := c.Input(), c.Snapshot()
	return slices.ContainsFunc(in.TableRefs(tables), func(ref syntax.TableRef) bool {
		table := snapshot.Table(ref.Name)
		isOther := column.Qualifier != "" && !strings.EqualFold(column.Qualifier, ref.Alias)
		if table == nil || table.View != "" || isOther {
			return false
		}
		if at := table.Column(column.Name); at < 0 || !table.Columns[at].AutoIncrement {
			return false
		}
		// The name may be that of a common table expression, and the tokens show only that a table may be optional.
		if !ref.Optional && !in.Is(0, "WITH") {
			return true
		}
		described, err := describeColumn(c, tables, column)
		const flags = mysql.NOT_NULL_FLAG | mysql.AUTO_INCREMENT_FLAG
		return err == nil && described[0].Flags&flags == flags
	})
}

// withOwnHeadings checks a statement that is about to be rewritten, and keeps the names of its columns.
func withOwnHeadings(c *stmt.Context) (_ *stmt.Context, err error) {
	traits := sqlparse.TraitsOf(c.Text)
	if c.Headings != nil || !stmt.IsSelect(c.Text) || len(traits.Into) > 0 {
		return c, nil
	}
	c = c.Copy()
	c.Headings, err = planner.Describe(c, traits)
	return c, err
}

// withSearchTexts puts its value in place of each argument of AGAINST that has a subquery. MySQL accepts only
// constants there, and evaluates them first.
func (e *Engine) withSearchTexts(c *stmt.Context) (*stmt.Context, error) {
	in := c.Input()
	var edits []rewrite.Edit
	for i := 0; i < len(in.Tokens); i++ {
		if in.Is(i, "WITH") && !in.IsAny(i+1, "QUERY", "ROLLUP") || !stmt.IsSelect(in.Text) {
			// By itself, the subquery would not see a common table expression, or take the locks of a write.
			return nil, bind.ErrSubqueryInSearch
		}
		if !in.Is(i, "AGAINST", "(") {
			continue
		}
		text := lex.Span{From: i + 2, To: min(in.Close(i+1), in.FindClause(i+2, "IN", "WITH"))}
		if !in.HasQuery(text) {
			continue
		}
		value, err := e.query.Evaluate(c, text.From, text.To)
		if err != nil {
			return nil, err
		}
		literal := value.AppendSQLIn(nil, c.Settings.Charsets.Connection)
		edits, i = append(edits, stmt.Replacement(text.From, text.To, string(literal))), text.To
	}
	if edits == nil {
		return nil, bind.ErrSubqueryInSearch // it is in a view
	}
	c, err := withOwnHeadings(c)
	if err != nil {
		return nil, err
	}
	return c.WithEdits(edits)
}

// withConstantLocks puts its outcome in place of each part of a condition that uses named locks and no row. MySQL
// evaluates such a part once, even if there are no rows.
func (e *Engine) withConstantLocks(c *stmt.Context) (*stmt.Context, error) {
	hasNone := func(span lex.Span) bool { return !hasLockFunction(c, span) }
	conditions := slices.DeleteFunc(c.Input().Conditions(), hasNone)
	if len(conditions) == 0 {
		return c, nil
	}
	// A statement that is not valid takes no lock.
	if _, err := planner.Describe(c, sqlparse.TraitsOf(c.Text)); err != nil {
		return nil, err
	}
	c, err := withOwnHeadings(c)
	folder := lockFolder{Engine: e, c: c}
	for i := 0; i < len(conditions) && err == nil; i++ {
		_, _, err = folder.fold(conditions[i])
	}
	if err != nil {
		return nil, err
	}
	return c.WithEdits(folder.edits)
}

func hasLockFunction(c *stmt.Context, span lex.Span) bool {
	for i := span.From; i < span.To; i++ {
		if stmt.IsLockFunction(c.Text, i) {
			return true
		}
	}
	return false
}

// lockFolder collects the outcomes of the constant parts of a statement's conditions.
type lockFolder struct {
	*Engine
	c     *stmt.Context
	edits []rewrite.Edit
}

// fold evaluates the constant operands of AND and OR in their order, until one decides. It returns the condition's
// truth if that is known.
func (f *lockFolder) fold(condition lex.Span) (truth, known bool, err error) {
	in := f.c.Input()
	operands, decisive := in.Disjuncts(condition), true
	if len(operands) == 1 {
		operands, decisive = in.Conjuncts(condition), false
	}
	if len(operands) == 1 {
		return f.evaluate(condition)
	}
	known = true
	for _, operand := range operands {
		if !hasLockFunction(f.c, lex.Span{From: operand.From, To: condition.To}) {
			return false, false, nil
		}
		truth, isKnown, err := f.fold(operand)
		if err != nil || isKnown && truth == decisive {
			return truth, true, err
		}
		known = known && isKnown
	}
	return !decisive, known, nil
}

func (f *lockFolder) evaluate(condition lex.Span) (truth, known bool, err error) {
	in := f.c.Input()
	if in.HasQuery(condition) || in.Assigns(condition) || f.varies(condition) {
		return false, false, nil
	}
	query, err := f.c.WithSQL([]byte("SELECT (" + in.Source(condition) + ") IS TRUE"))
	if err != nil {
		return false, false, err
	}
	if _, invalid := planner.Describe(query, sqlparse.TraitsOf(query.Text)); invalid != nil {
		return false, false, f.c.Ctx.Err() // it names a column
	}
	value, err := f.query.Evaluate(query, 1, len(query.Text.Tokens))
	if err != nil {
		return false, false, err
	}
	outcome := string(value.AppendText(nil))
	f.edits = append(f.edits, stmt.Replacement(condition.From, condition.To, outcome))
	return outcome == "1", true, nil
}

// varies reports whether an expression calls a stored or volatile function, other than those for named locks.
func (f *lockFolder) varies(span lex.Span) bool {
	in := f.c.Input()
	for i := span.From; i < span.To; i++ {
		if !in.IsName(i) || !in.Is(i+1, "(") || stmt.IsLockFunction(in.Text, i) {
			continue
		}
		volatility, name := in.Volatility(lex.At(i))
		isStored := func(stored string) bool { return strings.EqualFold(stored, in.Identifier(i)) }
		if volatility > functions.Stable && !functions.IsClientFact(name) ||
			slices.ContainsFunc(f.c.Programs.FunctionNames(), isStored) {
			return true
		}
	}
	return false
}

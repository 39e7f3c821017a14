package dml

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/rewrite"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// upsert is ON DUPLICATE KEY UPDATE. A nil one stands for a statement without it.
type upsert struct {
	in          *inserter
	assignments []assignment
	// onScratch says that the assignments must be made in the scratch table, not on the duplicate's node.
	onScratch bool
	// edits replace the subqueries with their values, and sources lists the uses of the query's columns.
	edits   []rewrite.Edit
	sources []syntax.Reference
}

func (in *inserter) newUpsert() (*upsert, error) {
	if in.OnDuplicate.Empty() {
		return nil, nil
	}
	text := in.Text
	u := &upsert{in: in}
	u.onScratch = text.Assigns(in.OnDuplicate) || in.CallsFunction ||
		in.table.Placement == schema.Broadcast && isNondeterministic(in.table, text, in.OnDuplicate)
	for _, item := range text.Split(in.OnDuplicate) {
		name, value, ok := text.Assignment(item)
		a := assignment{in.column(name), value}
		if !ok || a.column < 0 {
			return nil, syntax.ErrInsertForm
		}
		if text.Mode.MariaDB && in.ids != nil && a.column == in.ids.column && len(in.Values) != 1 &&
			!u.keepsValue(a) && !text.SetsInsertID(value.From) {
			return nil, sqlerr.Unsupported("an upsert of several rows that assigns their ids, across MariaDB nodes")
		}
		u.assignments = append(u.assignments, a)
		u.onScratch = u.onScratch || Disturbs(in.Snapshot, in.table, a.column) && !u.keepsValue(a)
	}
	return u, nil
}

// keepsValue reports whether an assignment leaves a key as it is: it gives the column its own value, or
// the new row's when that must be equal for the rows to collide.
func (u *upsert) keepsValue(a assignment) bool {
	in, text, value := u.in, u.in.Text, a.value
	fromNewRow := text.Is(value.From, "VALUES", "(") && text.Close(value.From+1) == value.To-1
	if fromNewRow {
		value = lex.Span{From: value.From + 2, To: value.To - 1}
	}
	reference, ok := text.ReferenceIn(value)
	if u.isOfNewRow(reference) {
		fromNewRow, reference.Qualifier = true, ""
	}
	if !ok || in.column(reference) != a.column {
		return false
	}
	return !fromNewRow || len(in.indexes) == 0 && len(in.table.Children) == 0 &&
		!slices.ContainsFunc(in.table.UniqueKeys, func(key schema.UniqueKey) bool {
			return !slices.Contains(key.Parts, schema.KeyPart{Column: a.column})
		})
}

// isOfNewRow reports whether a reference names a column by the row alias and its own name.
func (u *upsert) isOfNewRow(reference syntax.Reference) bool {
	in := u.in
	return !in.RowAlias.Empty() && !in.RenamesColumns() && reference.Qualifier == in.Text.Identifier(in.RowAlias.From)
}

// tail returns what follows a row's values in a statement on the table itself.
func (u *upsert) tail(r *row) string {
	if u == nil {
		return ""
	}
	return u.in.aliasFor(u.in.added) + u.clause(r, u.in.Text.Quote(u.in.table.Table))
}

// clause returns the clause for a row that goes to the table of that name.
func (u *upsert) clause(r *row, table string) string {
	in, text := u.in, u.in.Text
	edits := rewrite.New(text.Text, u.edits...)
	for i, source := range u.sources {
		edits.Replace(source.Span, r.sources[i])
	}
	in.requalify(edits, in.OnDuplicate, table)
	for _, reference := range text.References(in.OnDuplicate) {
		if column := in.column(syntax.Reference{Name: reference.Name}); column >= 0 && u.isOfNewRow(reference) {
			edits.Replace(reference.Span, text.Quote(reference.Qualifier)+"."+in.name(column))
		}
	}
	return " ON DUPLICATE KEY UPDATE " + joined(u.assignments, ", ", func(a assignment) string {
		return in.name(a.column) + " = " + edits.Span(a.value)
	})
}

// prepare evaluates the subqueries that a node could not, and finds the uses of the query's columns.
func (u *upsert) prepare(ctx context.Context) (err error) {
	if u == nil {
		return nil
	}
	in, text := u.in, u.in.Text
	elsewhere := []schema.Placement{schema.Sharded, schema.Single}
	if in.table.Placement != schema.Sharded {
		elsewhere = elsewhere[:1] // the scratch table is on the node of the single tables
		u.onScratch = u.onScratch || text.HasQuery(in.OnDuplicate)
	}
	var values []lex.Span
	for _, a := range u.assignments {
		if readsAny(in.Snapshot, text, a.value, elsewhere...) {
			values = append(values, a.value)
		}
	}
	u.edits, err = in.evaluateSubqueries(ctx, values)
	if err != nil || in.Select.Empty() {
		return err
	}
	return u.findSources(ctx)
}

var unknownColumn = regexp.MustCompile(`(?s)^Unknown column '(.*)' in '`)

// findSources finds the names that refer to the query's columns. It prepares the statement without the query, and the
// validator reports them as unknown, one at a time.
func (u *upsert) findSources(ctx context.Context) error {
	in, text := u.in, u.in.Text
	candidates := slices.DeleteFunc(text.References(in.OnDuplicate), func(r syntax.Reference) bool {
		return in.column(r) >= 0
	})
	for len(candidates) > 0 {
		blank := &row{sources: slices.Repeat([]string{"NULL"}, len(u.sources))}
		_, err := in.Conns.Describe(ctx, []byte("INSERT INTO "+in.tableName()+" () VALUES ()"+u.tail(blank)))
		if !sqlerr.Is(err, mysql.ER_BAD_FIELD_ERROR) {
			return err
		}
		unknown := unknownColumn.FindStringSubmatch(sqlerr.From(err).Message)
		before := len(candidates)
		candidates = slices.DeleteFunc(candidates, func(r syntax.Reference) bool {
			name := strings.TrimPrefix(r.Qualifier+"."+r.Name, ".")
			meant := unknown != nil &&
				(name == unknown[1] || r.Qualifier != "" && strings.HasSuffix(unknown[1], "."+name))
			if meant {
				u.sources = append(u.sources, r)
			}
			return meant
		})
		if len(candidates) == before {
			return err
		}
	}
	return nil
}

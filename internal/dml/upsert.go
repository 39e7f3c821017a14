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

// upsertPlan is ON DUPLICATE KEY UPDATE.
type upsertPlan struct {
	assignments []assignment
	// needsScratch says that the assignments must be made in the scratch table, not on the duplicate's node.
	needsScratch bool
	// assignsID says that one is to the AUTO_INCREMENT column, and changesID that it may give that another value.
	assignsID, changesID bool
	// changesKey says that they may change a unique key, and hasEffects that one sets a variable.
	changesKey, hasEffects bool
}

// upsert is an [upsertPlan] in one statement. A nil one stands for a statement without that clause.
type upsert struct {
	*upsertPlan
	in        *inserter
	onScratch bool
	// edits replace the subqueries with their values, and sources lists the uses of the query's columns.
	edits   []rewrite.Edit
	sources []syntax.Reference
}

// planUpsert returns nil for a statement without ON DUPLICATE KEY UPDATE.
func (p *InsertPlan) planUpsert(snapshot *schema.Snapshot, text syntax.Input) (*upsertPlan, error) {
	if p.OnDuplicate.Empty() {
		return nil, nil
	}
	u := &upsertPlan{hasEffects: text.Assigns(p.OnDuplicate)}
	u.needsScratch = u.hasEffects ||
		p.table.Placement == schema.Broadcast && isNondeterministic(p.table, text, p.OnDuplicate)
	for _, item := range text.Split(p.OnDuplicate) {
		name, value, ok := text.Assignment(item)
		a := assignment{p.column(name), value}
		if !ok || a.column < 0 {
			return nil, syntax.ErrInsertForm
		}
		keepsValue := p.keepsValue(text, a)
		assignsID := p.table.Placement != schema.Single && p.table.Columns[a.column].AutoIncrement
		if text.Mode.MariaDB && assignsID && p.many && !keepsValue && !text.SetsInsertID(value.From) {
			return nil, sqlerr.Unsupported("an upsert of several rows that assigns their ids, across MariaDB nodes")
		}
		u.assignments, u.assignsID = append(u.assignments, a), u.assignsID || assignsID
		if !keepsValue {
			u.needsScratch = u.needsScratch || Disturbs(snapshot, p.table, a.column) ||
				p.checksParents && assigning(p.table, a.column).concernsKeys()
			u.changesID = u.changesID || assignsID
			u.changesKey = u.changesKey || slices.ContainsFunc(p.table.UniqueKeys, func(key schema.UniqueKey) bool {
				return dependsOn(p.table, key.Parts, a.column)
			})
		}
	}
	return u, nil
}

// keepsValue reports whether an assignment leaves a key as it is: it gives the column its own value, or
// the new row's when that must be equal for the rows to collide.
func (p *InsertPlan) keepsValue(text syntax.Input, a assignment) bool {
	value := a.value
	fromNewRow := text.Is(value.From, "VALUES", "(") && text.Close(value.From+1) == value.To-1
	if fromNewRow {
		value = lex.Span{From: value.From + 2, To: value.To - 1}
	}
	reference, ok := text.ReferenceIn(value)
	if p.isOfNewRow(text, reference) {
		fromNewRow, reference.Qualifier = true, ""
	}
	if !ok || p.column(reference) != a.column {
		return false
	}
	return !fromNewRow || len(p.indexes) == 0 && len(p.table.Children) == 0 && !p.checksParents &&
		!slices.ContainsFunc(p.table.UniqueKeys, func(key schema.UniqueKey) bool {
			return !slices.Contains(key.Parts, schema.KeyPart{Column: a.column})
		})
}

// isOfNewRow reports whether a reference names a column by the row alias and its own name.
func (p *InsertPlan) isOfNewRow(text syntax.Input, reference syntax.Reference) bool {
	return !p.RowAlias.Empty() && !p.RenamesColumns() && reference.Qualifier == text.Identifier(p.RowAlias.From)
}

// tail returns what follows a row's values in a statement on the table itself.
func (u *upsert) tail(r *row) string {
	if u == nil {
		return ""
	}
	edits := u.editsFor([]*row{r}, u.in.Text.Quote(u.in.table.Table))
	return u.in.aliasFor(u.in.added) + " ON DUPLICATE KEY UPDATE " + u.in.assignmentsSQL(u.assignments, edits)
}

// editsFor returns the edits for a row that goes to the table of that name, or for several that go to a scratch table.
func (u *upsert) editsFor(rows []*row, table string) *rewrite.Editor {
	in, text := u.in, u.in.Text
	edits := rewrite.New(text.Text, u.edits...)
	for i, source := range u.sources {
		edits.Replace(source.Span, byScratchRow(table, rows, func(r *row) string { return r.sources[i] }))
	}
	for _, reference := range text.References(in.OnDuplicate) {
		own, ofNewRow := in.column(reference), in.column(syntax.Reference{Name: reference.Name})
		switch {
		case ofNewRow >= 0 && in.isOfNewRow(text, reference):
			edits.Replace(reference.Span, text.Quote(reference.Qualifier)+"."+in.name(ofNewRow))
		case own < 0:
		// A bare name is left alone where it can be, as it may be a keyword.
		case reference.Qualifier != "" || !strings.EqualFold(reference.Name, in.table.Columns[own].Name):
			edits.Replace(reference.Span, table+"."+in.name(own))
		}
	}
	return edits
}

// needsEngine reports whether only the engine can evaluate one of the assignments.
func (u *upsert) needsEngine() bool { return u != nil && u.in.needsEngine(u.in.OnDuplicate) }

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
		if readsAny(in.Snapshot, text, a.value, elsewhere...) && !in.needsEngine(a.value) {
			values = append(values, a.value)
		}
	}
	u.edits, err = in.evaluateSubqueries(ctx, values)
	if err != nil || in.Select.Empty() {
		return err
	}
	if known := in.sources.Load(); known != nil {
		u.sources = *known
		return nil
	}
	if err := u.findSources(ctx); err != nil {
		return err
	}
	in.sources.Store(new(u.sources))
	return nil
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

package dml

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// checkOption is WITH CHECK OPTION in one statement. A nil one accepts every row.
type checkOption struct {
	// named is the view that the statement names, and views begins with the first that has the option.
	named   schema.Name
	views   viewChain
	scratch scratchTable
}

// newCheckOption returns nil if none of the views has a check option.
func (tw *tableWriter) newCheckOption(views viewChain) *checkOption {
	at := slices.IndexFunc(views, func(l viewLevel) bool { return l.checked })
	if at < 0 {
		return nil
	}
	return &checkOption{views[0].Name, views[at:], scratchTable{tableWriter: tw, purpose: "_view"}}
}

// checkOptionOf is like newCheckOption for the views above the target of an UPDATE, from the outermost on.
func (tw *tableWriter) checkOptionOf(views []*schema.Table) (*checkOption, error) {
	at := slices.IndexFunc(views, func(view *schema.Table) bool { return view.ViewChecked })
	if at < 0 {
		return nil, nil
	}
	chain, _, _, err := resolveView(tw.Snapshot, views[at], 0, tw.Text.Mode)
	if err != nil {
		return nil, err
	}
	option := tw.newCheckOption(chain)
	option.named = views[0].Name
	return option, nil
}

func (o *checkOption) drop(ctx context.Context, outcome error) {
	if o != nil {
		o.scratch.drop(ctx, outcome)
	}
}

// checkChanges is like check for the rows that some updates change.
func (o *checkOption) checkChanges(ctx context.Context, changes []rowChange) error {
	if o == nil {
		return nil
	}
	changed := slices.DeleteFunc(slices.Clone(changes), func(c rowChange) bool {
		return c.after == nil || !c.changes()
	})
	return o.check(ctx, images(changed, afterOf))
}

// check returns MySQL's error if the views would not show one of some rows.
func (o *checkOption) check(ctx context.Context, rows []image) error {
	if o == nil || len(rows) == 0 {
		return nil
	}
	s := &o.scratch
	if id := autoIncrement(s.table); id >= 0 {
		rows = slices.Clone(rows)
		for i := range rows {
			if rows[i][id] == nil {
				rows[i] = slices.Clone(rows[i])
				rows[i][id] = []byte("0") // MySQL generates the id after the check
			}
		}
	}
	count := o.countInScratch
	if s.ViewNamesClient || s.NeedsEngine != nil || slices.ContainsFunc(o.views, func(l viewLevel) bool {
		return readsAny(s.Snapshot, l.text, lex.Span{To: l.from}, schema.Sharded) ||
			readsAny(s.Snapshot, l.text, l.where, schema.Sharded)
	}) {
		count = o.countInEngine
	}
	shown, err := count(ctx, rows)
	if err == nil && shown < len(rows) {
		return sqlerr.New(mysql.ER_VIEW_CHECK_FAILED, "CHECK OPTION failed '%s'", o.named)
	}
	return err
}

// query returns the query for the numbers of those of a source's rows that pass.
func (o *checkOption) query(source string) string {
	passed := []string{scratchRow}
	return "SELECT " + scratchRow + " FROM " + o.scratch.Text.InClientCharset(
		o.views.derived(source, "shoal_view", passed, passed, func(l viewLevel) bool { return l.checked }))
}

// countInScratch has MySQL apply the conditions to copies of the rows.
func (o *checkOption) countInScratch(ctx context.Context, rows []image) (int, error) {
	s := &o.scratch
	if _, _, err := s.compute(ctx, rows, "DO 0", consecutive(1, len(rows))); err != nil {
		return 0, err
	}
	source := lex.QuoteName(s.table.Database) + "." + s.alias()
	shown, err := s.fetch(ctx, shards.SingleTables, fmt.Sprint(o.query(source), " LIMIT ", len(rows), withoutView))
	return len(shown), err
}

// countInEngine is for conditions that the node of the scratch table cannot evaluate. The rows are then literals.
func (o *checkOption) countInEngine(ctx context.Context, rows []image) (shown int, err error) {
	tw := o.scratch.tableWriter
	for _, column := range tw.table.Columns {
		// A literal would lack the numbers of the members.
		isNamed := func(l viewLevel) bool {
			return strings.Contains(l.text.Source(l.where), lex.QuoteName(column.Name)) || len(o.views) > 1
		}
		if column.Type.Members != nil && slices.ContainsFunc(o.views, isNamed) {
			return 0, errViewForm(o.views[0].Table, "a check option on an ENUM or SET beside a sharded table")
		}
	}
	for some := range slices.Chunk(rows, subqueriesAtOnce) {
		selects := joined(consecutive(0, len(some)), " UNION ALL ", func(i int) string {
			return "SELECT " + strconv.Itoa(i) + " AS " + scratchRow +
				joined(consecutive(0, len(tw.table.Columns)), "", func(column int) string {
					return ", " + tw.operandSQL(some[i], column) + " AS " + lex.QuoteName(tw.table.Columns[column].Name)
				})
		})
		err := tw.Query(ctx, Query{SQL: o.query("(" + selects + ")")}, func([]types.Value) error {
			shown++
			return nil
		})
		if err != nil {
			return 0, err
		}
	}
	return shown, nil
}

package query

import (
	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/physical"
	"github.com/shoal-sql/shoal/session/planner"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/vexec"
)

// singleRow returns the row of a query, which is nil if it has none, and the number of rows found.
func (r *Runner) singleRow(
	c *stmt.Context, p *planner.Plan, planned *physical.Plan,
) (row []types.Value, found uint64, err error) {
	window := vexec.Counter{Offset: p.Bound.Offset, Count: p.Bound.Count}
	err = r.Each(c, p, planned, func(all *vexec.Batch) error {
		found += uint64(len(all.Rows))
		b := window.Take(all)
		if len(b.Rows) == 0 {
			return nil
		}
		more := row != nil || len(b.Rows) > 1
		for i := len(row); i < len(b.Cols); i++ {
			row = append(row, b.Cols[i].Value(b.Rows[0]))
		}
		if more {
			return sqlerr.New(mysql.ER_TOO_MANY_ROWS, "Result consisted of more than one row")
		}
		return nil
	})
	return row, found, err
}

func (r *Runner) selectInto(c *stmt.Context, p *planner.Plan, planned *physical.Plan) error {
	if len(p.Traits.Into) != len(planned.Cols) {
		return sqlerr.New(mysql.ER_WRONG_NUMBER_OF_COLUMNS_IN_SELECT,
			"The used SELECT statements have a different number of columns")
	}
	row, found, err := r.singleRow(c, p, planned)
	for i, value := range row {
		c.Vars.SetUser(p.Traits.Into[i], value)
	}
	if err != nil {
		return err
	}
	c.Vars.FoundRows = found
	if row == nil {
		c.Warn(sqlerr.New(mysql.ER_SP_FETCH_NO_DATA, "No data - zero rows fetched, selected, or processed").AsWarning())
		return c.ReplyOK(wire.OK{})
	}
	return c.ReplyOK(wire.OK{AffectedRows: 1})
}

// Evaluate computes the expression in the statement's tokens from up to but excluding to.
func (r *Runner) Evaluate(c *stmt.Context, from, to int) (types.Value, error) {
	text := c.Text
	if from >= to || text.IsAny(from, "SELECT", "TABLE", "WITH") || text.Is(from, "VALUES", "ROW") {
		return types.Value{}, text.SyntaxError(from)
	}
	// Clients and dump files mostly assign a variable or a literal, which needs no plan.
	if value, tokens, err := c.SessionValueAt(from); err == nil && tokens == to-from {
		return value, nil
	}
	if to == from+1 && text.Kind(from).IsLiteral() {
		return text.Value(from, c.Settings.Charsets)
	}
	if err := checkBalanced(text, from, to); err != nil {
		return types.Value{}, err
	}
	selecting, err := c.WithSQL(append(text.Append([]byte("SELECT ("), from, to), ") LIMIT 1"...))
	if err != nil {
		return types.Value{}, err
	}
	p, err := r.Planner.Internal(selecting, nil)
	if err != nil {
		return types.Value{}, err
	}
	planned, _, err := r.Planner.Complete(selecting, p, nil)
	if err != nil {
		return types.Value{}, err
	}
	row, _, err := r.singleRow(selecting, p, planned)
	if err != nil {
		return types.Value{}, err
	}
	return row[0], nil
}

// checkBalanced makes sure that some tokens cannot close the parenthesis that they are put into.
func checkBalanced(text *lex.Text, from, to int) error {
	for i := from; i < to; i++ {
		if text.Is(i, ")") {
			return text.SyntaxError(i)
		}
		if text.Is(i, "(") {
			i = text.Close(i)
			if i < 0 {
				return text.SyntaxError(to)
			}
		}
	}
	return nil
}

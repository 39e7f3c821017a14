package dml

import (
	"context"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
)

// hidesRows reports whether the target is a view that may not show all of its table's rows.
func (t *target) hidesRows() bool { return t.named != t.table && t.view.Find(0, "WHERE") >= 0 }

// checkShown returns MySQL's error if REPLACE would have to delete a row that its view does not show.
func (t *target) checkShown(ctx context.Context, duplicates []duplicate) error {
	const hiddenRow = 3059
	for i := 0; i < len(duplicates) && t.hidesRows(); i++ {
		row, shown := duplicates[i].image, false
		// A row that has a duplicate has a unique key without NULL, and the shard key leads the query to its node.
		columns := t.identity
		if !t.keyless {
			columns = append(columns[:len(columns):len(columns)], t.table.ShardKey...)
		}
		condition := joined(columns, " AND ", func(column int) string {
			if kind := t.table.Columns[column].Type.Kind; kind == types.JSON || kind == types.Geometry {
				return "TRUE"
			}
			return t.table.Columns[column].Type.ExactSQL(t.operand(column)) + " <=> " +
				types.StringType(0, types.Binary, types.Coercible).FieldSQL(row[column]) + t.byKey(row, column)
		})
		err := t.Query(ctx, Query{SQL: "SELECT 1 FROM " + t.exposed() + " WHERE " + condition},
			func([]types.Value) error {
				shown = true
				return nil
			})
		if err != nil {
			return err
		}
		if !shown {
			return sqlerr.New(hiddenRow,
				"REPLACE cannot be executed as it requires deleting rows that are not in the view")
		}
	}
	return nil
}

// byKey returns a further condition on a column that an index can serve, unless its literal depends on the time zone.
func (t *target) byKey(row image, column int) string {
	kind := t.table.Columns[column].Type.Kind
	if row[column] == nil || !kind.IsInteger() && !kind.IsText() {
		return ""
	}
	return " AND " + t.operand(column) + " = " + t.literal(row, column)
}

// throughView rewords what a node says of a column without a default, if the client wrote through a view.
func (t *target) throughView(code uint16, message string) (uint16, string) {
	if t.named == t.table || code != mysql.ER_NO_DEFAULT_FOR_FIELD || !strings.HasPrefix(message, "Field ") {
		return code, message
	}
	return mysql.ER_NO_DEFAULT_FOR_VIEW_FIELD,
		"Field of view '" + t.named.String() + "' underlying table doesn't have a default value"
}

// errorThroughView is [target.throughView] for an error.
func (t *target) errorThroughView(err error) error {
	if !sqlerr.Is(err, mysql.ER_NO_DEFAULT_FOR_FIELD) {
		return err
	}
	e := *sqlerr.From(err)
	e.Code, e.Message = t.throughView(e.Code, e.Message)
	return &e
}

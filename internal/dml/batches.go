package dml

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards/dialect"
)

// A batch ends at whichever of these comes first. MySQL reserves ids for a bulk insert by doubling,
// which leaves none unused after 1023 rows.
const batchRows, batchBytes = 1023, 4 << 20

// undoably runs f so that a failure leaves no trace, and the statement can go on.
func (w *Writer) undoably(ctx context.Context, f func() error) error {
	err := w.Atomically(ctx, f)
	if err != nil {
		w.Conns.TakeWarnings() // these say that the rollback did not drop the scratch table
	}
	return err
}

// tooManyRows is the error of a batch that has changed nothing, and can take only so many of its rows.
type tooManyRows int

func (tooManyRows) Error() string { return "the order of a batch's rows matters" }

// finalError is the error of a batch that must not be repeated in smaller ones.
type finalError struct{ error }

func (e finalError) Unwrap() error { return e.error }

// inShrinkingBatches calls store for n rows, all at once if it can. After an error that one row may have caused, it
// repeats in smaller batches. It doubles the size again after each batch that reports that it may grow.
func inShrinkingBatches(n int, store func(from, to int) (mayGrow bool, err error)) error {
	for from, size := 0, n; from < n; {
		to := min(from+size, n)
		mayGrow, err := store(from, to)
		switch most, isTooMany := errors.AsType[tooManyRows](err); {
		case isTooMany && to-from > 1:
			size = max(int(most), 1)
		case err != nil && (to-from == 1 || !isRowFault(err)):
			return err
		case err != nil:
			size = max((to-from)/4, 1)
		case mayGrow:
			from, size = to, min(2*size, n)
		default:
			from = to
		}
	}
	return nil
}

// isRowFault reports whether an error is about a row's values, and leaves the transaction alive.
func isRowFault(err error) bool {
	if _, isFinal := errors.AsType[finalError](err); isFinal {
		return false
	}
	e := sqlerr.From(err)
	class := e.State[:min(len(e.State), 2)]
	return errors.Is(err, errConflict) || slices.Contains([]string{"01", "22", "23", "45"}, class) ||
		e.Code == mysql.ER_TRUNCATED_WRONG_VALUE_FOR_FIELD || e.Code == mysql.ER_NO_DEFAULT_FOR_FIELD ||
		e.Code == autoIncrementConflict || e.Code == tooDeep || e.Code == mysql.ER_VIEW_CHECK_FAILED ||
		dialect.IsCheckViolation(err)
}

// breaksConstraint reports whether IGNORE would skip the row that an error is about.
func breaksConstraint(err error) bool {
	e := sqlerr.From(err)
	return strings.HasPrefix(e.State, "23") && e.Code != mysql.ER_FOREIGN_DUPLICATE_KEY_WITH_CHILD_INFO ||
		e.Code == mysql.ER_VIEW_CHECK_FAILED || dialect.IsCheckViolation(err)
}

package jobs

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/catalog"
	"github.com/shoal-sql/shoal/internal/poll"
	"github.com/shoal-sql/shoal/internal/sqlerr"
)

// State is what those who wait for a job need to know.
type State struct {
	Phase            Phase
	Ended, Cancelled bool
	RowsCopied       uint64
	// Failure is the last one that was noted, or nil. If the job is done, it is a warning.
	Failure error
}

// readState returns the state of a job, or error 1210 if the history has no such job.
func readState(ctx context.Context, c *catalog.Catalog, id int64) (State, error) {
	db := c.NewStore()
	defer db.Close()
	rows, err := db.Query(ctx, fmt.Sprint("SELECT phase, ended_at IS NOT NULL, cancelled, rows_copied, error_code, "+
		"error FROM shoal.catalog_jobs LEFT JOIN shoal.catalog_job_progress USING (id) WHERE id = ", id))
	if err != nil {
		return State{}, err
	}
	if len(rows) == 0 {
		return State{}, sqlerr.New(mysql.ER_WRONG_ARGUMENTS, "There is no job %d in shoal.jobs", id)
	}
	var state State
	var code uint16
	var message []byte
	err = rows[0].Scan((*string)(&state.Phase), &state.Ended, &state.Cancelled, &state.RowsCopied, &code, &message)
	if err != nil {
		return State{}, err
	}
	if message != nil {
		state.Failure = sqlerr.New(cmp.Or(code, mysql.ER_UNKNOWN_ERROR), "%s", message)
	}
	return state, nil
}

// Await returns once a job has ended, on whichever proxy. It outlasts a restart of the metadata store.
func Await(ctx context.Context, c *catalog.Catalog, id int64) (state State, err error) {
	interval := poll.Interval{First: 10 * time.Millisecond, Longest: 100 * time.Millisecond}
	err = poll.Until(ctx, interval, func() (done bool, err error) {
		state, err = readState(ctx, c, id)
		if sqlerr.Is(err, mysql.ER_WRONG_ARGUMENTS) {
			return false, err
		}
		return state.Ended, nil
	})
	return state, err
}

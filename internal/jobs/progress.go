package jobs

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/catalog"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
)

// Progress is how far a job has come with one pass over its rows.
type Progress struct {
	// Stage is shown in place of the job's phase, until that changes.
	Stage string
	// Total is an estimate.
	Done, Total int64
	// Spent is the time that the pass has taken so far.
	Spent time.Duration
}

func progressSQL(id int64, assignments string) string {
	return fmt.Sprintf("INSERT INTO shoal.catalog_job_progress SET id = %d, %s ON DUPLICATE KEY UPDATE %[2]s", id,
		assignments)
}

func clearProgressSQL(id int64) string {
	return fmt.Sprint("UPDATE shoal.catalog_job_progress SET stage = NULL, rows_done = NULL, rows_total = NULL, "+
		"seconds_left = NULL WHERE id = ", id)
}

func exec(ctx context.Context, c *catalog.Catalog, statements ...string) error {
	db := c.NewStore()
	defer db.Close()
	return db.Exec(ctx, statements...)
}

// ShowProgress stores a job's progress, and adds to the rows that it has copied.
func ShowProgress(ctx context.Context, c *catalog.Catalog, id int64, p Progress, copied int64) error {
	total, left := max(p.Total, p.Done), "NULL"
	if p.Done > 0 {
		left = fmt.Sprintf("%.0f", p.Spent.Seconds()*float64(total-p.Done)/float64(p.Done))
	}
	return exec(ctx, c,
		progressSQL(id, fmt.Sprintf("stage = %s, rows_done = %d, rows_total = %d, seconds_left = %s",
			types.TextSQL(p.Stage),
			p.Done, total, left)),
		fmt.Sprintf("UPDATE shoal.catalog_jobs SET rows_copied = rows_copied + %d WHERE id = %d", copied, id))
}

// ForgetRows says that a job copies its rows anew.
func ForgetRows(ctx context.Context, c *catalog.Catalog, id int64) error {
	return exec(ctx, c, fmt.Sprint("UPDATE shoal.catalog_jobs SET rows_copied = 0 WHERE id = ", id))
}

// NoteDelay records why a job cannot go on for now, or with nil that it does again. It leaves alone the
// failure for which a job is being undone.
func NoteDelay(ctx context.Context, c *catalog.Catalog, id int64, cause error) error {
	text := "NULL"
	if cause != nil {
		text = shown(sqlerr.From(cause).Message)
	}
	return exec(ctx, c,
		fmt.Sprintf(
			"UPDATE shoal.catalog_jobs SET error = %s WHERE id = %d AND ended_at IS NULL AND phase <> 'undoing'", text,
			id))
}

func failureSQL(id int64, cause error) []string {
	failure := sqlerr.From(cause)
	return []string{
		progressSQL(id, fmt.Sprint("error_code = ", failure.Code)),
		fmt.Sprintf("UPDATE shoal.catalog_jobs SET error = %s WHERE id = %d", shown(failure.Message), id),
	}
}

// ForgetFailure returns the edit that takes back why a job was held up.
func ForgetFailure(job *Job) catalog.Edit {
	return catalog.Edit(fmt.Sprint("UPDATE shoal.catalog_jobs SET error = NULL WHERE id = ", job.ID))
}

// LeaveWarning returns the edit that says what a job which is done could not tidy.
func LeaveWarning(job *Job, warning string) catalog.Edit {
	return catalog.Edit(fmt.Sprintf("UPDATE shoal.catalog_jobs SET error = %s WHERE id = %d", shown(warning), job.ID))
}

// Cancel asks whoever runs a job to undo it.
func Cancel(ctx context.Context, c *catalog.Catalog, id int64) error {
	return exec(ctx, c, progressSQL(id, "cancelled = TRUE"))
}

// State is what those who wait for a job need to know.
type State struct {
	Phase            string
	Ended, Cancelled bool
	RowsCopied       uint64
	// Failure is the last one that was noted, or nil. Of a job that is done, it is a warning.
	Failure error
}

// ReadState returns the state of a job, or error 1210 if the history has no such job.
func ReadState(ctx context.Context, c *catalog.Catalog, id int64) (State, error) {
	db := c.NewStore()
	defer db.Close()
	rows, err := db.Query(ctx,
		fmt.Sprint("SELECT phase, ended_at IS NOT NULL, cancelled, rows_copied, error_code, error "+
			"FROM shoal.catalog_jobs LEFT JOIN shoal.catalog_job_progress USING (id) WHERE id = ", id))
	if err != nil {
		return State{}, err
	} else if len(rows) == 0 {
		return State{}, sqlerr.New(mysql.ER_WRONG_ARGUMENTS, "There is no job %d in shoal.jobs", id)
	}
	var state State
	var code uint16
	var message []byte
	if err := rows[0].Scan(&state.Phase, &state.Ended, &state.Cancelled, &state.RowsCopied, &code,
		&message); err != nil {
		return State{}, err
	}
	if message != nil {
		state.Failure = sqlerr.New(cmp.Or(code, mysql.ER_UNKNOWN_ERROR), "%s", message)
	}
	return state, nil
}

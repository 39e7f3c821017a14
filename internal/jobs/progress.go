package jobs

import (
	"context"
	"fmt"
	"time"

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
	return fmt.Sprintf("INSERT INTO shoal.catalog_job_progress SET id = %d, %s ON DUPLICATE KEY UPDATE %[2]s",
		id, assignments)
}

func clearProgress(id int64) catalog.Edit {
	return catalog.Edit(fmt.Sprint("UPDATE shoal.catalog_job_progress SET stage = NULL, rows_done = NULL, "+
		"rows_total = NULL, seconds_left = NULL WHERE id = ", id))
}

func addRowsSQL(id, rows int64) string {
	return updateSQL(id, fmt.Sprint("rows_copied = rows_copied + ", rows))
}

// exec runs statements on a connection of its own, so it needs no DDL lock.
func exec(ctx context.Context, c *catalog.Catalog, statements ...string) error {
	db := c.NewStore()
	defer db.Close()
	return db.Exec(ctx, statements...)
}

// CountRows adds to the rows that the job has copied. It may be called concurrently.
func (j *Job) CountRows(ctx context.Context, rows int) error {
	return j.Change.Store().Exec(ctx, addRowsSQL(j.ID(), int64(rows)))
}

// ShowProgress stores a move's progress, and adds to the rows that it has copied.
func ShowProgress(ctx context.Context, c *catalog.Catalog, id int64, p Progress, copied int64) error {
	total, left := max(p.Total, p.Done), "NULL"
	if p.Done > 0 {
		left = fmt.Sprintf("%.0f", p.Spent.Seconds()*float64(total-p.Done)/float64(p.Done))
	}
	fields := fmt.Sprintf("stage = %s, rows_done = %d, rows_total = %d, seconds_left = %s",
		types.TextSQL(p.Stage), p.Done, total, left)
	return exec(ctx, c, progressSQL(id, fields), addRowsSQL(id, copied))
}

// ResetRows says that a move copies its rows again from the start.
func ResetRows(ctx context.Context, c *catalog.Catalog, id int64) error {
	return exec(ctx, c, updateSQL(id, "rows_copied = 0"))
}

// NoteFailure records why the job has failed.
func (j *Job) NoteFailure(ctx context.Context, cause error) error {
	return noteFailure(ctx, j.Change.Store(), j.ID(), cause)
}

func noteFailure(ctx context.Context, db catalog.Store, id int64, cause error) error {
	failure := sqlerr.From(cause)
	return db.Exec(ctx,
		progressSQL(id, fmt.Sprint("error_code = ", failure.Code)),
		updateSQL(id, "error = "+shown(failure.Message)))
}

// NoteDelay records why a move cannot go on for now, or with nil that it goes on again. It does not overwrite the
// failure for which a move is being undone.
func NoteDelay(ctx context.Context, c *catalog.Catalog, id int64, cause error) error {
	text := "NULL"
	if cause != nil {
		text = shown(sqlerr.From(cause).Message)
	}
	return exec(ctx, c, updateSQL(id, "error = "+text)+" AND ended_at IS NULL AND phase <> 'undoing'")
}

func clearDelay(id int64) catalog.Edit { return catalog.Edit(updateSQL(id, "error = NULL")) }

// LeaveWarning returns the edit that says what a job which is done could not clean up.
func LeaveWarning(id int64, warning string) catalog.Edit {
	return catalog.Edit(updateSQL(id, "error = "+shown(warning)))
}

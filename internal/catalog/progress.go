package catalog

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
)

const (
	createProgress = `CREATE TABLE IF NOT EXISTS shoal.catalog_job_progress (
		id BIGINT NOT NULL PRIMARY KEY,
		stage VARCHAR(32),
		rows_done BIGINT,
		rows_total BIGINT,
		seconds_left BIGINT,
		error_code INT,
		cancelled BOOL NOT NULL DEFAULT FALSE
	) ENGINE = InnoDB`
	createJobsView = `CREATE OR REPLACE SQL SECURITY INVOKER VIEW shoal.jobs AS
		SELECT id, statement, IFNULL(stage, phase) AS phase, rows_copied, error, started_at, ended_at, rows_done, rows_total, seconds_left
		FROM shoal.catalog_jobs LEFT JOIN shoal.catalog_job_progress USING (id)`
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

func (c *Catalog) exec(ctx context.Context, statements ...string) error {
	db := newStore(c.cluster)
	defer db.conns.Finish()
	return db.exec(ctx, statements...)
}

// ShowProgress stores a job's progress, and adds to the rows that it has copied.
func (c *Catalog) ShowProgress(ctx context.Context, id int64, p Progress, copied int64) error {
	total, left := max(p.Total, p.Done), "NULL"
	if p.Done > 0 {
		left = fmt.Sprintf("%.0f", p.Spent.Seconds()*float64(total-p.Done)/float64(p.Done))
	}
	return c.exec(ctx,
		progressSQL(id, fmt.Sprintf("stage = %s, rows_done = %d, rows_total = %d, seconds_left = %s", literal(p.Stage),
			p.Done, total, left)),
		fmt.Sprintf("UPDATE shoal.catalog_jobs SET rows_copied = rows_copied + %d WHERE id = %d", copied, id))
}

// ForgetRows says that a job copies its rows anew.
func (c *Catalog) ForgetRows(ctx context.Context, id int64) error {
	return c.exec(ctx, fmt.Sprint("UPDATE shoal.catalog_jobs SET rows_copied = 0 WHERE id = ", id))
}

// NoteDelay records why a job cannot go on for now, or with nil that it does again. It leaves alone the
// failure for which a job is being undone.
func (c *Catalog) NoteDelay(ctx context.Context, id int64, cause error) error {
	text := "NULL"
	if cause != nil {
		text = shown(sqlerr.From(cause).Message)
	}
	return c.exec(ctx,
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
func ForgetFailure(job *Job) Edit {
	return Edit(fmt.Sprint("UPDATE shoal.catalog_jobs SET error = NULL WHERE id = ", job.ID))
}

// LeaveWarning returns the edit that says what a job which is done could not tidy.
func LeaveWarning(job *Job, warning string) Edit {
	return Edit(fmt.Sprintf("UPDATE shoal.catalog_jobs SET error = %s WHERE id = %d", shown(warning), job.ID))
}

// CancelJob asks whoever runs a job to undo it.
func (c *Catalog) CancelJob(ctx context.Context, id int64) error {
	return c.exec(ctx, progressSQL(id, "cancelled = TRUE"))
}

// JobState is what those who wait for a job need to know.
type JobState struct {
	Phase            string
	Ended, Cancelled bool
	RowsCopied       uint64
	// Failure is the last one that was noted, or nil. Of a job that is done, it is a warning.
	Failure error
}

// JobState returns the state of a job, or error 1210 if the history has no such job.
func (c *Catalog) JobState(ctx context.Context, id int64) (JobState, error) {
	db := newStore(c.cluster)
	defer db.conns.Finish()
	rows, err := db.query(ctx, fmt.Sprint("SELECT phase, ended_at, cancelled, rows_copied, error_code, error "+
		"FROM shoal.catalog_jobs LEFT JOIN shoal.catalog_job_progress USING (id) WHERE id = ", id))
	if err != nil {
		return JobState{}, err
	} else if len(rows) == 0 {
		return JobState{}, sqlerr.New(mysql.ER_WRONG_ARGUMENTS, "There is no job %d in shoal.jobs", id)
	}
	r := rows[0]
	state := JobState{Phase: r.text(0), Ended: r[1] != nil, Cancelled: r.int(2) != 0, RowsCopied: uint64(r.int(3))}
	if r[5] != nil {
		state.Failure = sqlerr.New(cmp.Or(uint16(r.int(4)), mysql.ER_UNKNOWN_ERROR), "%s", r[5])
	}
	return state, nil
}

// Package jobs stores changes of several nodes, so that any proxy can finish one that another began.
package jobs

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/shoal-sql/shoal/internal/catalog"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/shards"
)

const (
	// keptJobs is the length of the history of jobs.
	keptJobs = 1000
	// shownBytes bounds the statements and errors in that history.
	shownBytes = 4096
)

// Job is a change to several nodes, stored so that any proxy can bring it to an end.
type Job struct {
	// ID is 0 until the job is saved.
	ID        int64
	Statement string
	Phase     string
	// Closed lists the tables and databases that may be half changed, folded as a snapshot's names
	// are. Nobody can hold them until the job has ended.
	Closed []schema.Name
	// Plan is whatever the job's owner needs in order to resume.
	Plan []byte
}

// Save stores a job. Success also proves that this is still the cluster's one change.
func Save(ctx context.Context, c *catalog.Change, job *Job) error {
	closed, err := json.Marshal(job.Closed)
	if err != nil {
		return err
	}
	fields := fmt.Sprintf("phase = %s, closed = X'%X', plan = X'%X'", types.TextSQL(job.Phase), closed, job.Plan)
	if job.ID != 0 {
		return c.Store().Exec(ctx, fmt.Sprintf("UPDATE shoal.catalog_jobs SET %s WHERE id = %d", fields, job.ID))
	}
	reply, err := c.Store().Conns().Fetch(ctx, shards.MetadataStore,
		"INSERT INTO shoal.catalog_jobs SET started_at = UTC_TIMESTAMP(3), statement = "+shown(job.Statement)+
			", "+fields)
	if err == nil {
		job.ID = int64(reply.OK.LastInsertID)
	}
	return err
}

// shown returns SQL for the start of a text, which need not be valid UTF-8.
func shown(text string) string {
	return types.TextSQL(string([]rune(text[:min(len(text), shownBytes)])))
}

// CountRows adds to the rows that a job has copied. It may be called concurrently.
func CountRows(ctx context.Context, c *catalog.Change, job *Job, rows int) error {
	return c.Store().Exec(ctx, fmt.Sprintf("UPDATE shoal.catalog_jobs SET rows_copied = rows_copied + %d WHERE id = %d",
		rows, job.ID))
}

// NoteFailure records why a job has failed, or cannot go on for now.
func NoteFailure(ctx context.Context, c *catalog.Change, job *Job, cause error) error {
	return c.Store().Exec(ctx, failureSQL(job.ID, cause)...)
}

// Advance stores a job's new phase and plan and makes edits, in one transaction. It opens the job's tables.
func Advance(ctx context.Context, c *catalog.Change, job *Job, edits []catalog.Edit) error {
	return c.Apply(ctx, append(slices.Clip(edits), catalog.Edit(clearProgressSQL(job.ID)),
		catalog.Edit(
			fmt.Sprintf("UPDATE shoal.catalog_jobs SET phase = %s, closed = 'null', plan = X'%X' WHERE id = %d",
				types.TextSQL(job.Phase), job.Plan, job.ID))))
}

// End stores a job's last phase and makes its edits, in one transaction.
func End(ctx context.Context, c *catalog.Change, job *Job, edits []catalog.Edit) error {
	return c.Apply(ctx, append(slices.Clip(edits),
		catalog.Edit(
			fmt.Sprintf("UPDATE shoal.catalog_jobs SET phase = %s, ended_at = UTC_TIMESTAMP(3), closed = NULL, "+
				"plan = NULL WHERE id = %d",
				types.TextSQL(job.Phase), job.ID)),
		catalog.Edit(clearProgressSQL(job.ID)),
		catalog.Edit(fmt.Sprintf("DELETE FROM shoal.catalog_job_progress WHERE id <= %d", job.ID-keptJobs)),
		catalog.Edit(fmt.Sprintf("DELETE FROM shoal.catalog_jobs WHERE id <= %d AND ended_at IS NOT NULL",
			job.ID-keptJobs))))
}

// Unfinished returns the jobs that are running or wait to be resumed.
func Unfinished(ctx context.Context, db catalog.Store) ([]*Job, error) {
	rows, err := db.Query(ctx,
		"SELECT id, statement, phase, closed, plan FROM shoal.catalog_jobs WHERE ended_at IS NULL ORDER BY id")
	jobs := make([]*Job, len(rows))
	for i, row := range rows {
		job := new(Job)
		var closed []byte
		if err := row.Scan(&job.ID, &job.Statement, &job.Phase, &closed, &job.Plan); err != nil {
			return nil, err
		}
		if err := json.Unmarshal(closed, &job.Closed); err != nil {
			return nil, fmt.Errorf("the catalog's job %d is damaged: %w", job.ID, err)
		}
		jobs[i] = job
	}
	return jobs, err
}

// ListUnfinished is [Unfinished] on a connection of its own.
func ListUnfinished(ctx context.Context, c *catalog.Catalog) ([]*Job, error) {
	db := c.NewStore()
	defer db.Close()
	return Unfinished(ctx, db)
}

package catalog

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards"
)

func init() {
	homeTables = append(homeTables, `CREATE TABLE IF NOT EXISTS shoal.catalog_jobs (
		id BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
		statement TEXT NOT NULL,
		phase VARCHAR(32) NOT NULL,
		rows_copied BIGINT NOT NULL DEFAULT 0,
		error TEXT,
		started_at DATETIME(3) NOT NULL,
		ended_at DATETIME(3),
		closed LONGBLOB,
		plan LONGBLOB,
		KEY (ended_at)
	) ENGINE = InnoDB`, createProgress, createJobsView)
}

const (
	// keptJobs is the length of the history of jobs.
	keptJobs = 1000
	// shownBytes bounds the statements and errors in that history.
	shownBytes = 4096
	// recoveryWait is how long a statement waits for a table that a job has left closed.
	recoveryWait = 10 * time.Second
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

// SaveJob stores a job. Success also proves that this is still the cluster's one change.
func (c *Change) SaveJob(ctx context.Context, job *Job) error {
	closed, err := json.Marshal(job.Closed)
	if err != nil {
		return err
	}
	fields := fmt.Sprintf("phase = %s, closed = X'%X', plan = X'%X'", literal(job.Phase), closed, job.Plan)
	if job.ID != 0 {
		return c.db.exec(ctx, fmt.Sprintf("UPDATE shoal.catalog_jobs SET %s WHERE id = %d", fields, job.ID))
	}
	reply, err := c.db.conns.Fetch(ctx, schema.Home,
		"INSERT INTO shoal.catalog_jobs SET started_at = UTC_TIMESTAMP(3), statement = "+shown(job.Statement)+
			", "+fields)
	if err == nil {
		job.ID = int64(reply.OK.LastInsertID)
	}
	return err
}

// shown returns SQL for the start of a text, which need not be valid UTF-8.
func shown(text string) string {
	return literal(string([]rune(text[:min(len(text), shownBytes)])))
}

// CountRows adds to the rows that a job has copied. It may be called concurrently.
func (c *Change) CountRows(ctx context.Context, job *Job, rows int) error {
	return c.db.exec(ctx, fmt.Sprintf("UPDATE shoal.catalog_jobs SET rows_copied = rows_copied + %d WHERE id = %d",
		rows, job.ID))
}

// NoteFailure records why a job has failed, or cannot go on for now.
func (c *Change) NoteFailure(ctx context.Context, job *Job, cause error) error {
	return c.db.exec(ctx, failureSQL(job.ID, cause)...)
}

// AdvanceJob stores a job's new phase and plan and makes edits, in one transaction. It opens the job's tables.
func (c *Change) AdvanceJob(ctx context.Context, job *Job, edits []Edit) error {
	return c.Apply(ctx, append(slices.Clip(edits), Edit(clearProgressSQL(job.ID)),
		Edit(fmt.Sprintf("UPDATE shoal.catalog_jobs SET phase = %s, closed = 'null', plan = X'%X' WHERE id = %d",
			literal(job.Phase), job.Plan, job.ID))))
}

// EndJob stores a job's last phase and makes its edits, in one transaction.
func (c *Change) EndJob(ctx context.Context, job *Job, edits []Edit) error {
	return c.Apply(ctx, append(slices.Clip(edits),
		Edit(fmt.Sprintf("UPDATE shoal.catalog_jobs SET phase = %s, ended_at = UTC_TIMESTAMP(3), closed = NULL, "+
			"plan = NULL WHERE id = %d",
			literal(job.Phase), job.ID)),
		Edit(clearProgressSQL(job.ID)),
		Edit(fmt.Sprintf("DELETE FROM shoal.catalog_job_progress WHERE id <= %d", job.ID-keptJobs)),
		Edit(fmt.Sprintf("DELETE FROM shoal.catalog_jobs WHERE id <= %d AND ended_at IS NOT NULL", job.ID-keptJobs))))
}

// UnfinishedJobs returns the jobs that earlier changes began and did not end.
func (c *Change) UnfinishedJobs(ctx context.Context) ([]*Job, error) { return c.db.unfinishedJobs(ctx) }

// UnfinishedJobs returns the jobs that are running or wait to be resumed.
func (c *Catalog) UnfinishedJobs(ctx context.Context) ([]*Job, error) {
	db := newStore(c.cluster)
	defer db.conns.Finish()
	return db.unfinishedJobs(ctx)
}

// IsFree reports whether the home node says that nobody has a named lock, which is given as SQL.
func (c *Catalog) IsFree(ctx context.Context, lock string) bool {
	db := newStore(c.cluster)
	defer db.conns.Finish()
	free, err := db.query(ctx, "SELECT IS_FREE_LOCK("+lock+")")
	return err == nil && free[0].int(0) == 1
}

// Refresh brings the snapshot up to date now.
func (c *Catalog) Refresh(ctx context.Context) error {
	db := newStore(c.cluster)
	defer db.conns.Finish()
	return c.follow(ctx, db)
}

// NewConns returns connections for a job's own work, which do not wait behind those of clients.
func (c *Catalog) NewConns() *shards.Conns { return c.cluster.NewConns() }

func (db store) unfinishedJobs(ctx context.Context) ([]*Job, error) {
	rows, err := db.query(ctx,
		"SELECT id, statement, phase, closed, plan FROM shoal.catalog_jobs WHERE ended_at IS NULL ORDER BY id")
	jobs := make([]*Job, len(rows))
	for i, r := range rows {
		jobs[i] = &Job{ID: r.int(0), Statement: r.text(1), Phase: r.text(2), Plan: r[4]}
		if err := json.Unmarshal(r[3], &jobs[i].Closed); err != nil {
			return nil, fmt.Errorf("the catalog's job %d is damaged: %w", jobs[i].ID, err)
		}
	}
	return jobs, err
}

// closer returns the job that has closed a table, or nil.
func closer(jobs []*Job, snapshot *schema.Snapshot, name schema.Name) *Job {
	for _, job := range jobs {
		for _, closed := range job.Closed {
			if scope(closed).holds(snapshot.Fold(name)) {
				return job
			}
		}
	}
	return nil
}

// awaitJobs waits until no job has a table closed.
func (c *Catalog) awaitJobs(ctx context.Context, name schema.Name) error {
	for deadline := time.Now().Add(recoveryWait); ; {
		db := newStore(c.cluster)
		jobs, err := db.unfinishedJobs(ctx)
		db.conns.Finish()
		job := closer(jobs, c.Snapshot(), name)
		switch {
		case job == nil:
			return err
		case time.Now().After(deadline):
			return sqlerr.New(mysql.ER_LOCK_WAIT_TIMEOUT,
				"Lock wait timeout exceeded; %s is closed until job %d in shoal.jobs has ended", name, job.ID)
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(50 * time.Millisecond):
		}
	}
}

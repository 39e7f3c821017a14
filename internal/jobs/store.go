package jobs

import (
	"context"
	"encoding/json"
	"fmt"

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

// Record is a job's row in shoal.catalog_jobs.
type Record struct {
	// ID is 0 until the record is saved.
	ID        int64
	Statement string
	Phase     Phase
	// Closed lists, with folded names, the tables and databases that may be half changed. No client can lock them.
	Closed []schema.Name
	// Plan is a [Plan] as JSON.
	Plan []byte
}

func (r *Record) save(ctx context.Context, db catalog.Store) error {
	closed, err := json.Marshal(r.Closed)
	if err != nil {
		return err
	}
	fields := fmt.Sprintf("phase = %s, closed = X'%X', plan = X'%X'", types.TextSQL(string(r.Phase)), closed, r.Plan)
	if r.ID != 0 {
		return db.Exec(ctx, updateSQL(r.ID, fields))
	}
	reply, err := db.Conns().Fetch(ctx, shards.MetadataStore,
		"INSERT INTO shoal.catalog_jobs SET started_at = UTC_TIMESTAMP(3), statement = "+shown(r.Statement)+", "+fields)
	if err == nil {
		r.ID = int64(reply.OK.LastInsertID)
	}
	return err
}

func updateSQL(id int64, assignments string) string {
	return fmt.Sprintf("UPDATE shoal.catalog_jobs SET %s WHERE id = %d", assignments, id)
}

// shown returns SQL for the start of a text, which need not be valid UTF-8.
func shown(text string) string {
	return types.TextSQL(string([]rune(text[:min(len(text), shownBytes)])))
}

// advanceEdits store the record's phase and plan, with no table closed.
func (r *Record) advanceEdits() []catalog.Edit {
	fields := fmt.Sprintf("phase = %s, closed = 'null', plan = X'%X'", types.TextSQL(string(r.Phase)), r.Plan)
	return []catalog.Edit{clearProgress(r.ID), catalog.Edit(updateSQL(r.ID, fields))}
}

// endEdits store a job's last phase, and shorten the history.
func endEdits(id int64, phase Phase) []catalog.Edit {
	fields := "phase = " + types.TextSQL(string(phase)) + ", ended_at = UTC_TIMESTAMP(3), closed = NULL, plan = NULL"
	return []catalog.Edit{
		catalog.Edit(updateSQL(id, fields)),
		clearProgress(id),
		catalog.Edit(fmt.Sprint("DELETE FROM shoal.", catalog.LoggedStatements, " WHERE job = ", id)),
		catalog.Edit(fmt.Sprintf("DELETE FROM shoal.catalog_job_progress WHERE id <= %d", id-keptJobs)),
		catalog.Edit(fmt.Sprintf("DELETE FROM shoal.catalog_job_controls WHERE id <= %d", id-keptJobs)),
		catalog.Edit(fmt.Sprintf("DELETE FROM shoal.catalog_job_warnings WHERE id <= %d", id-keptJobs)),
		catalog.Edit(fmt.Sprint("DELETE FROM shoal.catalog_jobs WHERE ended_at IS NOT NULL AND id <= ", id-keptJobs)),
	}
}

// Unfinished returns the jobs that are running or wait to be resumed, oldest first.
func Unfinished(ctx context.Context, db catalog.Store) ([]*Record, error) {
	rows, err := db.Query(ctx,
		"SELECT id, statement, phase, closed, plan FROM shoal.catalog_jobs WHERE ended_at IS NULL ORDER BY id")
	records := make([]*Record, len(rows))
	for i, row := range rows {
		r := new(Record)
		var closed []byte
		if err := row.Scan(&r.ID, &r.Statement, (*string)(&r.Phase), &closed, &r.Plan); err != nil {
			return nil, err
		}
		if err := json.Unmarshal(closed, &r.Closed); err != nil {
			return nil, fmt.Errorf("the catalog's job %d is damaged: %w", r.ID, err)
		}
		records[i] = r
	}
	return records, err
}

// ListUnfinished is [Unfinished] on a connection of its own.
func ListUnfinished(ctx context.Context, c *catalog.Catalog) ([]*Record, error) {
	db := c.NewStore()
	defer db.Close()
	return Unfinished(ctx, db)
}

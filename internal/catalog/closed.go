package catalog

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/poll"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
)

// An exclusive lock ends with its proxy, but a job may have changed a table on some nodes only by then. So a job also
// lists such tables as closed in its own row, and no client uses them until some proxy has ended the job.

// closedTimeout is how long a statement waits for a closed table.
const closedTimeout = 10 * time.Second

// closedScope is a table or database that an unfinished job has closed.
type closedScope struct {
	Scope
	job int64
}

func (db Store) readClosed(ctx context.Context) ([]closedScope, error) {
	rows, err := db.Query(ctx, "SELECT id, closed FROM shoal.catalog_jobs WHERE ended_at IS NULL ORDER BY id")
	var closed []closedScope
	for _, row := range rows {
		var job int64
		var list []byte
		if err := row.Scan(&job, &list); err != nil {
			return nil, err
		}
		var scopes []Scope
		if err := json.Unmarshal(list, &scopes); err != nil {
			return nil, fmt.Errorf("the catalog's job %d is damaged: %w", job, err)
		}
		for _, in := range scopes {
			closed = append(closed, closedScope{in, job})
		}
	}
	return closed, err
}

// closingJob returns the id of the job that has closed a table, or 0. The name must be folded.
func closingJob(closed []closedScope, name schema.Name) int64 {
	for _, c := range closed {
		if c.Contains(name) {
			return c.job
		}
	}
	return 0
}

// awaitOpen waits until no job has a table closed.
func (c *Catalog) awaitOpen(ctx context.Context, name schema.Name) error {
	deadline := time.Now().Add(closedTimeout)
	return poll.Until(ctx, poll.Every(50*time.Millisecond), func() (bool, error) {
		db := c.NewStore()
		defer db.Close()
		closed, err := db.readClosed(ctx)
		job := closingJob(closed, c.Snapshot().Fold(name))
		if job != 0 && time.Now().After(deadline) {
			return false, sqlerr.New(mysql.ER_LOCK_WAIT_TIMEOUT,
				"Lock wait timeout exceeded; %s is closed until job %d in shoal.jobs has ended", name, job)
		}
		return job == 0, err
	})
}

package ddl

import (
	"context"

	"github.com/shoal-sql/shoal/internal/jobs"
	"github.com/shoal-sql/shoal/internal/rowcopy"
	"github.com/shoal-sql/shoal/internal/schema"
)

// transfer fills an empty table from a table expression that has its columns, and returns the number of rows.
func (j *job) transfer(ctx context.Context, sources []int, from string, to *schema.Table) (uint64, error) {
	readers := j.services.Catalog.NewConns()
	defer readers.Finish()
	mirror := rowcopy.NewMirror(readers, j.Conns, len(j.snapshot.Nodes))
	mirror.Advance = func(ctx context.Context, _, written int) error {
		return jobs.CountRows(ctx, j.change.Change, j.stored, written)
	}
	return mirror.Fill(ctx, rowcopy.Query(j.snapshot, sources, from, to))
}

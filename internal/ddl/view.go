package ddl

import (
	"context"

	"github.com/shoal-sql/shoal/internal/schema"
)

// defineView carries out CREATE VIEW and ALTER VIEW. A node's copy sees only that node's rows, so the
// planner expands the definition instead of reading it.
func (j *job) defineView(ctx context.Context, i int) error {
	name, old, body, err := j.target(ctx, i)
	if err != nil {
		return err
	}
	sources, err := j.Reads(j.From(body), j.snapshot)
	if err != nil {
		return err
	}
	names := make([]schema.Name, len(sources))
	for n, source := range sources {
		// A view can be written through.
		names[n] = source.Name
		if source.Database == schema.CatalogDatabase {
			return j.snapshot.CheckWritable(source.Database)
		}
	}
	if err := j.exclude(ctx, name); err != nil {
		return err
	}
	if old == nil {
		if err := j.makeRoom(ctx, name); err != nil {
			return err
		}
	}
	// Of the new definition, only the tables that it reads matter to the job.
	j.record(name, &schema.Table{View: "SELECT 1 FROM " + quoteTables(names), Rows: -1})
	decision, elsewhere := asClient(home, string(j.SQL)), asClient(j.others(), string(j.SQL))
	// A node that cannot have the view must not keep its old meaning either.
	elsewhere.Tolerates, elsewhere.Otherwise = absent, []byte("DROP VIEW IF EXISTS "+j.QuoteTable(name))
	if err := j.untilChanged(ctx, name, &decision, &elsewhere); err != nil {
		return err
	}
	return j.commit(ctx, &decision, elsewhere)
}

package ddl

import (
	"context"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/shards/statement"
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
	for _, source := range sources {
		// A view can be written through.
		if source.Database == schema.CatalogDatabase {
			return statement.CheckWritable(j.snapshot, source.Database)
		}
	}
	var previous statement.Statement
	if old != nil && old.View != "" {
		if previous, err = j.definitionOf(ctx, name); err != nil {
			return err
		}
	}
	j.change.Touch(name)
	if err := j.onHome(ctx, string(j.SQL)); err != nil {
		return err
	}
	done, err := j.on(context.WithoutCancel(ctx), j.others(), string(j.SQL), absent...)
	switch {
	case err == nil:
		return nil
	case previous.Text == nil:
		return j.undo(ctx, err, done, "DROP VIEW "+j.QuoteTable(name))
	}
	j.Conns.Use(ownSettings.WithDatabase(name.Database))
	defer j.Conns.Use(j.Settings)
	return j.undo(ctx, err, done, "ALTER "+previous.Source(previous.From(1)))
}

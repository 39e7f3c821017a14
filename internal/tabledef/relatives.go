package tabledef

import (
	"context"
	"slices"

	"github.com/shoal-sql/shoal/internal/jobs"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/shards"
)

// reference is the two tables of a foreign key, with folded names.
type reference struct{ child, parent schema.Name }

func readReferences(ctx context.Context, j *jobs.Job) ([]reference, error) {
	rows, err := j.Nodes.Query(ctx, shards.MetadataStore,
		"SELECT DISTINCT constraint_schema, table_name, unique_constraint_schema, referenced_table_name "+
			"FROM information_schema.referential_constraints")
	var references []reference
	for _, row := range rows {
		child := j.Snapshot.Fold(schema.Name{Database: row.Text(0), Table: row.Text(1)})
		parent := j.Snapshot.Fold(schema.Name{Database: row.Text(2), Table: row.Text(3)})
		if !j.Snapshot.IsSystem(child.Database) {
			references = append(references, reference{child, parent})
		}
	}
	return references, err
}

// WithRelatives returns the folded names of some tables or databases, of their ancestors, whose writes can cascade to
// them, and of their children, whose writes read them. It fails if an earlier job has reserved any of those.
func WithRelatives(ctx context.Context, j *jobs.Job, names ...schema.Name) ([]schema.Name, error) {
	references, err := readReferences(ctx, j)
	if err != nil {
		return nil, err
	}
	relatives := relativesOf(j.Snapshot, references, names)
	return relatives, j.RequireFree(relatives...)
}

func relativesOf(snapshot *schema.Snapshot, references []reference, names []schema.Name) []schema.Name {
	var relatives []schema.Name
	add := func(name schema.Name) {
		name = snapshot.Fold(name)
		if !covers(relatives, name) && !snapshot.IsSystem(name.Database) {
			relatives = append(relatives, name)
		}
	}
	for _, name := range names {
		add(name)
	}
	given := slices.Clone(relatives)
	for size := 0; size < len(relatives); { // until no new ancestor turns up
		size = len(relatives)
		for _, r := range references {
			if covers(relatives, r.child) {
				add(r.parent)
			}
		}
	}
	for _, r := range references {
		if covers(given, r.parent) {
			add(r.child)
		}
	}
	return relatives
}

// covers reports whether a list has a table or its database.
func covers(names []schema.Name, name schema.Name) bool {
	return slices.Contains(names, name) || slices.Contains(names, schema.Name{Database: name.Database})
}

// Children returns the other tables whose foreign keys name a table, which need not exist.
func Children(ctx context.Context, j *jobs.Job, name schema.Name) ([]schema.Name, error) {
	references, err := readReferences(ctx, j)
	var children []schema.Name
	for _, r := range references {
		if r.parent == j.Snapshot.Fold(name) && r.child != r.parent {
			children = append(children, r.child)
		}
	}
	return children, err
}

// LockExclusive keeps all clients from some tables and their relatives until the job has ended, even if this proxy
// dies.
func LockExclusive(ctx context.Context, j *jobs.Job, names ...schema.Name) error {
	names, err := WithRelatives(ctx, j, names...)
	if err != nil {
		return err
	}
	if err := j.Change.LockExclusive(ctx, names...); err != nil {
		return err
	}
	j.CloseTables(names...)
	return nil
}

// BlockWriters keeps the rows of some tables and their relatives as they are, until the job gives up the DDL lock.
func BlockWriters(ctx context.Context, j *jobs.Job, names ...schema.Name) error {
	names, err := WithRelatives(ctx, j, names...)
	if err != nil {
		return err
	}
	return j.Change.BlockWriters(ctx, names...)
}

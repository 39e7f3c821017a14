// Package rebuild replaces a table by a changed copy of it, which it makes in a scratch table on every node.
//
// A rebuild has three parts. [Rebuild.Prepare] checks it. Then the scratch table and its global indexes are created
// and filled in one of two ways: [Rebuild.FillBlocking] copies rows that no client can write meanwhile, or
// [Rebuild.CreateEmpty] leaves the filling to a move of package reshard. Last, [Rebuild.Swap] stops the clients and
// renames the scratch table into place, or else copies its rows there.
//
// Until the swap the old table is untouched, so undoing a rebuild only drops what it has created.
package rebuild

import (
	"context"

	"github.com/shoal-sql/shoal/internal/jobs"
	"github.com/shoal-sql/shoal/internal/rowcopy"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/tabledef"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// The purposes of a rebuild's scratch databases, which are part of their stored names.
const (
	altered = "altered" // the rows on their old nodes, with the client's changes made
	placed  = "placed"  // the rows on their new nodes
	retired = "retired" // the old table after an online swap
)

// Rebuild is the replacement of one table.
type Rebuild struct {
	tabledef.Alteration
	Job *jobs.Job
	// Scratch is the table that will take the old one's place, once it has been created.
	Scratch schema.Name
	// Online says that the scratch table is filled while clients write. It then has no foreign keys until the swap,
	// which gives it those in ForeignKeys, as clauses of an ALTER TABLE.
	Online      bool
	ForeignKeys []string
	// Renamings are clauses for the old table. They make its children refer to the new table's names of columns.
	// Reversals take them back.
	Renamings, Reversals []string
	// Tracking is set if the move finds the rows by an index of its own, which the swap drops.
	Tracking *rowcopy.Tracking
	// Refills says that the foreign keys could not pass to another table. So the swap empties the old one, changes it
	// with AlterOld unless that is empty, and copies the scratch table's rows into it.
	Refills  bool
	AlterOld string
}

// AlterFunc returns the client's ALTER TABLE as a statement about a scratch table.
type AlterFunc func(scratch schema.Name) string

// Prepare asks for the takeover of programs that the new table calls for, and makes sure that every node has the old
// table's definition to clone.
func (r *Rebuild) Prepare(ctx context.Context) error {
	if err := r.checkPrograms(ctx); err != nil {
		return err
	}
	if r.Old.Placement != schema.Single {
		return nil
	}
	return tabledef.Spread(ctx, r.Job, r.Old.Name)
}

func (r *Rebuild) checkPrograms(ctx context.Context) error {
	draft := tabledef.NewDraft(r.Job)
	draft.Assume(r.Old.Name, nil)
	draft.Assume(r.To, r.New)
	return draft.CheckPrograms(ctx)
}

// CreateEmpty creates the scratch table and its global indexes for a move to fill. alter is nil if only the placement
// changes.
func (r *Rebuild) CreateEmpty(ctx context.Context, alter AlterFunc) error {
	j, all := r.Job, r.Job.Nodes.All()
	r.Online = true
	shown, err := r.createScratch(ctx, placed, r.Old.Name)
	if err != nil {
		return err
	}
	if alter == nil {
		err = shown.KeepIndexNames(ctx, j, all, r.Scratch)
	} else {
		err = r.alterEmpty(ctx, shown, alter)
	}
	if err != nil {
		return err
	}
	if _, err := tabledef.CreateScratchDatabase(ctx, j, all, retired, r.Old.Name); err != nil {
		return err
	}
	return r.createEntryTables(ctx)
}

// alterEmpty makes the client's changes to the scratch table, which has the foreign keys only meanwhile. Their indexes
// stay, so that the swap builds none.
func (r *Rebuild) alterEmpty(ctx context.Context, old tabledef.Definition, alter AlterFunc) error {
	j, all := r.Job, r.Job.Nodes.All()
	if err := old.CopyForeignKeys(ctx, j, all, r.Scratch, false); err != nil {
		return err
	}
	replies, err := j.Nodes.Send(ctx, jobs.ClientStep(all, alter(r.Scratch)))
	if err != nil {
		return err
	}
	j.Result.Add(replies[shards.MetadataStore.Node()])
	shown, err := tabledef.Read(ctx, j, r.Scratch)
	if err != nil {
		return err
	}
	r.ForeignKeys = shown.ForeignKeyClauses(r.Scratch, r.Scratch)
	if len(r.ForeignKeys) == 0 {
		return nil
	}
	var drops []string
	for _, item := range shown.Items {
		if item.Constraint == "FOREIGN" {
			drops = append(drops, "DROP FOREIGN KEY "+lex.QuoteName(item.Name))
		}
	}
	if err := j.Nodes.Exec(ctx, all, tabledef.AlterSQL(r.Scratch, drops...)); err != nil {
		return err
	}
	return shown.KeepIndexNames(ctx, j, all, r.Scratch)
}

// createScratch makes an empty clone of a table on every node the scratch table, and returns the model's definition.
func (r *Rebuild) createScratch(ctx context.Context, purpose string, model schema.Name) (tabledef.Definition, error) {
	all := r.Job.Nodes.All()
	scratch, err := tabledef.CreateScratchDatabase(ctx, r.Job, all, purpose, r.Old.Name)
	if err != nil {
		return tabledef.Definition{}, err
	}
	r.Scratch = scratch
	if err := tabledef.Clone(ctx, r.Job, all, model, scratch); err != nil {
		return tabledef.Definition{}, err
	}
	return tabledef.Read(ctx, r.Job, model)
}

// createEntryTables creates the new table's tables of entries, and plans to drop the old table's after the swap.
func (r *Rebuild) createEntryTables(ctx context.Context) error {
	j := r.Job
	j.Plan.Steps = append(j.Plan.Steps, jobs.DropTables(j.Nodes.All(), tabledef.EntryTables(r.Old)...))
	return tabledef.CreateEntryTables(ctx, j, r.New, r.Scratch)
}

// Reworded returns a node's error as MySQL would have worded it for the table itself, rather than for a scratch table.
func (r *Rebuild) Reworded(err error) error {
	database := r.Old.Database
	return jobs.Reworded(err,
		tabledef.ScratchDatabase(r.Job, altered), database,
		tabledef.ScratchDatabase(r.Job, placed), database,
		"REFERENCES "+lex.QuoteName(database)+".", "REFERENCES ") // MySQL leaves out a database that is the child's too
}

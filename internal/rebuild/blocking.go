package rebuild

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/internal/dml"
	"github.com/shoal-sql/shoal/internal/jobs"
	"github.com/shoal-sql/shoal/internal/rowcopy"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/tabledef"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// Fill says what a blocking rebuild does to the rows. It must alter them, move them or both.
type Fill struct {
	// Alter is nil if the nodes have nothing to alter.
	Alter AlterFunc
	// MovesRows says that a row may belong on another node afterwards.
	MovesRows bool
	// NumbersRows says that Alter generates ids for the rows.
	NumbersRows bool
	// VerifiesForeignKeys says that the rows must be checked against the foreign keys once they have moved.
	VerifiesForeignKeys bool
	// HasSpanningParent says that a row's parent may be on another node, so that no node can check the row.
	HasSpanningParent bool
}

// FillBlocking creates and fills the scratch table and its global indexes. The caller must have blocked the old
// table's writers. The nodes first alter copies of their own rows, and then the rows move to where they belong.
func (r *Rebuild) FillBlocking(ctx context.Context, fill Fill) (err error) {
	source, holders := r.Old.Name, rowcopy.Holders(r.Job.Snapshot, r.Old)
	err = r.withApplier(func(a *rowcopy.Applier) error {
		return a.CheckOriginals(ctx, rowcopy.Query(r.Job.Snapshot, holders, jobs.Quote(source), r.Old))
	})
	if err != nil {
		return err
	}
	if fill.Alter != nil {
		holders, err = r.alterRows(ctx, fill)
		if err != nil {
			return err
		}
		source = r.Scratch
	}
	if fill.MovesRows {
		if err := r.moveRows(ctx, source, holders, fill.VerifiesForeignKeys && !fill.HasSpanningParent); err != nil {
			return err
		}
	}
	if err := r.createEntryTables(ctx); err != nil {
		return err
	}
	if err := r.fillEntryTables(ctx); err != nil || !fill.VerifiesForeignKeys || !fill.HasSpanningParent {
		return err
	}
	return r.verifyForeignKeys(ctx)
}

// verifyForeignKeys looks for the parents of the scratch table's rows on all nodes.
func (r *Rebuild) verifyForeignKeys(ctx context.Context) error {
	j, future := r.Job, *r.Job.Snapshot
	future.Tables = maps.Clone(future.Tables)
	scratch := future.Assume(r.Scratch, r.New)
	j.Nodes.Conns.Use(jobs.OwnSettings)
	return dml.VerifyForeignKeys(ctx, j.Nodes.Conns, &future, scratch, rowcopy.Holders(j.Snapshot, r.New))
}

// alterRows copies the rows into a new scratch table and alters that. It returns the nodes that together have each
// row once.
func (r *Rebuild) alterRows(ctx context.Context, fill Fill) (holders []int, err error) {
	j, all := r.Job, r.Job.Nodes.All()
	shown, err := r.createScratch(ctx, altered, r.Old.Name)
	if err != nil {
		return nil, err
	}
	if err := shown.CopyForeignKeys(ctx, j, all, r.Scratch, false); err != nil {
		return nil, err
	}
	scratch, sources := *r.Old, rowcopy.Holders(j.Snapshot, r.Old)
	scratch.Name = r.Scratch
	if fill.NumbersRows && r.Old.Placement == schema.Sharded {
		scratch.Placement = schema.Single // only a node that has all rows can number them
	}
	holders = rowcopy.Holders(j.Snapshot, &scratch)
	// Only the applier computes expressions as the client would, and compares the results.
	generates := slices.ContainsFunc(r.Old.Columns, func(c schema.Column) bool { return c.Generated })
	if generates || r.Old.UsesTimeZone || scratch.Placement != r.Old.Placement {
		_, err = r.copyAcrossNodes(ctx, rowcopy.Query(j.Snapshot, sources, jobs.Quote(r.Old.Name), &scratch))
	} else {
		err = r.copyWithinNodes(ctx, holders)
	}
	if err != nil {
		return nil, err
	}
	settings := j.Nodes.ClientSettings
	if fill.MovesRows || fill.HasSpanningParent {
		// A row may not be on its parent's node.
		settings = settings.WithVariables(map[string]string{"foreign_key_checks": "0"})
	}
	replies, err := j.Nodes.SendWith(ctx, settings, jobs.ClientStep(all, fill.Alter(r.Scratch)))
	if err != nil {
		return nil, err
	}
	for _, node := range holders {
		j.Result.Add(replies[node])
	}
	return holders, nil
}

// copyWithinNodes has each of some nodes copy its rows of the old table into its scratch table.
func (r *Rebuild) copyWithinNodes(ctx context.Context, nodes []int) error {
	replies, err := r.Job.Nodes.Send(ctx, jobs.OwnStep(nodes, copySQL(r.Old, r.Old.Name, r.Scratch)))
	if err != nil {
		return err
	}
	var total jobs.Result
	total.Add(replies...)
	return r.Job.CountRows(ctx, int(total.OK.AffectedRows))
}

// copySQL returns the statement that copies a node's rows between two tables with the same definition.
func copySQL(definition *schema.Table, from, to schema.Name) string {
	var columns []string
	for _, column := range definition.Columns {
		if !column.Generated {
			columns = append(columns, lex.QuoteName(column.Name))
		}
	}
	return fmt.Sprintf("INSERT INTO %s (%s) SELECT %[2]s FROM %s",
		jobs.Quote(to), strings.Join(columns, ", "), jobs.Quote(from))
}

// moveRows copies the rows of a table into a new scratch table, each to the nodes on which the new placement has it.
func (r *Rebuild) moveRows(ctx context.Context, source schema.Name, holders []int, verify bool) error {
	j := r.Job
	shown, err := r.createScratch(ctx, placed, source)
	if err != nil {
		return err
	}
	target := *r.New
	target.Name = r.Scratch
	count, err := r.copyAcrossNodes(ctx, rowcopy.Query(j.Snapshot, holders, jobs.Quote(source), &target))
	if err != nil {
		return err
	}
	if j.Result.OK.Info == "" {
		j.Result.OK = wire.OK{AffectedRows: count, Info: jobs.RecordsInfo(count, 0)}
	}
	if r.Refills && !verify {
		return nil // the old table keeps its keys
	}
	return shown.CopyForeignKeys(ctx, j, j.Nodes.All(), r.Scratch, verify)
}

func (r *Rebuild) fillEntryTables(ctx context.Context) error {
	holders := rowcopy.Holders(r.Job.Snapshot, r.New)
	for _, index := range r.New.GlobalIndexes {
		entries := "(" + tabledef.EntriesQuery(r.New, index, r.Scratch) + ") entries"
		transfer := rowcopy.Query(r.Job.Snapshot, holders, entries, index.Entries)
		transfer.UsesTimeZone = r.New.UsesTimeZone
		if _, err := r.copyAcrossNodes(ctx, transfer); err != nil {
			return jobs.Reworded(err, index.Entries.Table+".PRIMARY", r.New.Table+"."+index.Name)
		}
	}
	return nil
}

// copyAcrossNodes fills an empty table, and returns the number of rows.
func (r *Rebuild) copyAcrossNodes(ctx context.Context, transfer *rowcopy.Transfer) (count uint64, err error) {
	err = r.withApplier(func(a *rowcopy.Applier) error {
		count, err = a.Fill(ctx, transfer)
		return err
	})
	return count, err
}

func (r *Rebuild) withApplier(f func(*rowcopy.Applier) error) error {
	j := r.Job
	readers := j.Services.Catalog.NewConns()
	defer readers.Finish()
	applier := rowcopy.NewApplier(readers, j.Nodes.Conns, j.Nodes.Count, j.Nodes.ClientSettings)
	applier.OnProgress = func(ctx context.Context, _, written int) error { return j.CountRows(ctx, written) }
	return f(applier)
}

package reshard

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/jobs"
	"github.com/shoal-sql/shoal/internal/mdl"
	"github.com/shoal-sql/shoal/internal/rebuild"
	"github.com/shoal-sql/shoal/internal/rowcopy"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/tabledef"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// WhyNotOnline returns the reasons for which a rebuild cannot be filled while clients write, if there are any.
// conversion is nil if the rows stay as they are.
func WhyNotOnline(ctx context.Context, r *rebuild.Rebuild, conversion *rowcopy.Conversion) ([]string, error) {
	changed := *r.New
	changed.GlobalIndexes = nil // they have no tables of entries yet
	transfer := transferOf(r.Job.Snapshot, r.Old, &changed, conversion)
	split, err := splitTransfers(ctx, r.Job, []*rowcopy.Transfer{transfer})
	return split.reasons, err
}

func transferOf(snapshot *schema.Snapshot, from, to *schema.Table, conversion *rowcopy.Conversion) *rowcopy.Transfer {
	if conversion == nil {
		return rowcopy.Rebuild(snapshot, from, to)
	}
	return rowcopy.Convert(snapshot, from, to, conversion)
}

// Alteration is what a repartition does to a table, besides giving it its placement.
type Alteration struct {
	// Alter is nil if only the placement changes.
	Alter rebuild.AlterFunc
	// MayCollide says that the rows may violate a unique key of the new table.
	MayCollide bool
	// Affected has the table's old and new names, and the parents of its new foreign keys.
	Affected []schema.Name
	// Conversion is nil if the table keeps its name, its columns and its constraints other than unique keys.
	// Otherwise Origins holds the old ordinal of each new column, or -1.
	Conversion *rowcopy.Conversion
	Origins    []int
}

// Repartition fills a prepared rebuild online, as a move.
func Repartition(ctx context.Context, r *rebuild.Rebuild, a Alteration) error {
	if err := r.CreateEmpty(ctx, a.Alter); err != nil {
		return err
	}
	if err := planUntracking(ctx, r, a.Conversion); err != nil {
		return err
	}
	j, name := r.Job, r.Old.Name
	digest, err := j.Nodes.Digest(ctx, shards.MetadataStore, name)
	if err != nil {
		return err
	}
	relatives, err := tabledef.WithRelatives(ctx, j, a.Affected...)
	if err != nil {
		return err
	}
	placement := tabledef.PlacementOf(r.New)
	j.Plan.Repartition = &jobs.RepartitionPlan{
		Table:       name,
		Scratch:     r.Scratch,
		Digest:      digest,
		Placement:   placement.Kind,
		Key:         placement.Key,
		Partitions:  placement.Partitions,
		Entries:     tabledef.EntryTables(r.New),
		AddsUnique:  a.MayCollide,
		Relatives:   relatives,
		LockTimeout: lockTimeout(j.Nodes.ClientSettings),
		Cleanup:     j.Plan.Steps, // these drop tables, which must not happen while clients are paused
	}
	if a.Conversion != nil {
		j.Plan.Repartition.Alteration = &jobs.AlterationPlan{
			To: r.To, Counter: r.Counter, Origins: a.Origins, ForeignKeys: r.ForeignKeys, Renamings: r.Renamings,
			Reversals: r.Reversals, Conversion: *a.Conversion,
		}
	}
	j.Plan.Steps = nil
	return j.HandOver(ctx)
}

// lockTimeout returns the client's lock_wait_timeout, or 0 if it has not set one.
func lockTimeout(settings *shards.Settings) time.Duration {
	seconds, err := strconv.Atoi(settings.Variable("lock_wait_timeout"))
	if err != nil {
		return 0
	}
	return time.Duration(seconds) * time.Second
}

// repartition is the move of one table into a scratch table.
type repartition struct{ *jobs.RepartitionPlan }

// restore returns the rebuild that the plan was made from.
func (p repartition) restore(ctx context.Context, j *jobs.Job) (*rebuild.Rebuild, error) {
	digest, err := j.Nodes.Digest(ctx, shards.MetadataStore, p.Table)
	if err != nil {
		return nil, err
	}
	if digest != p.Digest {
		return nil, sqlerr.New(mysql.ER_TABLE_DEF_CHANGED,
			"Table definition has changed: %s was altered directly on the home node", p.Table)
	}
	old, err := j.Change.Read(ctx, p.Table)
	if err != nil {
		return nil, err
	}
	changed, err := p.readScratch(ctx, j)
	if err != nil {
		return nil, err
	}
	changed.Rows = old.Rows
	for i := range changed.Columns {
		origin := i
		if p.Alteration != nil {
			origin = p.Alteration.Origins[i]
		}
		if origin >= 0 {
			changed.Columns[i].Stats = old.Columns[origin].Stats
		}
	}
	alteration := tabledef.Alteration{Old: old, New: changed, To: p.Table}
	r := &rebuild.Rebuild{Alteration: alteration, Job: j, Scratch: p.Scratch, Online: true}
	if a := p.Alteration; a != nil {
		r.To, r.Counter, r.ForeignKeys = a.To, a.Counter, a.ForeignKeys
		r.Renamings, r.Reversals, r.Tracking = a.Renamings, a.Reversals, p.tracking()
		return r, nil
	}
	shown, err := tabledef.Read(ctx, j, p.Table)
	if err == nil {
		r.ForeignKeys = shown.ForeignKeyClauses(p.Table, p.Scratch)
	}
	return r, err
}

// readScratch returns the scratch table with its placement and global indexes.
func (p repartition) readScratch(ctx context.Context, j *jobs.Job) (*schema.Table, error) {
	table, err := j.Change.Definition(ctx, p.Scratch)
	if err != nil {
		return nil, err
	}
	placement := syntax.Placement{Kind: p.Placement, Key: p.Key, Partitions: p.Partitions}
	if err := tabledef.Place(table, placement); err != nil {
		return nil, err
	}
	table.GlobalIndexes, err = tabledef.GlobalIndexes(table)
	if err != nil {
		return nil, err
	}
	for i, name := range p.Entries {
		table.GlobalIndexes[i].Entries, err = j.Change.ReadEntries(ctx, name)
		if err != nil {
			return nil, err
		}
	}
	return table, nil
}

func (p repartition) begin(ctx context.Context, m *mover) (transfers []*rowcopy.Transfer, err error) {
	var conversion *rowcopy.Conversion
	if p.Alteration != nil {
		conversion = &p.Alteration.Conversion
	}
	if len(p.Entries) > 0 || conversion != nil {
		// An earlier mover may have stored rows on one node and not their entries on another, and its ledger is gone.
		if err := p.emptyScratch(ctx, m.job); err != nil {
			return nil, err
		}
	}
	var r *rebuild.Rebuild
	err = m.underDDLLock(ctx, func(j *jobs.Job) (err error) {
		r, err = p.restore(ctx, j)
		return err
	})
	if err != nil {
		return nil, err
	}
	transfer := transferOf(r.Job.Snapshot, r.Old, r.New, conversion)
	transfer.AddsUnique = p.AddsUnique
	return []*rowcopy.Transfer{transfer}, p.track(ctx, m, r)
}

func (p repartition) emptyScratch(ctx context.Context, j *jobs.Job) error {
	for _, name := range append(slices.Clip(p.Entries), p.Scratch) {
		if err := j.Nodes.Exec(ctx, j.Nodes.All(), "TRUNCATE "+jobs.Quote(name)); err != nil {
			return err
		}
	}
	return jobs.ResetRows(ctx, j.Services.Catalog, j.ID())
}

func (p repartition) cutOver(ctx context.Context, j *jobs.Job, c *cutOverAttempts) error {
	return j.Nodes.Fenced(ctx, func() (err error) {
		r, err := p.restore(ctx, j)
		if err != nil {
			return err
		}
		defer func() { err = cmp.Or(err, unlockOnNodes(ctx, j.Nodes)) }()
		return r.Swap(ctx, func() error {
			if err := c.pauseAndComplete(ctx, j); err != nil {
				return err
			}
			if err := p.shutOutDirectUsers(ctx, r, c); err != nil {
				return err
			}
			if p.Alteration != nil {
				rows, warnings := c.transfers[0].Converted()
				if err := j.StoreConverted(ctx, rows, warnings); err != nil {
					return err
				}
			}
			j.Touch(p.Relatives...)
			j.CloseTables(p.Relatives...)
			return nil
		})
	})
}

// shutOutDirectUsers fails if someone, such as a backup, has the table open directly on a node. The swap would wait for
// them with the clients paused. A table that stays single may also be written directly, for instance by an event. So it
// stays locked on the nodes for the swap, and its copy must still be complete.
func (p repartition) shutOutDirectUsers(ctx context.Context, r *rebuild.Rebuild, c *cutOverAttempts) error {
	timed, cancel := context.WithTimeoutCause(ctx, directUserLimit, mdl.ErrPauseTimeout)
	defer cancel()
	nodes := r.Job.Nodes
	err := nodes.Exec(timed, nodes.All(), "LOCK TABLES "+jobs.Quote(p.Table)+" WRITE, "+jobs.Quote(p.Scratch)+" WRITE")
	switch {
	case err != nil && timed.Err() != nil:
		return context.Cause(timed)
	case err != nil:
		return err
	case !r.HasDirectWriters():
		return unlockOnNodes(ctx, nodes)
	}
	if changed, err := c.mover.applier.HasChanges(ctx); !changed || err != nil {
		return err
	}
	if c.directAttempts++; c.directAttempts < maxDirtyAttempts {
		return rowcopy.ErrBehind
	}
	return sqlerr.Unsupported("moving the rows of %s while it is written directly on the home node", p.Table.Table)
}

func unlockOnNodes(ctx context.Context, nodes *jobs.Executor) error {
	return nodes.Exec(context.WithoutCancel(ctx), nodes.All(), "UNLOCK TABLES")
}

func (p repartition) cleanUp(ctx context.Context, m *mover) error {
	steps := p.Cleanup
	if m.job.Phase() == jobs.Undoing {
		steps = m.job.Plan.Undo
	}
	if err := m.stopPredecessors(ctx, m.job.Nodes.All()); err != nil {
		return err
	}
	if t := p.tracking(); t != nil && t.Columns != nil && m.job.Phase() == jobs.Undoing {
		if err := m.awaitLongTransactions(ctx, 0); err != nil {
			return err
		}
	}
	if err := m.job.RunSteps(ctx, steps); err != nil {
		return err
	}
	return m.end(ctx)
}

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
func WhyNotOnline(ctx context.Context, r *rebuild.Rebuild) ([]string, error) {
	changed := *r.New
	changed.GlobalIndexes = nil // they have no tables of entries yet
	transfer := rowcopy.Rebuild(r.Job.Snapshot, r.Old, &changed)
	split, err := splitTransfers(ctx, r.Job, []*rowcopy.Transfer{transfer})
	return split.reasons, err
}

// Repartition fills a prepared rebuild online, as a move. The table must keep its name and its columns. alter is nil
// if only the placement changes, and addsUnique says that the rows may violate a new key.
func Repartition(ctx context.Context, r *rebuild.Rebuild, alter rebuild.AlterFunc, addsUnique bool) error {
	if err := r.CreateEmpty(ctx, alter); err != nil {
		return err
	}
	j, name := r.Job, r.Old.Name
	digest, err := j.Nodes.Digest(ctx, shards.MetadataStore, name)
	if err != nil {
		return err
	}
	relatives, err := tabledef.WithRelatives(ctx, j, name)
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
		AddsUnique:  addsUnique,
		Relatives:   relatives,
		LockTimeout: lockTimeout(j.Nodes.ClientSettings),
		Cleanup:     j.Plan.Steps, // these drop tables, which must not happen while clients are paused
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
		changed.Columns[i].Stats = old.Columns[i].Stats
	}
	alteration := tabledef.Alteration{Old: old, New: changed, To: p.Table}
	return &rebuild.Rebuild{Alteration: alteration, Job: j, Scratch: p.Scratch, Online: true}, nil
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
	if len(p.Entries) > 0 {
		// An earlier mover may have stored rows on one node, and not their entries on another.
		if err := p.emptyScratch(ctx, m.job); err != nil {
			return nil, err
		}
	}
	err = m.underDDLLock(ctx, func(j *jobs.Job) error {
		r, err := p.restore(ctx, j)
		if err != nil {
			return err
		}
		transfer := rowcopy.Rebuild(j.Snapshot, r.Old, r.New)
		transfer.AddsUnique = p.AddsUnique
		transfers = []*rowcopy.Transfer{transfer}
		return nil
	})
	return transfers, err
}

func (p repartition) emptyScratch(ctx context.Context, j *jobs.Job) error {
	for _, name := range append(slices.Clip(p.Entries), p.Scratch) {
		if err := j.Nodes.Exec(ctx, j.Nodes.All(), "TRUNCATE "+jobs.Quote(name)); err != nil {
			return err
		}
	}
	return jobs.ResetRows(ctx, j.Services.Catalog, j.ID())
}

func (p repartition) cutOver(ctx context.Context, j *jobs.Job, pauseAndComplete func() error) error {
	return j.Nodes.Fenced(ctx, func() error {
		r, err := p.restore(ctx, j)
		if err != nil {
			return err
		}
		return r.Swap(ctx, func() error {
			if err := pauseAndComplete(); err != nil {
				return err
			}
			if err := requireUnused(ctx, j.Nodes, p.Table); err != nil {
				return err
			}
			j.Touch(p.Relatives...)
			j.CloseTables(p.Relatives...)
			return nil
		})
	})
}

// requireUnused fails if someone, such as a backup, has a table open directly on a node. The swap would wait for them
// with all clients paused.
func requireUnused(ctx context.Context, nodes *jobs.Executor, name schema.Name) error {
	timed, cancel := context.WithTimeoutCause(ctx, directUserLimit, mdl.ErrPauseTimeout)
	defer cancel()
	err := nodes.Exec(timed, nodes.All(), "LOCK TABLES "+jobs.Quote(name)+" WRITE")
	if err != nil && timed.Err() != nil {
		err = context.Cause(timed)
	}
	return cmp.Or(nodes.Exec(context.WithoutCancel(ctx), nodes.All(), "UNLOCK TABLES"), err)
}

func (p repartition) cleanUp(ctx context.Context, m *mover) error {
	steps := p.Cleanup
	if m.job.Phase() == jobs.Undoing {
		steps = m.job.Plan.Undo
	}
	if err := m.stopPredecessors(ctx, m.job.Nodes.All()); err != nil {
		return err
	}
	if err := m.job.RunSteps(ctx, steps); err != nil {
		return err
	}
	return m.end(ctx)
}

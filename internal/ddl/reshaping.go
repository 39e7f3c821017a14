package ddl

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/jobs"
	"github.com/shoal-sql/shoal/internal/mdl"
	"github.com/shoal-sql/shoal/internal/rowcopy"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// reshaping is the move of a table's rows into a copy that has another placement or other keys.
type reshaping struct {
	Table, Copy schema.Name
	// Digest is that of the table's definition when the copy was made.
	Digest string
	// Placement, Key, Partitions and Entries are the copy's. Entries has a table for each global index.
	Placement  schema.Placement
	Key        []string
	Partitions int
	Entries    []schema.Name
	// AddsUnique says that the rows may not fit.
	AddsUnique bool
	// Family is what no other job may change meanwhile.
	Family []schema.Name
	// Patience bounds the wait for the cut-over, unless it is 0.
	Patience time.Duration
	// Sweep is what is left to do after the cut-over.
	Sweep []step
}

// keepsValues reports whether an alteration changes no more than a table's placement and keys, and
// leaves it to Shoal how.
func (j *job) keepsValues(a *alteration) bool {
	return a.to == a.table.Name && a.algorithm != "COPY" && (a.lock == "" || a.lock == "DEFAULT" || a.lock == "NONE") &&
		!j.HasLocks && !slices.ContainsFunc(a.changes, func(change lex.Span) bool {
		return j.keyChanged(change.From) == ""
	})
}

// keyChanged returns the word that says what kind of key the change at token i adds or drops, if it does.
func (j *job) keyChanged(i int) string {
	kind := i + 1
	if j.Is(i, "ADD", "CONSTRAINT") {
		kind++
		if !j.IsAny(kind, "UNIQUE", "PRIMARY", "FOREIGN", "CHECK") {
			kind++
		}
	}
	for _, word := range []string{"UNIQUE", "INDEX", "KEY"} {
		if j.IsAny(i, "ADD", "DROP") && j.IsAny(kind, word) {
			return word
		}
	}
	return ""
}

func (j *job) addsUnique(a *alteration) bool {
	return slices.ContainsFunc(a.changes, func(change lex.Span) bool {
		return j.keyChanged(change.From) == "UNIQUE"
	})
}

// whyNotOnline returns what keeps a table's changes from being followed, if anything does.
func (j *job) whyNotOnline(ctx context.Context, a *alteration, t *trial) ([]string, error) {
	changed := *t.table
	changed.GlobalIndexes = nil // they have no entries yet
	_, _, reasons, err := j.sortFlows(ctx, []*rowcopy.Flow{rowcopy.Rebuild(j.snapshot, a.table, &changed)})
	return reasons, err
}

// reshape makes an empty copy of the changed table, and leaves the rest to a mover.
func (j *job) reshape(ctx context.Context, a *alteration, t *trial) error {
	if err := j.prepareRebuild(ctx, a, t); err != nil {
		return err
	}
	name, changed := a.table.Name, t.table
	p := placementOf(changed)
	r := &reshaping{Table: name, Placement: p.kind, Key: p.key, Partitions: p.partitions, AddsUnique: j.addsUnique(a),
		Patience: time.Duration(number([]byte(j.Settings.Variable("lock_wait_timeout")))) * time.Second}
	var err error
	r.Copy, err = j.makeCopy(ctx, a)
	if err != nil {
		return err
	}
	if _, err := j.makeScratch(ctx, j.all(), retired, name); err != nil {
		return err
	}
	if err := j.makeEntries(ctx, changed, r.Copy); err != nil {
		return err
	}
	r.Digest, err = j.digest(ctx, shards.MetadataStore, name)
	if err != nil {
		return err
	}
	r.Family, err = j.withRelatives(ctx, name)
	if err != nil {
		return err
	}
	r.Entries, r.Sweep = entryNames(changed), append(slices.Clip(j.plan.Steps),
		dropTablesStep(j.all(), entryNames(a.table)...))
	j.plan.Reshaping, j.plan.Steps, j.result.countsRows = r, nil, len(a.changes) == 0
	return j.handOver(ctx)
}

// makeCopy returns an empty table with the alteration made, which gets its foreign keys at the cut-over.
func (j *job) makeCopy(ctx context.Context, a *alteration) (schema.Name, error) {
	copied, err := j.makeScratch(ctx, j.all(), placed, a.table.Name)
	if err != nil {
		return copied, err
	}
	shown, err := j.definitionOf(ctx, a.table.Name)
	if err == nil {
		err = j.clone(ctx, j.all(), a.table.Name, copied)
	}
	if err == nil {
		err = j.keepIndexes(ctx, j.all(), shown, copied)
	}
	if err != nil || len(a.changes) == 0 && a.partitioning == "" {
		return copied, err
	}
	replies, err := j.send(ctx, asClient(j.all(), j.alterSQL(a, copied)))
	if err == nil {
		j.result.add(replies[shards.MetadataStore.Node()])
	}
	return copied, err
}

// tables returns the table as it is, and as its copy is.
func (r *reshaping) tables(ctx context.Context, j *job) (old, changed *schema.Table, err error) {
	if digest, err := j.digest(ctx, shards.MetadataStore, r.Table); err != nil {
		return nil, nil, err
	} else if digest != r.Digest {
		return nil, nil, sqlerr.New(mysql.ER_TABLE_DEF_CHANGED,
			"Table definition has changed: %s was altered directly on the home node", r.Table)
	}
	old, err = j.change.Read(ctx, r.Table)
	if err != nil {
		return nil, nil, err
	}
	changed, err = j.change.Definition(ctx, r.Copy)
	if err != nil {
		return nil, nil, err
	}
	if err := (placement{kind: r.Placement, key: r.Key, partitions: r.Partitions}).applyTo(changed); err != nil {
		return nil, nil, err
	}
	changed.GlobalIndexes, err = globalIndexes(changed)
	for i := 0; i < len(r.Entries) && err == nil; i++ {
		changed.GlobalIndexes[i].Entries, err = j.change.ReadEntries(ctx, r.Entries[i])
	}
	changed.Rows = old.Rows
	for i := range changed.Columns {
		changed.Columns[i].Stats = old.Columns[i].Stats
	}
	return old, changed, err
}

func (r *reshaping) begin(ctx context.Context, m *mover) ([]*rowcopy.Flow, error) {
	// An earlier mover may have stored rows on one node and not their entries on another.
	if len(r.Entries) > 0 {
		for _, name := range append(slices.Clip(r.Entries), r.Copy) {
			if err := m.exec(ctx, m.all(), "TRUNCATE "+quoteTable(name)); err != nil {
				return nil, err
			}
		}
		if err := jobs.ForgetRows(ctx, m.services.Catalog, m.stored.ID); err != nil {
			return nil, err
		}
	}
	var flow *rowcopy.Flow
	err := m.asChange(ctx, func(j *job) error {
		old, changed, err := r.tables(ctx, j)
		if err == nil {
			flow = rowcopy.Rebuild(j.snapshot, old, changed)
			flow.Doubtful = r.AddsUnique
		}
		return err
	})
	return []*rowcopy.Flow{flow}, err
}

func (r *reshaping) cutOver(ctx context.Context, j *job, pause func() error) error {
	return j.fenced(ctx, func() error {
		old, changed, err := r.tables(ctx, j)
		if err != nil {
			return err
		}
		// All that can be is done before clients wait.
		steps, err := r.swap(ctx, j, old)
		j.foresee(r.Table, changed)
		if err == nil {
			err = j.vetPrograms(ctx)
		}
		if err == nil {
			err = j.exec(ctx, j.all(), "ANALYZE TABLE "+quoteTable(r.Copy))
		}
		if err == nil {
			err = pause()
		}
		if err == nil {
			err = j.requireUnused(ctx, r.Table)
		}
		a := &alteration{table: old, to: r.Table}
		if err == nil {
			err = j.passCounter(ctx, a, changed, r.Copy)
		}
		if err == nil {
			err = j.recordAltered(ctx, a, changed)
		}
		if err != nil {
			return err
		}
		j.touch(r.Family...)
		j.stored.Closed, j.spreads = r.Family, false
		return j.commit(ctx, nil, steps...)
	})
}

// swap returns the steps that put the copy in the table's place.
func (r *reshaping) swap(ctx context.Context, j *job, old *schema.Table) ([]step, error) {
	shown, err := j.definitionOf(ctx, r.Table)
	if err != nil {
		return nil, err
	}
	keys, rename := shown.foreignKeys(r.Table, r.Copy), quoteTable(r.Copy)+" TO "+quoteTable(r.Table)
	if len(keys)+len(old.Children) == 0 {
		// A big table takes long to drop, which can wait.
		aside := schema.Name{Database: j.scratch(retired).Database, Table: r.Table.Table}
		return []step{own(j.all(), fmt.Sprintf("RENAME TABLE %s TO %s, %s", quoteTable(r.Table), quoteTable(aside),
			rename)).while(r.Copy)}, nil
	}
	var tie step
	if len(keys) > 0 {
		tie = own(j.all(), alterSQL(r.Copy, keys))
		err = j.untilChanged(ctx, r.Copy, &tie)
	}
	return []step{
		tie, dropTablesStep(j.all(), r.Table).while(r.Copy), own(j.all(), "RENAME TABLE "+rename).while(r.Copy),
	}, err
}

// requireUnused backs off from someone who has the table open on a node directly, such as a backup.
func (j *job) requireUnused(ctx context.Context, name schema.Name) error {
	timed, cancel := context.WithTimeoutCause(ctx, unusedLimit, mdl.ErrPauseTimeout)
	defer cancel()
	err := j.exec(timed, j.all(), "LOCK TABLES "+quoteTable(name)+" WRITE")
	if err != nil && timed.Err() != nil {
		err = context.Cause(timed)
	}
	return cmp.Or(j.exec(context.WithoutCancel(ctx), j.all(), "UNLOCK TABLES"), err)
}

func (r *reshaping) tidy(ctx context.Context, m *mover) error {
	steps := r.Sweep
	if m.stored.Phase == undoing {
		steps = m.plan.Undo
	}
	if err := m.takeNodes(ctx, m.all()); err != nil {
		return err
	}
	if err := m.take(ctx, steps); err != nil {
		return err
	}
	return m.asChange(ctx, func(j *job) error { return j.end(ctx, j.outcome(), nil) })
}

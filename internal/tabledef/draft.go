package tabledef

import (
	"context"
	"maps"
	"slices"

	"github.com/shoal-sql/shoal/internal/jobs"
	"github.com/shoal-sql/shoal/internal/programs"
	"github.com/shoal-sql/shoal/internal/schema"
)

// Draft is the catalog as a job will leave it. It adds the edits that lead there to the job's plan.
type Draft struct {
	job    *jobs.Job
	future *schema.Snapshot
	// unchecked says that the future has a new view, or table on several nodes, that a stored program might name.
	unchecked bool
}

// NewDraft returns a draft without changes.
func NewDraft(j *jobs.Job) *Draft {
	future := *j.Snapshot
	future.Tables = maps.Clone(future.Tables)
	return &Draft{job: j, future: &future}
}

// Record says what a name will stand for once the job is done: a table or view, or nothing if table is nil.
func (d *Draft) Record(name schema.Name, table *schema.Table) {
	d.job.Touch(name)
	d.job.Plan.Edits = append(d.job.Plan.Edits, d.job.Change.Record(name, table)...)
	d.Assume(name, table)
}

// Assume is like [Draft.Record] for [Draft.CheckPrograms] alone. It leaves the job's plan as it is.
func (d *Draft) Assume(name schema.Name, table *schema.Table) {
	if table == nil {
		delete(d.future.Tables, d.future.Fold(name))
		return
	}
	d.future.Assume(name, table)
	d.unchecked = d.unchecked || table.Placement != schema.Single || table.View != "" ||
		len(table.Parents) > 0 && d.future.IsTiedToOtherNodes(d.future.Table(name))
}

// CheckPrograms returns a [programs.Takeover] as its error if the home node could no longer run a trigger or an event.
func (d *Draft) CheckPrograms(ctx context.Context) error {
	if !d.unchecked {
		return nil
	}
	d.unchecked = false
	return programs.CheckChange(ctx, d.job.Nodes, d.future)
}

// Commit is [Draft.CheckPrograms] and then [jobs.Job.Commit].
func (d *Draft) Commit(ctx context.Context, decision *jobs.Step, steps ...jobs.Step) error {
	if err := d.CheckPrograms(ctx); err != nil {
		return err
	}
	return d.job.Commit(ctx, decision, steps...)
}

// SetCounter says which id a recorded table generates next. With 0, the catalog forgets the name's counter.
func (d *Draft) SetCounter(name schema.Name, next uint64) {
	if table := d.future.Table(name); table == nil || !HasCounter(table) {
		next = 0
	}
	d.job.Plan.Counters = append(d.job.Plan.Counters, jobs.Counter{Name: name, Next: next})
}

// Alteration is a table before and after an ALTER TABLE.
type Alteration struct {
	Old, New *schema.Table
	// To is the table's name afterwards. The name in New means nothing.
	To schema.Name
	// Counter is the statement's AUTO_INCREMENT option, or 0.
	Counter uint64
}

// Renames reports whether the table gets another name.
func (a Alteration) Renames(snapshot *schema.Snapshot) bool {
	return snapshot.Fold(a.To) != snapshot.Fold(a.Old.Name)
}

// NextID returns the id that the altered table generates next.
func (a Alteration) NextID(ctx context.Context, j *jobs.Job) (uint64, error) {
	if a.Counter > 0 {
		return a.Counter, nil
	}
	return NextID(ctx, j, a.Old)
}

// RecordAlteration records an altered table and its counter.
func (d *Draft) RecordAlteration(ctx context.Context, a Alteration) error {
	renames := a.Renames(d.job.Snapshot)
	if renames {
		d.Record(a.Old.Name, nil)
		d.SetCounter(a.Old.Name, 0)
	}
	d.Record(a.To, a.New)
	had, has := HasCounter(a.Old), HasCounter(a.New)
	keepsCounter := had && has && !renames && a.Counter == 0
	if keepsCounter || !had && !has {
		return nil
	}
	next, err := a.NextID(ctx, d.job)
	d.SetCounter(a.To, next)
	return err
}

// IDColumn returns the ordinal of a table's AUTO_INCREMENT column, or -1.
func IDColumn(table *schema.Table) int {
	return slices.IndexFunc(table.Columns, func(column schema.Column) bool { return column.AutoIncrement })
}

// HasCounter reports whether the catalog, rather than a node, generates a table's ids.
func HasCounter(table *schema.Table) bool {
	return table.Placement != schema.Single && IDColumn(table) >= 0
}

// NextID returns the id that a table would generate next, or 0 if it has no AUTO_INCREMENT column.
func NextID(ctx context.Context, j *jobs.Job, table *schema.Table) (uint64, error) {
	if IDColumn(table) < 0 {
		return 0, nil
	}
	if HasCounter(table) {
		return j.Services.Sequences.For(table.Name).Peek(ctx, table)
	}
	shown, err := Read(ctx, j, table.Name)
	if err != nil {
		return 0, err
	}
	return max(shown.Counter, 1), nil
}

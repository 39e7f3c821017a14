package rebuild

import (
	"context"
	"fmt"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/jobs"
	"github.com/shoal-sql/shoal/internal/programs"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/tabledef"
	"github.com/shoal-sql/shoal/shards"
)

// Swap puts the scratch table in the old table's place on every node, and commits the job. It does all that it can
// before it calls stopClients. When that returns, the scratch table must be complete, and the old table locked and
// closed.
//
// Each step is due on a node while the scratch table exists there, so an interrupted swap is finished by whichever
// proxy resumes the job. The table stays closed until then, so no client sees both versions.
func (r *Rebuild) Swap(ctx context.Context, stopClients func() error) error {
	j := r.Job
	plan, err := r.planSwap(ctx)
	if err != nil {
		return err
	}
	// A program may have been created since the rebuild was prepared.
	if err := r.checkPrograms(ctx); err != nil {
		return err
	}
	if err := j.Nodes.Exec(ctx, j.Nodes.All(), "ANALYZE TABLE "+jobs.Quote(r.Scratch)); err != nil {
		return err
	}
	if err := stopClients(); err != nil {
		return err
	}
	if err := j.Change.OutdateSnapshots(ctx, r.Old.Name, r.To); err != nil {
		return err
	}
	if err := r.passCounter(ctx); err != nil {
		return err
	}
	if err := tabledef.NewDraft(j).RecordAlteration(ctx, r.Alteration); err != nil {
		return err
	}
	if r.HasDirectWriters() {
		decision := r.splitDecision(plan)
		r.createTriggersFirst(plan)
		return j.CommitOrFallBack(ctx, decision, plan.steps()...)
	}
	if err := j.Commit(ctx, nil, plan.steps()...); err != nil || !r.Refills {
		return err
	}
	return j.Change.OutdateSnapshots(ctx, r.Old.Name, r.To) // the rows have only now arrived
}

// swapPlan has the steps of a swap, in their order.
type swapPlan struct {
	dropTriggers, completeScratch, renameColumns []jobs.Step
	// replace puts the copy in the old table's place. Its first step takes the old table away.
	replace        []jobs.Step
	createTriggers []jobs.Step
}

func (p *swapPlan) steps() []jobs.Step {
	return slices.Concat(p.dropTriggers, p.completeScratch, p.renameColumns, p.replace, p.createTriggers)
}

func (r *Rebuild) planSwap(ctx context.Context) (p *swapPlan, err error) {
	p = new(swapPlan)
	if p.dropTriggers, p.createTriggers, err = r.triggerSteps(ctx); err != nil {
		return nil, err
	}
	if r.Refills {
		p.replace, err = r.refillSteps(ctx)
		return p, err
	}
	all := r.Job.Nodes.All()
	if len(r.ForeignKeys) > 0 {
		addKeys := jobs.OwnStep(all, tabledef.AlterSQL(r.Scratch, r.ForeignKeys...))
		if err := r.Job.Nodes.UntilChanged(ctx, r.Scratch, &addKeys); err != nil {
			return nil, err
		}
		p.completeScratch = append(p.completeScratch, addKeys)
	}
	if r.Tracking != nil && r.Tracking.CopyColumns != nil {
		drop := jobs.OwnStep(all, r.Tracking.DropSQL(r.Scratch)).While(r.Scratch)
		drop.Tolerates = []uint16{mysql.ER_CANT_DROP_FIELD_OR_KEY}
		p.completeScratch = append(p.completeScratch, drop)
	}
	if len(r.Renamings) > 0 {
		rename := jobs.OwnStep(all, tabledef.AlterSQL(r.Old.Name, r.Renamings...))
		if err := r.Job.Nodes.UntilChanged(ctx, r.Old.Name, &rename); err != nil {
			return nil, err
		}
		p.renameColumns = []jobs.Step{rename}
	}
	// A big table takes long to drop. But foreign keys would follow it if it were renamed, and the one statement that
	// renames both tables can be the decision only if no step must precede it.
	mustDrop := len(r.Old.Parents)+len(r.Old.Children) > 0 || r.HasDirectWriters() && len(p.steps()) > 0
	p.replace = r.swapSteps(r.Online && !mustDrop)
	return p, nil
}

// triggerSteps returns the steps that pass the old table's triggers to the new one. A table cannot change its database
// while it has any.
func (r *Rebuild) triggerSteps(ctx context.Context) (drop, create []jobs.Step, err error) {
	inventory, err := programs.Read(ctx, r.Job.Nodes, r.Job.Snapshot)
	if err != nil {
		return nil, nil, err
	}
	target, guardsAll := r.To, true
	if r.HasDirectWriters() {
		target, guardsAll = r.interimName(), false // a guard would keep a trigger from firing for direct writes
	}
	drop, create, err = inventory.TriggerSteps(ctx, r.Job, r.Old.Name, target, r.Scratch, guardsAll)
	for i := range drop {
		drop[i] = drop[i].While(r.Scratch)
	}
	return drop, create, err
}

// swapSteps returns the steps that remove the old table and rename the scratch table. With dropLater, the old table
// is only renamed into a scratch database.
func (r *Rebuild) swapSteps(dropLater bool) []jobs.Step {
	all, name := r.Job.Nodes.All(), r.Old.Name
	renamings := r.renamingsIntoPlace(r.Scratch)
	var steps []jobs.Step
	if dropLater {
		aside := schema.Name{Database: tabledef.ScratchDatabase(r.Job, retired), Table: name.Table}
		renamings = jobs.Quote(name) + " TO " + jobs.Quote(aside) + ", " + renamings
	} else {
		steps = append(steps, jobs.DropTables(all, name).While(r.Scratch))
	}
	return append(steps, jobs.OwnStep(all, "RENAME TABLE "+renamings).While(r.Scratch))
}

// renamingsIntoPlace returns the list for a RENAME TABLE that gives the copy its final name.
func (r *Rebuild) renamingsIntoPlace(from schema.Name) string {
	renamings := jobs.Quote(from) + " TO " + jobs.Quote(r.Old.Name)
	if r.Renames(r.Job.Snapshot) {
		// The children's foreign keys attach to the table under its old name, and then follow it.
		renamings += ", " + jobs.Quote(r.Old.Name) + " TO " + jobs.Quote(r.To)
	}
	return renamings
}

// passCounter makes a table that becomes single go on with its ids, which its node generates from now on.
func (r *Rebuild) passCounter(ctx context.Context) error {
	step, err := r.counterStep(ctx, r.Scratch)
	if err != nil || step.Nodes == nil || r.Refills {
		return err
	}
	_, err = r.Job.Nodes.Send(ctx, step)
	return err
}

// counterStep returns the step that gives a table the next id. It has no nodes if no node generates the new table's.
func (r *Rebuild) counterStep(ctx context.Context, table schema.Name) (jobs.Step, error) {
	if r.New.Placement != schema.Single || tabledef.IDColumn(r.New) < 0 {
		return jobs.Step{}, nil
	}
	next, err := r.NextID(ctx, r.Job)
	option := fmt.Sprint("AUTO_INCREMENT = ", max(next, 1))
	return jobs.OwnStep(jobs.Only(shards.SingleTables), tabledef.AlterSQL(table, option)), err
}

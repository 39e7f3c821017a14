package rebuild

import (
	"fmt"
	"slices"

	"github.com/shoal-sql/shoal/internal/jobs"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/tabledef"
	"github.com/shoal-sql/shoal/shards"
)

// HasDirectWriters reports whether the table may be written on the home node, past Shoal, while its copy is filled.
// Only a lock on the job's connection keeps those writers from the swap. So if the swap is interrupted while the old
// table is still there, the copy may lack rows.
func (r *Rebuild) HasDirectWriters() bool {
	return r.Online && r.Old.Placement == schema.Single && r.New.Placement == schema.Single
}

// splitDecision takes out of a plan what the home node runs up to the removal of the old table.
func (r *Rebuild) splitDecision(p *swapPlan) (d jobs.Decision) {
	takeHomePart := func(step *jobs.Step) jobs.Step {
		part := *step
		part.Nodes, step.Nodes = jobs.Only(shards.SingleTables), r.Job.Nodes.Others()
		return part
	}
	if p.renameColumns != nil {
		rename := takeHomePart(&p.renameColumns[0])
		revert := rename
		revert.SQL, revert.Reverts = []byte(tabledef.AlterSQL(r.Old.Name, r.Reversals...)), true
		d.Lead, d.Revert = []jobs.Step{rename}, []jobs.Step{revert}
	}
	d.Step = takeHomePart(&p.replace[0])
	if isDrop := len(p.replace) > 1; isDrop {
		d.Step, p.dropTriggers = d.Step.While(r.Old.Name), nil // the triggers go with their table
	}
	// No direct write can be lost from here on, and the lock would keep the copy from getting its foreign keys.
	p.completeScratch = slices.Insert(p.completeScratch, 0, jobs.OwnStep(r.Job.Nodes.All(), "UNLOCK TABLES"))
	return d
}

// interimName is what the copy is called on the home node while it gets its triggers. Those cannot change their
// database, so the scratch table cannot have them.
func (r *Rebuild) interimName() schema.Name {
	return schema.Name{Database: r.Old.Database, Table: fmt.Sprint("#shoal_swap_", r.Job.ID())}
}

// createTriggersFirst makes the home node give the copy its name only once it has its triggers, so that no direct write
// can miss them.
func (r *Rebuild) createTriggersFirst(p *swapPlan) {
	if p.createTriggers == nil {
		return
	}
	home, interim := jobs.Only(shards.SingleTables), r.interimName()
	p.replace[len(p.replace)-1].Nodes = r.Job.Nodes.Others()
	p.replace = append(p.replace,
		jobs.OwnStep(home, "RENAME TABLE "+jobs.Quote(r.Scratch)+" TO "+jobs.Quote(interim)).While(r.Scratch))
	p.createTriggers = append(p.createTriggers, jobs.OwnStep(home, "RENAME TABLE "+r.renamingsIntoPlace(interim)))
	for i, step := range p.createTriggers {
		p.createTriggers[i] = step.While(interim)
	}
}

package rebuild

import (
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
	return d
}

package rebuild

import (
	"context"

	"github.com/shoal-sql/shoal/internal/jobs"
	"github.com/shoal-sql/shoal/internal/rowcopy"
	"github.com/shoal-sql/shoal/shards/sysvars"
)

// refillSteps returns the steps that give the old table the new definition and the scratch table's rows. No row can
// fail them, since the table is altered while it is empty, and the scratch table has accepted each row. They start
// again with an empty table for as long as the scratch table exists.
func (r *Rebuild) refillSteps(ctx context.Context) ([]jobs.Step, error) {
	j, all, name := r.Job, r.Job.Nodes.All(), r.Old.Name
	steps := []jobs.Step{jobs.OwnStep(all, "TRUNCATE TABLE "+jobs.Quote(name)).While(r.Scratch)}
	if r.AlterOld != "" {
		alter := jobs.ClientStep(all, r.AlterOld)
		if err := j.Nodes.UntilChanged(ctx, name, &alter); err != nil {
			return nil, err
		}
		steps = append(steps, alter)
	}
	fill := jobs.OwnStep(all, copySQL(r.New, r.Scratch, name)).While(r.Scratch)
	fill.Variables, fill.Copies = r.computingVariables(), true
	counter, err := r.counterStep(ctx, name)
	steps = append(steps, fill, counter.While(r.Scratch), jobs.DropTables(all, r.Scratch))
	if r.Renames(j.Snapshot) {
		steps = append(steps, jobs.OwnStep(all, "RENAME TABLE "+jobs.Quote(name)+" TO "+jobs.Quote(r.To)).While(name))
	}
	return steps, err
}

// computingVariables returns the variables under which the new table's expressions have the scratch table's values.
func (r *Rebuild) computingVariables() map[string]string {
	computing, variables := rowcopy.ComputingAs(r.Job.Nodes.ClientSettings), map[string]string{}
	for _, v := range sysvars.Table {
		if value := computing.Variable(v.Name); value != jobs.OwnSettings.Variable(v.Name) {
			variables[v.Name] = value
		}
	}
	if !r.New.UsesTimeZone {
		delete(variables, "time_zone")
	}
	return variables
}

package rbo

import "github.com/shoal-sql/shoal/internal/rel"

// projectAboveJoin takes a projection from between two inner joins, so that the search can reorder
// the tables of both.
var projectAboveJoin = on("ProjectAboveJoin", func(_ *Planner, j *rel.Join) rel.Node {
	for side, input := range j.Inputs() {
		project, ok := input.(*rel.Project)
		if !ok || j.Kind != rel.Inner || !coversInnerJoin(project) {
			continue
		}
		facts := rel.FactsOf(project.Exprs()...)
		if facts.Volatile() || facts.HasSubquery || !canInline(project, j.On...) {
			continue
		}
		inputs := j.Inputs()
		inputs[side] = project.Input
		return rel.NewProject(j.With(inputs, inline(project, j.On)), project.Defs...)
	}
	return nil
})

func coversInnerJoin(project *rel.Project) bool {
	if below, ok := project.Input.(*rel.Project); ok {
		return coversInnerJoin(below)
	}
	j, ok := project.Input.(*rel.Join)
	return ok && j.Kind == rel.Inner
}

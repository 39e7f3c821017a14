package rbo

import "github.com/shoal-sql/shoal/internal/rel"

// limitBelowProject computes columns only for the rows that are kept.
var limitBelowProject = on("LimitBelowProject", func(_ *Planner, l *rel.Limit) rel.Node {
	project, ok := l.Input.(*rel.Project)
	if !ok || l.Reads().Overlaps(project.Defined()) || rel.FactsOf(project.Exprs()...).Volatile() {
		return nil
	}
	return rel.NewProject(rel.WithInputs(l, project.Input), project.Defs...)
})

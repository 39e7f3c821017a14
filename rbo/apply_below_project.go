package rbo

import "github.com/shoal-sql/shoal/internal/rel"

// applyBelowProject pulls a projection out of the right input of an Apply, so that other rules can match what is below
// it. It skips a left Apply, where the projection would be computed on the NULLs that pad an unmatched row.
var applyBelowProject = on("ApplyBelowProject", func(_ *Planner, a *rel.Apply) rel.Node {
	project, ok := a.Right.(*rel.Project)
	if !ok || a.Kind == rel.Left || project.Props().Volatile() || !canInline(project, a.On...) {
		return nil
	}
	below := rel.NewApply(a.Kind, a.Left, project.Input, inline(project, a.On)...)
	if a.Kind == rel.Inner {
		return rel.NewProject(below, project.Defs...)
	}
	return below
})

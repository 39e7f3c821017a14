package rbo

import (
	"github.com/shoal-sql/shoal/internal/rel"
)

// applyBelowProject takes a projection off the right side, uncovering what is under it. A left Apply
// keeps it, since the padding of an unmatched row must not be computed on.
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

package rbo

import "github.com/shoal-sql/shoal/internal/rel"

// rewriteShared rewrites the source query of a spool once, and reuses the result for the other spools that read it.
var rewriteShared = on("RewriteShared", func(p *Planner, s *rel.Spool) rel.Node {
	if p.shared == nil {
		p.shared = map[*rel.Query]*rel.Query{}
	}
	if p.shared[s.Source] == nil {
		own := Planner{Builder: p.Builder, Trace: p.Trace, Skip: p.Skip, shared: p.shared}
		rewritten, _ := own.Run(p.program, *s.Source) // the builder keeps the error
		p.shared[s.Source] = &rewritten
		p.shared[&rewritten] = &rewritten // so that it is not rewritten again
	}
	if p.shared[s.Source] == s.Source {
		return nil
	}
	return rel.NewSpool(p.shared[s.Source], s.Cols)
})

package explain

import (
	"fmt"
	"time"

	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/session/write"
)

// write shows a write's method and nodes, its operators, and the queries that give it rows. EXPLAIN ANALYZE runs the
// write and undoes it.
func (x *explanation) write() error {
	var memo []string
	report, start := write.Report{Runs: x.mode == "ANALYZE"}, time.Now()
	if x.mode == "OPTIMIZER" {
		report.Rules, report.Memo = x.noteRule, func(lines []string) { memo = lines }
	}
	if err := x.Write.Explain(x.c, &report); err != nil {
		return err
	}
	x.sent(report.Method, report.Nodes)
	x.lines = append(x.lines, rel.Indent(report.Trace.Lines(report.Operators))...)
	if len(report.Queries) == 0 {
		x.requests = []request{{nodes: report.Nodes}}
	}
	for _, q := range report.Queries {
		x.lines = append(x.lines, "  Source")
		x.lines = append(x.lines, rel.Indent(rel.Indent(x.physical(q.Plan, q.Physical, q.Execution)))...)
		x.logical(q.Plan)
		x.section("Memo", memo)
	}
	if report.Runs {
		x.lines = append(x.lines, fmt.Sprintf("Undone: %d affected rows, %d trips beside those of queries",
			report.Affected, report.Trace.Trips), total(time.Since(start)))
	}
	return nil
}

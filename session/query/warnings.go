package query

import (
	"maps"
	"slices"

	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/session/planner"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse"
)

// deprecations are the codes of warnings about how a statement is spelled. When a fragment raises one, it is about SQL
// that Shoal wrote, so the client does not get it.
var deprecations = []uint16{1287, 1681, 3719, 3720, 3778}

// mergeWarnings takes the nodes' warnings for a query that the engine has run, except the notices that the statement
// has already. One that does not depend on a row comes from every node, and is kept only as often as one MySQL raises
// it.
func mergeWarnings(c *stmt.Context, p *planner.Plan, notices []sqlerr.Warning) {
	warnings, raised := c.Conns.TakeCountedWarnings()
	unlisted := raised - len(warnings)
	warnings = slices.DeleteFunc(warnings, func(w sqlerr.Warning) bool {
		return slices.Contains(deprecations, w.Code) || slices.Contains(notices, w)
	})
	allowed := tally(warnings)
	if len(allowed) < len(warnings) {
		maps.Copy(allowed, tally(warningsWithoutRows(c, p)))
	}
	for _, w := range warnings {
		allowed[w]--
		if allowed[w] >= 0 {
			c.Warn(w)
		}
	}
	c.Diagnostics.AddAll(nil, unlisted)
}

func tally(warnings []sqlerr.Warning) map[sqlerr.Warning]int {
	counts := map[sqlerr.Warning]int{}
	for _, w := range warnings {
		counts[w]++
	}
	return counts
}

// warningsWithoutRows returns what the validator warns of when it only plans a query. Planning may run subqueries, so
// it is not asked about a query whose running could be noticed.
func warningsWithoutRows(c *stmt.Context, p *planner.Plan) []sqlerr.Warning {
	if p.Logical.Plan.Props().Volatile() || c.Text.Is(0, "DO") || p.Traits.Writes || rel.Locks(p.Logical.Plan) {
		return nil
	}
	_, err := c.Fetch(shards.Validator, "EXPLAIN "+string(sqlparse.WithoutInto(c.Text)))
	warnings := c.Conns.TakeWarnings()
	if err != nil {
		return nil
	}
	return warnings
}

package session

import (
	"context"
	"slices"
	"strconv"

	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// deprecations are the codes of warnings about how a statement is spelled. A node that raises one for
// a fragment means Shoal's spelling, not the client's.
var deprecations = []uint16{1287, 1681, 3719, 3720, 3778}

// notices returns the warnings of the statement that the home node has just described.
func (s *Session) notices(ctx context.Context) ([]sqlerr.Warning, error) {
	result, err := s.conns.Fetch(ctx, shards.Validator, "SHOW WARNINGS")
	if err != nil {
		return nil, err
	}
	warnings := make([]sqlerr.Warning, len(result.Rows))
	for i, row := range result.Rows {
		code, _ := strconv.ParseUint(string(row[1]), 10, 16)
		warnings[i] = sqlerr.Warning{Level: string(row[0]), Code: uint16(code), Message: string(row[2])}
	}
	return warnings, nil
}

// passOnNotices makes the notices the statement's own warnings, and reports whether there are any.
func (s *Session) passOnNotices(ctx context.Context) (bool, error) {
	notices, err := s.notices(ctx)
	for _, w := range notices {
		s.warn(w)
	}
	return len(notices) > 0, err
}

// settleWarnings takes the nodes' warnings for a query that the engine has run. One that does not
// depend on a row comes from every node, and is kept only as often as one MySQL raises it.
func (s *Session) settleWarnings(ctx context.Context, p *plan, text *lex.Text, notices []sqlerr.Warning) {
	warnings, raised := s.conns.TakeCountedWarnings()
	unlisted := raised - len(warnings)
	warnings = slices.DeleteFunc(warnings, func(w sqlerr.Warning) bool {
		return slices.Contains(deprecations, w.Code) || slices.Contains(notices, w)
	})
	counts := tally(warnings)
	if len(counts) < len(warnings) {
		for w, n := range tally(s.warningsWithoutRows(ctx, p, text)) {
			counts[w] = n
		}
	}
	for _, w := range warnings {
		counts[w]--
		if counts[w] >= 0 {
			s.warn(w)
		}
	}
	s.diagnostics.counts.all += uint64(max(unlisted, 0))
}

func tally(warnings []sqlerr.Warning) map[sqlerr.Warning]int {
	counts := map[sqlerr.Warning]int{}
	for _, w := range warnings {
		counts[w]++
	}
	return counts
}

// warningsWithoutRows returns what the home node warns of when it only plans a query. Planning may
// run subqueries, so it is not asked about one whose running could be noticed.
func (s *Session) warningsWithoutRows(ctx context.Context, p *plan, text *lex.Text) []sqlerr.Warning {
	if p.logical.Plan.Props().Volatile() || text.Is(0, "DO") || p.traits.Writes || rel.Locks(p.logical.Plan) {
		return nil
	}
	defer s.conns.Use(s.state.engine)
	s.conns.Use(s.state.relay)
	_, err := s.conns.Fetch(ctx, shards.Validator, "EXPLAIN "+string(sqlparse.WithoutInto(text)))
	warnings := s.conns.TakeWarnings()
	if err == nil {
		return warnings
	}
	return nil
}

package rbo_test

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/internal/plantest"
	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/rbo"
)

// TestRules wants a file for each rule of the program, with a case that fires it and one that must not.
func TestRules(t *testing.T) {
	var rules []string
	for _, phase := range rbo.Standard {
		for _, rule := range phase.Rules {
			rules = append(rules, rule.Name)
		}
	}
	slices.Sort(rules)
	rules = slices.Compact(rules)
	files, err := filepath.Glob("testdata/rules/*.txt")
	require.NoError(t, err)
	assert.Len(t, files, len(rules), "one file for each rule")
	for _, rule := range rules {
		file := strings.ToLower(regexp.MustCompile(`(.)([A-Z])`).ReplaceAllString(rule, "${1}_$2"))
		t.Run(rule, func(t *testing.T) {
			var fires, declines []string
			plantest.Golden(t, "testdata/rules/"+file+".txt", func(t *testing.T, c plantest.Case) []string {
				fires, declines = append(fires, c.Args["fires"]...), append(declines, c.Args["declines"]...)
				return rewrite(t, c)
			})
			assert.Contains(t, fires, rule)
			assert.Contains(t, declines, rule)
		})
	}
}

func rewrite(t *testing.T, c plantest.Case) []string {
	query, builder := plantest.Bind(t, plantest.Shop(), c.SQL)
	bound, fired := rel.Tree(query.Plan), map[string]bool{}
	planner := rbo.Planner{Builder: builder, Trace: func(f rbo.Firing) { fired[f.Rule] = true }}
	rewritten, err := planner.Run(rbo.Standard, query)
	require.NoError(t, err)
	for _, rule := range c.Args["fires"] {
		assert.True(t, fired[rule], "%s should fire on %s", rule, c.SQL)
	}
	for _, rule := range c.Args["declines"] {
		assert.False(t, fired[rule], "%s must not fire on %s", rule, c.SQL)
	}
	assert.Equal(t, bound, rel.Tree(query.Plan), "the input plan is not modified")
	assert.True(t, query.Needs().SubsetOf(rewritten.Plan.Props().Cols), "the result's columns are produced")
	assert.True(t, rewritten.Plan.Props().Outer.Empty(), "every column that is read is produced")
	return rel.Tree(rewritten.Plan)
}

// TestBatch rewrites the first subquery in each case's select list, as it was bound.
func TestBatch(t *testing.T) {
	plantest.Golden(t, "testdata/batch.txt", func(t *testing.T, c plantest.Case) []string {
		query, builder := plantest.Bind(t, plantest.Shop(), c.SQL)
		s := rel.Subqueries(query.Plan.Exprs()...)[0]
		batch, err := (&rbo.Planner{Builder: builder}).Batch(rel.Query{Plan: s.Plan, Cols: s.Cols},
			s.Kind == rel.Exists)
		require.NoError(t, err)
		require.Equal(t, c.Args["declines"] != nil, batch == nil, c.SQL)
		if batch == nil {
			return []string{"row by row"}
		}
		assert.True(t, batch.Plan.Props().Outer.Empty(), "no correlation is left")
		assert.True(t, rel.SetOf(s.Cols...).With(batch.Ordinal).SubsetOf(batch.Plan.Props().Cols))
		return rel.Tree(batch.Plan)
	})
}

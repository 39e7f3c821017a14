package rbo

import "slices"

var pushDown = Phase{"push down", TopDown, []Rule{
	mergeFilters, factorDisjunction, simplifyOuterJoin,
	filterIntoJoin, joinConditionsIntoInputs, filterBelowProject, filterBelowAggregate, filterBelowSort,
	filterIntoUnion, projectAboveJoin,
}}

var decorrelate = Phase{"decorrelate", BottomUp, []Rule{
	applyToJoin, applyBelowProject, applyTakesFilter, applyOverScalarAggregate,
}}

// Standard is the program that every statement goes through.
var Standard = slices.Concat(Program{
	{"fold", BottomUp, []Rule{foldConstants, rewriteShared}},
	pushDown,
	{"prune columns", RootOnce, []Rule{pruneColumns}},
	{"subqueries", BottomUp, []Rule{subqueryToSemiApply, scalarSubqueryToApply}},
	decorrelate,
}, finish)

// finish prepares a decorrelated plan for the cost-based search.
var finish = Program{
	pushDown,
	{"infer", TopDown, []Rule{inferThroughEquality, inferFromDisjunction}},
	pushDown,
	{"group keys", TopDown, []Rule{dropDependentKeys}},
	{"limits", TopDown, []Rule{limitBelowProject, limitIntoInputs}},
	{"prune columns", RootOnce, []Rule{pruneColumns}},
	{"separate", TopDown, []Rule{separateFilter, separateProject}},
	{"prune shards", BottomUp, []Rule{pruneShards, routeByGlobalIndex}},
}

package cbo

import (
	"math"
)

// Costs in microseconds, for nodes on a local network.
const (
	roundTrip = 120 // one statement to one node
	pullRow   = 1.0 // a node sends a row and Shoal reads it
	pullField = 0.15
	sendKey   = 1 // a lookup key is written, parsed and sorted

	nodeScanRow  = 0.25
	nodeSeek     = 1.5 // one descent of an index
	nodeIndexRow = 1.2 // a row fetched through a secondary index
	nodeExpr     = 0.05
	nodeHashRow  = 0.4 // a row put in or looked up in a hash table or temporary table
	nodeCompare  = 0.03

	shoalExpr    = 0.01
	shoalBuild   = 0.15
	shoalProbe   = 0.06
	shoalPair    = 0.03 // a pair of rows formed and tested
	shoalCompare = 0.02
	applyRow     = 20

	// lookupChunk is the number of rows whose keys a lookup join sends together.
	lookupChunk = 8192
	// lanes is the parallelism that a partial aggregate is expected to get.
	lanes = 2

	// maxCost keeps sums of costs finite, so that even an absurd plan is one.
	maxCost = 1e100
)

func sortCost(rows, perComparison float64) float64 { return rows * math.Log2(rows+1) * perComparison }

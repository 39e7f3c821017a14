package cbo

import (
	"math"
)

// Costs in microseconds of CPU time. BenchmarkCosts in integration/sql measures them.
const (
	roundTrip = 120            // one statement to one node
	pullRow   = network * 0.12 // a node sends a row and Shoal reads it
	pullField = network * 0.12
	sendKey   = 0.4 // a lookup key is written and parsed
	shipField = 0.5 // a field of a shipped row is written, and parsed by one node
	// network weighs a pull, which is measured on loopback and has one proxy do work for all nodes.
	network = 2.5

	nodeScanRow   = 0.23
	nodeSeek      = 1.5  // one descent of an index
	nodeListedKey = 4.5  // a lookup key becomes a range of an index, which is then found
	nodeIndexRow  = 2.4  // a row fetched through a secondary index
	nodeKeyTest   = 0.04 // a row tested against a list of keys or a hash table
	nodeExpr      = 0.05
	nodeHashRow   = 0.5 // a row put in a hash table or temporary table
	nodeCompare   = 0.013

	shoalBuild   = 0.3
	shoalProbe   = 0.15
	shoalExpr    = 0.01
	shoalPair    = 0.02 // a pair of rows formed and tested
	shoalCompare = 0.02
	applyRow     = 10 // an outer row of a subquery that finds its rows by key
)

const (
	// lookupChunk is the number of rows whose keys a lookup join sends together.
	lookupChunk = 8192
	// firstChunk is the number that it starts with.
	firstChunk = 1024
	// lanes is the parallelism that a partial aggregate is expected to get.
	lanes = 2

	// maxCost keeps sums of costs finite, so that even an absurd plan is one.
	maxCost = 1e100
)

func sortCost(rows, perComparison float64) float64 { return rows * math.Log2(rows+1) * perComparison }

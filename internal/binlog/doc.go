// Package binlog merges the nodes' binary logs into the log that one MySQL would have written, and serves it over the
// replication protocol. It stores nothing: a position is the union of the nodes' GTID sets, so any proxy can go on
// from any position.
//
// A stream has these stages:
//
//	source, one for each node → decoder → merger → assembler → writer
//
// A source reads a node's log. Its decoder turns the events into transactions, without the rows of Shoal's own tables.
// The merger puts the transactions of all nodes in one order, and brings together the branches of each. The assembler
// orders the rows of those branches by the marks of package segment, and the writer gives them the form of a log.
//
// Invariant: a transaction goes out after all that precedes its prepare on each of its nodes, and before all that
// follows its commit there. Every GTID of every node goes out exactly once, most as empty transactions.
package binlog

package schema

// The nodes that store or read the rows of unsharded tables. Both roles are served by the home node. The roles that are
// not about rows are in package shards.
const (
	// SingleOwner is the node that holds the rows of single tables.
	SingleOwner = 0
	// BroadcastReader is the node that reads a broadcast table when no other table picks a node. Locking reads go
	// there, and writes go there first, so that conflicting statements lock the same copy of a row.
	BroadcastReader = 0
)

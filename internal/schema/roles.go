package schema

// The nodes on which the placements keep or read their rows. Both are the home node. Package shards has the roles that
// are not about rows.
const (
	// SingleOwner is the node that holds the rows of single tables.
	SingleOwner = 0
	// BroadcastReader is the node that reads a broadcast table when no other table decides. Locking reads and the
	// first copy of a write go there too, so that they all meet at one copy of a row.
	BroadcastReader = 0
)

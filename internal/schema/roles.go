package schema

// The home node has several roles. Code that needs one of them names it, and so does not assume that
// one node has them all.
const (
	// SingleOwner is the node that holds the rows of single tables.
	SingleOwner = Home
	// BroadcastReader is the node that reads a broadcast table when no other table decides. Locking
	// reads go there too, so that they all meet at one copy of a row.
	BroadcastReader = Home
	// Evaluator is the node that evaluates the expressions that Shoal cannot. It has the stored functions.
	Evaluator = Home
)

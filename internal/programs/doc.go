// Package programs knows the triggers, routines and events on the nodes, and decides which of them Shoal must run.
//
// Stored programs are kept by the home node. That node may run one itself if it has all the rows that the program uses,
// and if its pooled connection can be given all of the client's state that the program needs (summary.go). Any other
// program is interpreted. [Registry.Reach] makes that choice for the programs that a statement may start.
//
// A node starts triggers and events without being asked. So those that must be interpreted are stored with a guard
// around their bodies, and [Inventory.Unguarded] finds the ones that still lack it.
package programs

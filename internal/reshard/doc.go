// Package reshard moves rows between nodes while clients go on using them.
//
// A move is a job of package jobs. There are three kinds, which differ only in what they copy and in what their
// cut-over changes:
//
//   - [Repartition] copies one table into a scratch table with another placement or definition, and swaps the two.
//   - [Rebalance] and [DrainNode] copy buckets of all sharded tables to their new owners, and change the bucket map.
//   - [AddNode] copies the broadcast tables to a new server, and adds it to the list of nodes.
//
// # The phases of a move
//
// Preparing. Under the DDL lock, one of those functions checks the request, stores a plan and hands the job over. The
// client then waits in [Await]. From here on a mover runs the job, on whichever proxy holds the move's lease. It takes
// the DDL lock only briefly, to change the catalog, so other tables can be altered meanwhile.
//
// Copying. The mover starts to read the binary logs, copies the rows in key order, and compares the copies with the
// originals by checksum. All along it copies again each row whose key a log shows as changed. Package rowcopy does
// that work. A table whose changes cannot be read from a log is copied last, with its writers blocked.
//
// The cut-over ends the copying. The mover catches up, pauses the clients, copies the last changes, and makes the
// catalog point to the copies. A repartition pauses only the clients of its table and that table's relatives. If a
// transaction or a backlog would make the pause long, the mover lets the clients go on and tries again later.
// For most moves the switch is one transaction of the catalog. A repartition must rename tables on
// every node, so it passes through the phase [jobs.Finishing], in which any proxy can complete the renaming.
//
// Cleaning. After the cut-over the mover deletes the originals, and the job is done.
//
// Undoing. If the move is cancelled before its cut-over, or meets an error that would come again, the mover deletes
// the copies instead, and the job is undone. After any other error the job stays in its phase.
//
// # Invariant
//
// The catalog names one place for each row, and clients read only that: the original until the cut-over commits, and
// the copy afterwards. The other one is disposable, and each phase can start again from whatever an earlier attempt
// left of it. So a move stores no position. Every proxy regularly calls [Adopt] for each unfinished move, which runs
// the phase anew if the last mover has died or has stopped at an error.
package reshard

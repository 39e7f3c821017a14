// Package rowcopy copies rows between nodes while clients go on changing them.
//
// A [Transfer] says which rows of a table go where, and an [Applier] carries transfers out. [Applier.Watch] starts a
// binlog reader on each node, which collects the keys of changed rows: the dirty keys. [Applier.Copy] then copies the
// rows in key order, and [Applier.CatchUp] deletes the copies that have dirty keys and reads those rows again. No value
// is ever taken from a log, so the order in which changes are handled does not matter.
//
// Some changes do not give their keys, such as a logged statement or a cascade that cannot be traced. They make the
// whole transfer dirty, and [Applier.Compare] then finds the keys by checksum.
//
// Invariant: after Copy and Compare, each row that differs from its copy has a dirty key, is in a wholly dirty
// transfer, or has a change in a log that is yet to be read. So with the writers stopped, [Applier.FinalCatchUp] makes
// the copies exact. The copies are the only lasting state, so a new applier can go on where another has stopped.
//
// A transfer from [Convert] also gives the rows another definition, and verifies their foreign keys. Its copies cannot
// be compared with their originals, so a ledger stands in for them, which lasts only as long as the applier. If the
// rows have no key, a [Tracking] takes its place.
//
// [Applier.Fill] is the simple case, for rows that nobody is changing: it copies them once, and reads no log.
//
// The package neither changes the catalog nor stops clients. Package reshard does both around it.
package rowcopy

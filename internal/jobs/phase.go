package jobs

// Phase says what is to be done with a job that is found unfinished. The values are stored.
type Phase string

// The phases in which a job's owner holds the DDL lock. A job that is found in one of them was interrupted.
const (
	Preparing Phase = "preparing" // an interruption undoes the job
	Deciding  Phase = "deciding"  // the metadata store may or may not have run the decision
	Finishing Phase = "finishing" // an interruption finishes the job
)

// The phases of a move, which runs without the DDL lock.
const (
	Copying  Phase = "copying"  // before the cut-over
	Cleaning Phase = "cleaning" // after the cut-over: the originals are removed
	Undoing  Phase = "undoing"  // failed or cancelled: the copies are removed
)

// The last phases.
const (
	Done   Phase = "done"
	Undone Phase = "undone"
)

// IsMoving reports whether the phase is one of a move's.
func (p Phase) IsMoving() bool { return p == Copying || p == Cleaning || p == Undoing }

// IsCommitted reports whether a job in the phase can no longer be undone.
func (p Phase) IsCommitted() bool { return p == Finishing || p == Cleaning || p == Done }

package jobs

import (
	"time"

	"github.com/shoal-sql/shoal/internal/catalog"
	"github.com/shoal-sql/shoal/internal/rowcopy"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/shards"
)

// Plan is all that it takes to end a job. It is stored as JSON, so the keys of every type in it must never change.
type Plan struct {
	// Settings are the client's.
	Settings *shards.Settings
	// Version is the server version by which versioned comments are read.
	Version int `json:",omitempty"`
	// Touched lists what all proxies must load again.
	Touched []schema.Name
	// Reserved is set if the job is online. It has the tables that no other job may change meanwhile.
	Reserved []schema.Name `json:",omitempty"`
	// Undo takes back the preparations.
	Undo []Step
	// Decision is the statement for the metadata store whose success commits the job, if the job has one.
	Decision *Step
	// Fallback is set if that is a move's.
	Fallback *Fallback `json:",omitempty"`
	// Steps, Counters and Edits finish the job, in that order.
	Steps    []Step
	Counters []Counter
	Edits    []catalog.Edit
	// Logged is nil if the cluster's binary log shows no statement for the job.
	Logged *LoggedStatement `json:",omitempty"`
	// One of these is set if the job is a move.
	Repartition *RepartitionPlan `json:"Reshaping,omitempty"`
	Rebalance   *RebalancePlan   `json:"Rebalancing,omitempty"`
	AddNode     *AddNodePlan     `json:"Joining,omitempty"`
	// Advanced is the time of the last [Job.Advance].
	Advanced time.Time `json:",omitzero"`
}

// IsMove reports whether the job copies rows while they are in use.
func (p *Plan) IsMove() bool { return p.Repartition != nil || p.Rebalance != nil || p.AddNode != nil }

// Counter is the AUTO_INCREMENT value that a job leaves a table with. The catalog generates the ids of sharded and
// broadcast tables, and never goes below the greatest id that they hold.
type Counter struct {
	Name schema.Name
	// Next is 0 if the catalog is to forget the table's counter.
	Next uint64
}

// RepartitionPlan is a move of a table's rows into a scratch table that has another placement or definition.
type RepartitionPlan struct {
	Table   schema.Name
	Scratch schema.Name `json:"Copy"`
	// Digest is that of the table's definition when the scratch table was made.
	Digest string
	// Placement, Key and Partitions are the new placement.
	Placement  schema.Placement
	Key        []string
	Partitions int
	// Entries has the table of entries for each new global index.
	Entries []schema.Name
	// AddsUnique says that the rows may violate a new unique key.
	AddsUnique bool
	// Relatives has the table and those that foreign keys tie to it. No other job may change them meanwhile.
	Relatives []schema.Name `json:"Family"`
	// LockTimeout bounds the wait for the cut-over, unless it is 0.
	LockTimeout time.Duration `json:"Patience"`
	// Cleanup drops the old table and its entries after the cut-over.
	Cleanup []Step `json:"Sweep"`
	// Alteration is nil if the rows stay as they are, and the table keeps its name and its foreign keys.
	Alteration *AlterationPlan `json:",omitempty"`
}

// AlterationPlan is what a repartition changes besides a table's placement and indexes.
type AlterationPlan struct {
	// To is the table's name afterwards, and Counter the statement's AUTO_INCREMENT option or 0.
	To      schema.Name
	Counter uint64
	// Origins holds for each column of the scratch table its ordinal in the old table, or -1.
	Origins []int
	// ForeignKeys has the clauses that give the scratch table its foreign keys at the cut-over.
	ForeignKeys []string
	// Renamings has those that rename the old table's columns which its children refer to, and Reversals their inverse.
	Renamings, Reversals []string `json:",omitempty"`
	Conversion           rowcopy.Conversion
}

// RebalancePlan is a move of some buckets of all sharded tables, and perhaps then the removal of a node.
type RebalancePlan struct {
	Before, After [schema.Buckets]int
	// Drained is the index of the node that leaves, and DrainedID its id in the catalog. See [RebalancePlan.Drains].
	Drained, DrainedID int
	// Removed is that node, once it is no longer in the catalog.
	Removed *catalog.StoredNode `json:"Left,omitempty"`
}

// Drains reports whether a node leaves. The first node never can, so its index is stored for "none".
func (p *RebalancePlan) Drains() bool { return p.Drained != 0 }

// AddNodePlan is a move of the broadcast tables to a server, which becomes a node at the cut-over.
type AddNodePlan struct {
	Node catalog.StoredNode
	ID   int
}

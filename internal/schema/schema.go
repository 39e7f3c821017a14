// Package schema describes the cluster at one moment: its tables, where their rows live and what is
// known of their size. It also defines the bucket hash.
//
// A [Snapshot] and everything it points to is immutable, so planners read it without locks or I/O.
// Package catalog stores the facts and makes new snapshots.
package schema

import (
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
)

// Buckets is the number of buckets that shard keys hash to.
const Buckets = 1024

// Snapshot is one version of the catalog.
type Snapshot struct {
	// Version grows with every change, statistics included.
	Version uint64
	// SchemaVersion is the Version of the latest change to anything but statistics.
	SchemaVersion uint64
	// Nodes holds each node's host:port.
	Nodes []string
	// Owners maps each bucket to an index in Nodes.
	Owners [Buckets]int
	// Moving says that nodes may hold rows of buckets they do not own, which scans must skip.
	Moving bool
	// CopyReader is the node that plain queries read broadcast tables on when no other table picks one. It is
	// [BroadcastReader] except in the snapshot of a plan that was made while that node was down.
	CopyReader int
	// FoldsNames says that database and table names ignore case (lower_case_table_names). The keys
	// of Tables are then in lower case.
	FoldsNames bool
	// Tables holds every table and view outside the system schemas.
	Tables map[Name]*Table
}

// OwnsNothing reports whether a node has no bucket, as when it is new or being drained.
func (s *Snapshot) OwnsNothing(node int) bool { return !slices.Contains(s.Owners[:], node) }

// Name identifies a table or view.
type Name struct{ Database, Table string }

func (n Name) String() string { return n.Database + "." + n.Table }

// Table returns the table or view of that name, or nil.
func (s *Snapshot) Table(name Name) *Table { return s.Tables[s.Fold(name)] }

// Knows reports whether the snapshot has a table or view of that name that is not Closed.
func (s *Snapshot) Knows(name Name) bool {
	table := s.Table(name)
	return table != nil && !table.Closed
}

// Fold returns the name in the form of a key of Tables.
func (s *Snapshot) Fold(name Name) Name {
	if s.FoldsNames {
		return Name{strings.ToLower(name.Database), strings.ToLower(name.Table)}
	}
	return name
}

// CatalogDatabase is the database in which Shoal keeps its own tables.
const CatalogDatabase = "shoal"

// ScratchPrefix begins the names of the databases that a job keeps its copies of tables in.
const ScratchPrefix = "shoal_job_"

// IsSystem reports whether a database belongs to MySQL or to Shoal rather than to a user.
func (s *Snapshot) IsSystem(database string) bool { return s.Fold(Name{Database: database}).IsSystem() }

// IsSystem is [Snapshot.IsSystem] for a folded name.
func (n Name) IsSystem() bool {
	switch n.Database {
	case CatalogDatabase, "mysql", "sys", "performance_schema":
		return true
	}
	return strings.EqualFold(n.Database, "information_schema") || strings.HasPrefix(n.Database, ScratchPrefix)
}

// CheckWritable refuses a change to a database that is not a user's.
func (s *Snapshot) CheckWritable(database string) error {
	switch {
	case s.Fold(Name{Database: database}).Database == CatalogDatabase:
		return sqlerr.New(mysql.ER_DBACCESS_DENIED_ERROR, "Access denied to database '%s', which holds Shoal's catalog",
			database)
	case s.IsSystem(database):
		return sqlerr.Unsupported("changes to the system database %s", database)
	}
	return nil
}

// Package advice proposes a placement for each table of a database, from its size, its keys and the statements seen.
//
// Large tables must be sharded. Within that rule, a local search looks for the placements under which the most calls
// stay on one node. The package does no I/O and changes nothing.
package advice

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// Statement is a digest, as [lex.Text.AppendDigest] prints it, and how often it was run.
type Statement struct {
	Database, Digest string
	Calls            uint64
}

// Usage counts some calls, and those of them that stay on one node now and under the proposals.
type Usage struct{ Calls, OneNodeNow, OneNodeAfter uint64 }

// Proposal is the advice for one table.
type Proposal struct {
	// Current is the table as it is, and Proposed a copy with another placement or the same.
	Current, Proposed *schema.Table
	Rows              uint64
	Usage
	Reason string
}

// Advice is the proposals for a database, in the order of the tables' names.
type Advice struct {
	Proposals []Proposal
	Usage
	// Unread counts the calls in the database whose digests could not be parsed, such as those that were cut off.
	Unread uint64
}

// Advise returns the advice for the tables that rows lists.
func Advise(snapshot *schema.Snapshot, database string, rows map[*schema.Table]uint64, seen []Statement) Advice {
	var advice Advice
	s := newSearch(snapshot, rows)
	for _, statement := range seen {
		a, ok := readAccess(snapshot, statement)
		if ok {
			s.add(a)
		} else if statement.Database == database {
			advice.Unread += statement.Calls
		}
	}
	s.run()
	advice.Usage = s.usage(s.accesses)
	for _, table := range s.tables {
		advice.Proposals = append(advice.Proposals, Proposal{
			Current: table, Proposed: s.of(table), Rows: rows[table], Usage: s.usage(s.accessesOf[table]),
			Reason: s.reason(table),
		})
	}
	return advice
}

// SQL returns the statement that gives the table its proposed placement, or "" if it has that.
func (p Proposal) SQL() string {
	head := "ALTER TABLE " + lex.QuoteName(p.Current.Database) + "." + lex.QuoteName(p.Current.Table)
	switch {
	case samePlacement(p.Current, p.Proposed):
		return ""
	case p.Proposed.Placement == schema.Single:
		return head + " REMOVE PARTITIONING"
	case p.Proposed.Placement == schema.Broadcast:
		return head + " BROADCAST"
	}
	return head + " PARTITION BY KEY(" + keyList(p.Proposed, lex.QuoteName) + ")"
}

// Placement describes a table's placement with its key.
func Placement(t *schema.Table) string {
	if t.Placement != schema.Sharded {
		return t.Placement.String()
	}
	return "sharded by " + keyList(t, strings.Clone)
}

func keyList(t *schema.Table, spell func(string) string) string {
	names := make([]string, len(t.ShardKey))
	for i, column := range t.ShardKey {
		names[i] = spell(t.Columns[column].Name)
	}
	return strings.Join(names, ", ")
}

func samePlacement(a, b *schema.Table) bool {
	return a.Placement == b.Placement && slices.Equal(a.ShardKey, b.ShardKey)
}

// reason says why a table has its proposal, and what that costs.
func (s *search) reason(table *schema.Table) string {
	proposed := s.of(table)
	var sentences []string
	switch {
	case !canLeaveHome(table):
		return "Its storage engine or one of its types works only in a single table."
	case s.isLarge(table) && proposed.Placement != schema.Sharded:
		return "It is large, but no indexed column would spread its rows evenly. Give it a primary key."
	case s.isLarge(table):
		sentences = append(sentences, "It is large.")
	case samePlacement(table, proposed):
		sentences = append(sentences, "It is small, and no other placement is better.")
	case proposed.Placement == schema.Broadcast:
		sentences = append(sentences, "It is small, and a copy on each node saves more than its writes cost.")
	default:
		sentences = append(sentences, "It is small, and follows the tables that it is used with.")
	}
	for _, key := range table.UniqueKeys {
		if needsGlobalIndex(proposed, key) {
			sentences = append(sentences, fmt.Sprintf("The key %s needs a global index.", key.Name))
		}
	}
	for _, key := range table.Parents {
		if s.spans(key) {
			sentences = append(sentences, fmt.Sprintf("The foreign key %s spans nodes.", key.Name))
		}
	}
	return strings.Join(sentences, " ")
}

func byName(a, b *schema.Table) int { return cmp.Compare(a.Table, b.Table) }

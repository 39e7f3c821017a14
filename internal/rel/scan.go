package rel

import (
	"fmt"
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/internal/schema"
)

// Scan reads a table.
type Scan struct {
	derived
	Table *schema.Table
	Cols  []*Column
	// Lock is a locking clause without OF, such as FOR UPDATE or FOR SHARE NOWAIT.
	Lock string
	// ForcedIndex is the index that a locking scan must use, which decides what it locks.
	ForcedIndex string
	// Partitions limits the scan of a single table to these native MySQL partitions.
	Partitions []string
	// Route, if set, says that only rows with these shard keys matter to the plan.
	Route Route
	// Via, if set, says that only rows with these keys of a global index matter to the plan.
	Via *IndexRoute
}

// IndexRoute lists, for each part of a global index, the values it may have. They are literals.
type IndexRoute struct {
	Index *schema.GlobalIndex
	Keys  Route
	// Lock is the scan's locking clause.
	Lock string
}

// Route lists, for each column of a shard key, the values it may have. The expressions are evaluated
// in every run.
type Route [][]Expr

// NewScan returns s with its properties derived.
func NewScan(s Scan) *Scan {
	s.props = Props{Cols: SetOf(s.Cols...)}
	for _, c := range s.Cols {
		// Even in a NOT NULL column, a zero date IS NULL.
		if c.Scanned == nil && s.Table.Columns[c.Ordinal].NotNull && !c.Type().Kind.IsTemporal() {
			s.props.NotNull = s.props.NotNull.With(c)
		}
	}
	for _, index := range s.Table.Indexes {
		// Each node enforces its own indexes, so only one that holds the shard key is unique overall.
		global := !slices.ContainsFunc(s.Table.ShardKey, func(k int) bool { return !slices.Contains(index.Columns, k) })
		columns, ok := s.Columns(index.Columns)
		if ok && index.Unique && global && SetOf(columns...).SubsetOf(s.props.NotNull) {
			s.props.Keys = append(s.props.Keys, SetOf(columns...))
		}
	}
	return &s
}

// Columns returns the columns with the given ordinals, if the scan reads all of them.
func (s *Scan) Columns(ordinals []int) ([]*Column, bool) {
	columns := make([]*Column, len(ordinals))
	for i, ordinal := range ordinals {
		at := slices.IndexFunc(s.Cols, func(c *Column) bool { return c.Scanned == nil && c.Ordinal == ordinal })
		if at < 0 {
			return nil, false
		}
		columns[i] = s.Cols[at]
	}
	return columns, len(columns) > 0
}

// Exclusive reports whether the scan locks its rows FOR UPDATE.
func (s *Scan) Exclusive() bool { return strings.HasPrefix(s.Lock, "FOR UPDATE") }

// Routed returns the scan with another route.
func (s *Scan) Routed(route Route) *Scan {
	routed := *s
	routed.Route = route
	return &routed
}

// Inputs implements Node.
func (*Scan) Inputs() []Node { return nil }

// Exprs implements Node.
func (*Scan) Exprs() []Expr { return nil }

// With implements Node.
func (s *Scan) With([]Node, []Expr) Node { return s }

// Describe implements Node.
func (s *Scan) Describe() string {
	text := fmt.Sprintf("Scan %s (%s)", s.Table.Table, List(s.Cols))
	if s.Route != nil {
		text += " route " + s.Route.String()
	} else if s.Via != nil {
		text += " via global index " + s.Via.Index.Name + " " + s.Via.Keys.String()
	}
	return text
}

// Size returns the number of keys.
func (r Route) Size() float64 {
	keys := 1.0
	for _, values := range r {
		keys *= float64(len(values))
	}
	return keys
}

func (r Route) String() string {
	return join(r, " x ", func(values []Expr) string { return "{" + List(values) + "}" })
}

// Locks reports whether a plan locks any rows.
func Locks(plan Node) (locks bool) {
	Walk(plan, func(n Node) {
		if scan, ok := n.(*Scan); ok && scan.Lock != "" {
			locks = true
		}
	})
	return locks
}

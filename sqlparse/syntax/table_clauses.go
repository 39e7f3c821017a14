package syntax

import (
	"strconv"

	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// TableClauses is what CREATE TABLE and ALTER TABLE can both say about a table.
type TableClauses struct {
	Placement Placement
	// Counter is the value of the AUTO_INCREMENT option, which is at least 1, or 0 without one.
	Counter uint64
	// ForeignKeys are the well-formed FOREIGN KEY clauses.
	ForeignKeys []ForeignKey
	// Parents has the valid name after each REFERENCES, that of a column included. A parent without a
	// database is in its child's.
	Parents []ObjectName
	// External lists in order the clauses that reach beyond the table.
	External []ExternalClause
}

// ForeignKey is a FOREIGN KEY clause.
type ForeignKey struct {
	lex.Span
	Columns, ParentColumns []string
	Parent                 ObjectName
}

// ExternalKind says what an [ExternalClause] reaches.
type ExternalKind uint8

// The kinds of external clause.
const (
	ParentTable  ExternalKind = iota // REFERENCES
	Directory                        // DATA DIRECTORY or INDEX DIRECTORY
	OtherStorage                     // UNION, or EXCHANGE, IMPORT or DISCARD of a partition or tablespace
	Tablespace                       // TABLESPACE
)

// ExternalClause is a clause that needs a privilege beyond those on its table. Its span is its first word.
type ExternalClause struct {
	lex.Span
	Kind ExternalKind
	// Parent is set for a ParentTable.
	Parent ObjectName
}

func (in Input) tableClauses(table ObjectName, body lex.Span) TableClauses {
	in = in.withDatabase(table.Name.Database)
	c := TableClauses{Placement: in.placement(body), Counter: in.counter(body.From)}
	for i := body.From; i < len(in.Tokens); i++ {
		if key, ok := in.foreignKey(i); ok {
			c.ForeignKeys = append(c.ForeignKeys, key)
		}
		clause, ok := in.externalClause(i)
		if !ok {
			continue
		}
		if clause.Kind == ParentTable && clause.Parent.Err == nil {
			c.Parents = append(c.Parents, clause.Parent)
		}
		if body.Contains(i) {
			c.External = append(c.External, clause)
		}
	}
	return c
}

func (in Input) counter(from int) (next uint64) {
	for at := in.Find(from, "AUTO_INCREMENT"); at >= 0; at = in.Find(at+1, "AUTO_INCREMENT") {
		if value := in.Skip(at+1, "="); in.Kind(value) == lex.Integer {
			n, _ := strconv.ParseUint(string(in.Raw(value)), 10, 64) // too large a number gives the largest
			next = max(n, 1)
		}
	}
	return next
}

// foreignKey reads the FOREIGN KEY at token i. It skips one that a node will reject as malformed.
func (in Input) foreignKey(i int) (ForeignKey, bool) {
	if !in.Is(i, "FOREIGN", "KEY") || in.Is(i-1, "DROP") {
		return ForeignKey{}, false
	}
	next := i + 2
	if in.IsName(next) {
		next++
	}
	columns, next, err := in.List(next)
	key := ForeignKey{Columns: in.Identifiers(columns), Parent: in.objectName(next + 1)}
	if err != nil || key.Parent.Err != nil {
		return ForeignKey{}, false
	}
	columns, next, err = in.List(key.Parent.To)
	if err == nil {
		key.ParentColumns = in.Identifiers(columns)
	}
	for next < len(in.Tokens) && !in.IsAny(next, ",", ")") {
		next++
	}
	key.Span = between(i, next)
	return key, true
}

func (in Input) externalClause(i int) (ExternalClause, bool) {
	clause := ExternalClause{Span: lex.At(i)}
	switch {
	case in.IsAny(i, "REFERENCES"):
		clause.Kind, clause.Parent = ParentTable, in.objectName(i+1)
	case in.IsAny(i, "DATA", "INDEX") && in.Is(i+1, "DIRECTORY"):
		clause.Kind = Directory
	case in.IsAny(i, "UNION"),
		in.IsAny(i, "EXCHANGE", "IMPORT", "DISCARD") && in.IsAny(i+1, "PARTITION", "TABLESPACE"):
		clause.Kind = OtherStorage
	case in.IsAny(i, "TABLESPACE") && !in.Is(i-1, "(") && !in.Is(i-1, ","):
		clause.Kind = Tablespace
	default:
		return clause, false
	}
	return clause, true
}

package syntax

import "github.com/shoal-sql/shoal/sqlparse/lex"

// AlterTable is ALTER TABLE.
type AlterTable struct {
	Header
	Table ObjectName
	TableClauses
	// Changes are the clauses between commas, without the placement and the Partitioning.
	Changes []Change
	// Partitioning is a PARTITION BY that is MySQL's own or a REMOVE PARTITIONING, or empty.
	Partitioning        lex.Span
	RemovesPartitioning bool
	// Exchange is the other table of EXCHANGE PARTITION, or nil.
	Exchange *ObjectName
	// Removals lists in order the clauses that take the table's name or some of its rows away.
	Removals []Removal

	// TogglesKeys says that the statement is nothing but DISABLE KEYS or ENABLE KEYS.
	TogglesKeys bool
	// Transport is the DISCARD or IMPORT that the changes begin with, as it was written, or empty.
	Transport string
	// MovesTablespace says that a tablespace is discarded or imported in any clause.
	MovesTablespace bool
	// Validates is WITH VALIDATION, and TruncatesPartition is TRUNCATE PARTITION.
	Validates, TruncatesPartition bool
	// SetsRowFormat is ROW_FORMAT or KEY_BLOCK_SIZE, and PositionsColumn is FIRST or AFTER.
	SetsRowFormat, PositionsColumn bool
}

// Removal is a RENAME of the table, or a DROP or TRUNCATE of a partition. Its span is its first word.
type Removal struct {
	lex.Span
	// NewName is set for a RENAME.
	NewName *ObjectName
}

// ChangeKind classifies a [Change].
type ChangeKind uint8

// The kinds of change.
const (
	OtherChange  ChangeKind = iota
	Algorithm               // ALGORITHM = Value
	Lock                    // LOCK = Value
	RenameTable             // RENAME TO NewName
	RenameColumn            // RENAME COLUMN or CHANGE, from Column to NewColumn
	DropColumn              // DROP Column
	AddColumn
	AddIndex    // ADD INDEX, KEY or FULLTEXT
	AddOther    // ADD of another kind of key, a constraint or a partition
	PlainOption // table options that begin with FORCE, ENGINE or COMMENT, if no AUTO_INCREMENT comes later
)

// Change is one clause of an ALTER TABLE. Its Kind says which other fields are set.
type Change struct {
	lex.Span
	Kind ChangeKind
	// Value is in upper case.
	Value             string
	NewName           ObjectName
	Column, NewColumn string
	// Key is UNIQUE, INDEX or KEY if the clause adds or drops a key by that word, whatever its Kind.
	Key string
}

// Adds reports whether the clause begins with ADD.
func (c Change) Adds() bool { return c.Kind == AddColumn || c.Kind == AddIndex || c.Kind == AddOther }

func (in Input) alterTable(h Header) *AlterTable {
	a := &AlterTable{
		Header:             h,
		Table:              in.objectName(h.To),
		MovesTablespace:    in.has("TABLESPACE") && (in.has("DISCARD") || in.has("IMPORT")),
		Validates:          in.has("WITH", "VALIDATION"),
		TruncatesPartition: in.has("TRUNCATE", "PARTITION"),
		SetsRowFormat:      in.has("ROW_FORMAT") || in.has("KEY_BLOCK_SIZE"),
		PositionsColumn:    in.has("FIRST") || in.has("AFTER"),
	}
	body := in.From(a.Table.To)
	a.TableClauses, a.Removals = in.tableClauses(a.Table, body), in.removals(body)
	a.TogglesKeys = in.Is(1, "TABLE") && a.Table.From == 2 && a.Table.Err == nil && body.Len() == 2 &&
		in.IsAny(body.From, "DISABLE", "ENABLE") && in.Is(body.From+1, "KEYS")
	if in.IsAny(body.From, "DISCARD", "IMPORT") {
		a.Transport = string(in.Raw(body.From))
	}
	if at := in.Find(body.From, "EXCHANGE", "PARTITION"); at >= 0 {
		a.Exchange = new(in.objectName(in.Find(at, "TABLE") + 1))
	}
	a.readChanges(body)
	return a
}

func (a *AlterTable) readChanges(list lex.Span) {
	in := a.Input
	if !a.Placement.Empty() {
		list.To = a.Placement.From
	}
	remove := in.Find(list.From, "REMOVE", "PARTITIONING")
	a.RemovesPartitioning = remove >= 0
	if at := max(in.Find(list.From, "PARTITION", "BY"), remove); list.Contains(at) {
		a.Partitioning, list.To = between(at, list.To), at
	}
	for _, span := range in.Split(list) {
		a.Changes = append(a.Changes, in.change(span))
	}
}

func (in Input) change(span lex.Span) Change {
	i := span.From
	c, column := Change{Span: span, Key: in.changedKey(i)}, in.Skip(i+1, "COLUMN")
	switch {
	case in.IsAny(i, "ALGORITHM") && span.Len() > 1:
		c.Kind, c.Value = Algorithm, in.keyword(span.To-1)
	case in.IsAny(i, "LOCK") && span.Len() > 1:
		c.Kind, c.Value = Lock, in.keyword(span.To-1)
	case in.renamesTable(i):
		c.Kind, c.NewName = RenameTable, in.newTableName(i)
	case in.Is(i, "RENAME", "COLUMN"):
		c.Kind, c.Column, c.NewColumn = RenameColumn, in.Identifier(column), in.Identifier(column+2)
	case in.Is(i, "CHANGE"):
		c.Kind, c.Column, c.NewColumn = RenameColumn, in.Identifier(column), in.Identifier(column+1)
	case in.Is(i, "DROP") && !in.IsAny(i+1, "INDEX", "KEY", "PRIMARY", "FOREIGN", "CHECK", "CONSTRAINT", "PARTITION"):
		c.Kind, c.Column = DropColumn, in.Identifier(column)
	case in.Is(i, "ADD") && in.IsAny(i+1, "INDEX", "KEY", "FULLTEXT"):
		c.Kind = AddIndex
	case in.Is(i, "ADD") && (in.IsAny(i+1, keyWords...) || in.Is(i+1, "PARTITION")):
		c.Kind = AddOther
	case in.Is(i, "ADD"):
		c.Kind = AddColumn
	case in.IsAny(i, "FORCE", "ENGINE", "COMMENT") && in.Find(i, "AUTO_INCREMENT") < 0:
		c.Kind = PlainOption
	}
	return c
}

// changedKey returns [Change.Key] for the clause at token i.
func (in Input) changedKey(i int) string {
	kind := i + 1
	if in.Is(i, "ADD", "CONSTRAINT") {
		kind++
		if !in.IsAny(kind, "UNIQUE", "PRIMARY", "FOREIGN", "CHECK") {
			kind++ // past the constraint's name
		}
	}
	if in.IsAny(i, "ADD", "DROP") && in.IsAny(kind, "UNIQUE", "INDEX", "KEY") {
		return in.keyword(kind)
	}
	return ""
}

func (in Input) renamesTable(i int) bool {
	return in.IsAny(i, "RENAME") && !in.IsAny(i+1, "COLUMN", "INDEX", "KEY")
}

// newTableName reads the name after the RENAME at token i.
func (in Input) newTableName(i int) ObjectName {
	return in.objectName(in.Skip(in.Skip(in.Skip(i+1, "TO"), "AS"), "="))
}

func (in Input) removals(body lex.Span) (removals []Removal) {
	for i := body.From; i < body.To; i++ {
		switch {
		case in.IsAny(i, "DROP", "TRUNCATE") && in.Is(i+1, "PARTITION"):
			removals = append(removals, Removal{Span: lex.At(i)})
		case in.renamesTable(i):
			removals = append(removals, Removal{Span: lex.At(i), NewName: new(in.newTableName(i))})
		}
	}
	return removals
}

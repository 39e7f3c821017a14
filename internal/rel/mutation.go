package rel

import "github.com/shoal-sql/shoal/internal/schema"

// Mutation is the operator above the query of an UPDATE or DELETE. The query finds and locks the rows. For each target
// in turn, it gives that target's Fields and then its Inputs.
type Mutation struct {
	Deletes, Ignore bool
	// Joins says that the query may give a row more than once.
	Joins   bool
	Targets []*MutationTarget
	// Cycle is set for a DELETE of one table whose cascades can come back to that table.
	Cycle *DeleteCycle
}

// DeleteCycle says how the cascades of a DELETE can change which rows it takes.
type DeleteCycle struct {
	// Limit is the statement's, or [Unlimited]. Ordered says that it has ORDER BY.
	Limit   uint64
	Ordered bool
	// Watched lists the columns that a cascade may set to NULL and that choose the rows. They are among the Fields.
	Watched []int
	// MayGain says that such a NULL can make a row match.
	MayGain bool
}

// MutationTarget is a base table that a [Mutation] changes.
type MutationTarget struct {
	Table *schema.Table
	// Views lists those through which an UPDATE reaches the table, from the outermost on.
	Views []*schema.Table
	// Optional says that an outer join may put NULLs in place of its row.
	Optional bool
	// Fields lists the columns that the query gives as they are stored. If Complete is not set, those only find the
	// row, which must then be read again.
	Fields   []int
	Complete bool
	// MayVanish says that the statement itself could change or delete a row before it reaches that row.
	MayVanish bool
	// Assignments are made by MySQL, in order, on a copy of the row. That has only the table's own columns, so the
	// query evaluates the parts that read more, which are the Inputs.
	Assignments []Assignment
	Inputs      []AssignmentInput
	// References lists the names in the assignments that mean one of the table's columns but are spelled otherwise.
	References []ColumnReference
}

// Tokens is a run of the statement's tokens, from one up to but excluding another.
type Tokens struct{ From, To int }

// Assignment is `column = value`.
type Assignment struct {
	Column int
	Value  Tokens
}

// AssignmentInput is a part of an assignment's value that the query evaluates.
type AssignmentInput struct {
	Tokens
	// Column is the one assigned, if the part is the whole value. IsColumn says that the part is a column as it stands.
	Column   *schema.Column
	IsColumn bool
}

// ColumnReference is a name for a column of a [MutationTarget].
type ColumnReference struct {
	Tokens
	Column int
}

// Changes reports whether a table is one of the targets.
func (m *Mutation) Changes(table *schema.Table) bool {
	for _, t := range m.Targets {
		if t.Table.Name == table.Name {
			return true
		}
	}
	return false
}

// ExactField names the call in [Column.Scanned] that gives a column as it is stored.
const ExactField = "EXACT"

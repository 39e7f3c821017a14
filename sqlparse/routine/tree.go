// Package routine parses the definition of a stored procedure, function, trigger or event into a tree.
//
// The tree has the program's control flow, with its variables, labels, cursors and conditions resolved. Its statements
// and expressions stay text, in which the references to variables are marked. [Parse] does not decide what is valid: a
// node has accepted the definition before. What it cannot read gets error 1235.
package routine

import "strings"

// Program is a parsed definition. It is immutable, so any number of runs can share it.
type Program struct {
	// Variables has every variable at its Slot. Parameters is its beginning.
	Variables, Parameters []*Variable
	// Result receives the value of a function, and is nil in other programs.
	Result *Variable
	Body   Statement
	// These say that one of its own statements may send a result, is dynamic SQL, or ends a transaction.
	SendsRows, HasDynamicSQL, Commits bool
}

// Variable is a parameter or a local variable.
type Variable struct {
	Name string
	// Type is the declared type as SQL. It is empty for the operand of a CASE, which has the type of its value.
	Type string
	Slot int
	// In and Out give the direction of a parameter.
	In, Out bool
}

// Place is something that holds a value. Exactly one of Variable, User and Column is set.
type Place struct {
	Variable *Variable
	// User is the name of a user variable, in lower case.
	User string
	// Column is a column of a trigger's new row, or with Old of its old one.
	Column string
	Old    bool
}

// Statement is a pointer to one of the types below.
type Statement any

// Block is BEGIN ... END. It also stands for a list of statements that declares nothing.
type Block struct {
	Statements []Statement
	Handlers   []*Handler
	Cursors    []*Cursor
}

// Handler is DECLARE ... HANDLER.
type Handler struct {
	Exits bool
	For   []Condition
	Body  Statement
}

// Condition is what a handler is for or a SIGNAL raises. Exactly one field is set.
type Condition struct {
	Code  uint16
	State string
	Class Class
}

// Class is a kind of condition.
type Class string

// The classes.
const (
	Exception Class = "SQLEXCEPTION"
	Warning   Class = "SQLWARNING"
	NotFound  Class = "NOT FOUND"
)

// Cursor is DECLARE ... CURSOR.
type Cursor struct {
	Name  string
	Query SQL
}

// Set assigns the value of an expression, or NULL if that is nil. It also gives a variable its first value.
type Set struct {
	To    Place
	Value SQL
}

// If runs the first branch whose condition holds, and otherwise Else. Else is nil in a CASE that has none.
type If struct {
	// Operand, if set, runs first. It is that of a CASE, which the conditions compare with their values.
	Operand  *Set
	Branches []Branch
	Else     *Block
}

// Branch is a condition and what runs if it holds.
type Branch struct {
	When SQL
	Then *Block
}

// Loop is LOOP, WHILE or REPEAT. Either condition may be nil.
type Loop struct {
	While, Until SQL
	Body         *Block
}

// Jump is LEAVE or ITERATE of a [Block] or a [Loop].
type Jump struct {
	To       Statement
	Iterates bool
}

// Return is RETURN.
type Return struct{ Value SQL }

// Open is OPEN.
type Open struct{ *Cursor }

// Close is CLOSE.
type Close struct{ *Cursor }

// Fetch is FETCH.
type Fetch struct {
	*Cursor
	Into []Place
}

// SelectInto is a query that assigns its one row.
type SelectInto struct {
	Query SQL
	Into  []Place
}

// Call is CALL. Database is empty if the name is not qualified.
type Call struct {
	Database, Name string
	Arguments      []Argument
}

// Argument is one of a [Call]. Place is set if it is just a variable, which an OUT parameter can then assign.
type Argument struct {
	Value SQL
	Place *Place
}

// Signal is SIGNAL or, with Again, RESIGNAL. State is empty in a RESIGNAL that keeps it.
type Signal struct {
	Again bool
	State string
	Items []SignalItem
}

// SignalItem sets a property of a condition, such as MESSAGE_TEXT. Its Name is in upper case.
type SignalItem struct {
	Name  string
	Value SQL
}

// GetDiagnostics is GET DIAGNOSTICS. Number is nil unless it asks about one condition.
type GetDiagnostics struct {
	Stacked bool
	Number  SQL
	Items   []DiagnosticsItem
}

// DiagnosticsItem assigns a property, such as ROW_COUNT. Its Name is in upper case.
type DiagnosticsItem struct {
	To   Place
	Name string
}

// Run is any statement that a client could send as well.
type Run struct {
	SQL SQL
	// ShowsConditions says that it is SHOW WARNINGS or its like.
	ShowsConditions bool
}

// SQL is text with references to variables in it.
type SQL []Piece

// Reference returns the variable that is all of the SQL, if there is one.
func (s SQL) Reference() (place Place, isBare bool) {
	for _, piece := range s {
		if strings.TrimSpace(piece.Text) != "" || isBare && piece.Use != NoReference {
			return Place{}, false
		}
		if piece.Use != NoReference {
			place, isBare = piece.Place, true
		}
	}
	return place, isBare
}

// Piece is some text, and then a reference if Use is not [NoReference].
type Piece struct {
	Text string
	Place
	Use Use
	// Item is set if the reference is a whole item of the outermost select list. It is its position in the result,
	// counted from 1, or [UnknownItem].
	Item int
	// Shown says that it is in the select list of a query, and Defines in one of CREATE TABLE. So its type can be seen.
	Shown, Defines bool
	// Negated says that it is under a minus sign.
	Negated bool
	// Mixed says that the type of a marker there does not tell whether it is read as a string or as a number.
	Mixed bool
}

// UnknownItem is the position of an item that follows a star, or is part of a set operation or a write.
const UnknownItem = -1

// Use says what the place of a reference requires of the literal that stands in for it.
type Use uint8

// The uses.
const (
	NoReference Use = iota
	// AsOperand needs the variable's type. AsNumber is the same beside an arithmetic operator, and AsText where the
	// value is printed.
	AsOperand
	AsNumber
	AsText
	// AsCompared is one side of a comparison whose other side is a column.
	AsCompared
	// AsStored is the whole value for a column of a row.
	AsStored
	// AsCount is a number of a LIMIT.
	AsCount
	// AsSortKey is a whole item of ORDER BY or GROUP BY, where an integer would be a position.
	AsSortKey
	// AsAlternative is one of the values from which IF, CASE or their like choose, so the others do not change it.
	AsAlternative
)

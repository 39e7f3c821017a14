package interpreter

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/session/vars"
	"github.com/shoal-sql/shoal/sqlparse/routine"
)

// This file gives a variable its declared type where the client can see that.

// needsDeclaredType reports whether a literal would give a result or a new table another type than the variable does.
func (v *variable) needsDeclaredType(at routine.Piece) bool {
	switch kind := v.Type.Kind; {
	case v.declared.sql == "" || kind == types.JSON || kind == types.Geometry:
		return false
	case at.Defines && v.Type.Members != nil:
		return at.Item != 0 // elsewhere it may be a number
	case at.Defines:
		return at.Use != routine.AsText || !v.Type.Has(types.ZeroFill)
	case at.Shown && kind == types.Int:
		return at.Negated // a negative constant is negated as a DECIMAL
	case at.Shown && kind == types.Uint: // an unsigned literal is a BIGINT, which makes a DECIMAL with a signed one
		return at.Use == routine.AsAlternative || at.Item != 0 && at.Use != routine.AsText
	}
	return false
}

// appendTyped appends an expression that has the variable's value and type, and that is no constant to MySQL.
func (v *variable) appendTyped(dst []byte, settings *vars.Settings) []byte {
	as, literal := v.declared.sql, string(v.appendSQL(nil, routine.AsOperand, settings))
	if v.Type.Kind.IsText() && !v.column.Large {
		as = fmt.Sprintf("VARCHAR(%d) CHARSET %s", longestText(v.Type), v.Type.Collation.Charset())
	}
	isBinary := v.Type.Kind.IsText() && v.Type.Collation == types.Binary
	if v.Type.Kind.IsText() && !isBinary && (!v.column.Large || !v.declared.namesCollation()) {
		as += " COLLATE " + v.Type.Collation.Name()
	}
	var list string
	switch {
	case v.Null || isBinary:
		list = "'[null]'"
	case v.Type.Kind.IsText():
		list = "JSON_ARRAY(" + literal + ")"
	case v.Type.Kind == types.Bit:
		list = fmt.Sprintf("'[%d]'", uint64(v.Int))
	case v.Type.Kind == types.Float: // its text has only six digits
		list = fmt.Sprintf("'[%g]'", v.Float)
	default:
		list = fmt.Sprintf(`'["%s"]'`, v.AppendText(nil))
	}
	typed := "(SELECT v FROM JSON_TABLE(" + list + ", '$[0]' COLUMNS (v " + as + " PATH '$')) AS shoal_variable)"
	if isBinary { // JSON cannot hold it
		typed = "COALESCE(" + literal + ", " + typed + ")"
	}
	return append(dst, typed...)
}

// longestText returns how many characters a value of a string type can have.
func longestText(t types.Type) (length int) {
	switch t.Kind {
	case types.Set:
		return utf8.RuneCountInString(strings.Join(*t.Members, ","))
	case types.Enum:
		for _, member := range *t.Members {
			length = max(length, utf8.RuneCountInString(member))
		}
		return length
	}
	return int(t.Length)
}

// withDeclaredTypes returns a sink that gives each number variable which a query selects by itself its own type.
func (f *frame) withDeclaredTypes(query routine.SQL, sink wire.Sink) wire.Sink {
	typed := typedResults{sink, map[int]wire.Column{}}
	for _, piece := range query {
		if piece.Item <= 0 || piece.Variable == nil {
			continue
		}
		if v := &f.variables[piece.Variable.Slot]; v.Type.Has(types.ZeroFill) ||
			v.column != nil && (v.Type.Kind == types.Int || v.Type.Kind == types.Uint) {
			typed.columns[piece.Item-1] = v.shown
		}
	}
	if len(typed.columns) == 0 {
		return sink
	}
	return typed
}

// typedResults changes the types of a result's columns, by their positions.
type typedResults struct {
	wire.Sink
	columns map[int]wire.Column
}

func (r typedResults) WriteColumns(columns []wire.Column) error {
	columns = slices.Clone(columns)
	for at, typed := range r.columns {
		c := &columns[at]
		c.Type, c.Length, c.Decimals, c.Flags = typed.Type, typed.Length, typed.Decimals, typed.Flags
		c.Collation = typed.Collation
	}
	return r.Sink.WriteColumns(columns)
}

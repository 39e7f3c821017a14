package interpreter

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/dml"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/session/planner"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/session/vars"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/rewrite"
	"github.com/shoal-sql/shoal/sqlparse/routine"
)

// A statement runs with literals in place of its variables. An ENUM, a SET or a ZEROFILL number is both a string and a
// number, which no literal is. So the validator prepares the statement with a marker there, and says which it wants.

// spell returns a statement of some SQL, with the values of its variables in it, and the text around that.
func (f *frame) spell(before string, sql routine.SQL, after string) ([]byte, error) {
	var marked []*variable
	text, err := f.spellWith(before, sql, after, func(dst []byte, v *variable, _ routine.Piece) []byte {
		marked = append(marked, v)
		return append(dst, '?')
	})
	if err != nil || marked == nil {
		return text, err
	}
	// If the statement cannot be prepared, a name that is taken for a number is noticed when it runs, unless it is one.
	wanted, err := f.markerTypes(text)
	if err != nil && slices.ContainsFunc(marked, hasNumericName) {
		return nil, err
	}
	var refusal error
	text, failure := f.spellWith(before, sql, after, func(dst []byte, v *variable, at routine.Piece) []byte {
		var marker wire.Column
		if len(wanted) > 0 {
			marker, wanted = wanted[0], wanted[1:]
		}
		use := at.Use
		switch isNumber := err == nil && planner.TypeOf(marker).Kind.IsNumber(); {
		case hasNumericName(v) && at.Mixed && isNumber == (use == routine.AsAlternative):
			refusal = errMemberAsNumber // no warning would show that its name was misread
		case v.Type.Members != nil && use == routine.AsAlternative:
		case v.Type.Members == nil && marker.Type == mysql.MYSQL_TYPE_LONG_BLOB:
			use = routine.AsText // MySQL gives a VARCHAR the bare number
		case v.Type.Members != nil && isNumber && (use == routine.AsStored || use == routine.AsCompared):
			return f.appendValue(dst, value{Value: types.UintValue(dml.MemberNumber(v.Value))}, use)
		case v.Type.Members != nil && isNumber:
			use = routine.AsNumber
		}
		return f.appendValue(dst, v.value, use)
	})
	return text, cmp.Or(failure, refusal)
}

var errMemberAsNumber = sqlerr.Unsupported("an ENUM or SET variable as a number in this place: add 0 to it")

func hasNumericName(v *variable) bool {
	return v.Type.Members != nil && len(v.Bytes) > 0 && strings.ContainsRune("+-.0123456789", rune(v.Bytes[0]))
}

// spellWith has ambiguous append each variable whose literal depends on what its place wants.
func (f *frame) spellWith(
	before string, sql routine.SQL, after string, ambiguous func([]byte, *variable, routine.Piece) []byte,
) ([]byte, error) {
	dst := []byte(before)
	f.members = nil
	for _, piece := range sql {
		dst = append(dst, piece.Text...)
		if piece.Use == routine.NoReference {
			continue
		}
		v, err := f.variableAt(piece.Place)
		if err == nil {
			err = f.mayUse(piece.Place, false)
		}
		switch {
		case err != nil:
			return nil, err
		case v.needsDeclaredType(piece):
			dst = v.appendTyped(dst, f.settings())
		case v.isAmbiguous(piece):
			dst = ambiguous(dst, v, piece)
		default:
			dst = f.appendValue(dst, v.value, piece.Use)
		}
	}
	return append(dst, after...), nil
}

func (f *frame) appendValue(dst []byte, v value, use routine.Use) []byte {
	if v.Type.Members != nil && !v.Null && use != routine.AsNumber {
		f.members = append(f.members, string(v.Bytes))
	}
	return v.appendSQL(dst, use, f.settings())
}

// lacksLiteral reports whether a value is both a string and a number.
func (v value) lacksLiteral() bool { return v.Type.Members != nil || v.Type.Has(types.ZeroFill) }

func (v *variable) isAmbiguous(at routine.Piece) bool {
	switch {
	case v.Null || !v.lacksLiteral() || at.Use == routine.AsNumber || at.Use == routine.AsCount:
		return false
	case v.Type.Members != nil:
		return (at.Use != routine.AsAlternative || at.Mixed && hasNumericName(v)) && at.Use != routine.AsSortKey &&
			at.Item <= 0
	}
	return at.Use == routine.AsStored || at.Item != 0 && at.Use != routine.AsText
}

// markerTypes returns the types that MySQL derives for the markers of a statement.
func (f *frame) markerTypes(sql []byte) ([]wire.Column, error) {
	c, err := f.c.WithSettings(f.settings()).WithSQL(sql)
	if err == nil {
		c, err = withTypedVariables(c)
	}
	if err != nil {
		return nil, err
	}
	entry := c.Cache.Variant(c.CacheEntry(), func(key []byte) []byte { return append(key, "markers"...) })
	isShared := !c.MayUseTemporary()
	if known := entry.Description.Load(); known != nil && isShared {
		return known.Parameters, nil
	}
	described, err := c.AsClient().Prepare(f.context(), c.Text.SQL)
	f.c.AsClient()
	if err == nil && isShared {
		const columnBytes = 256
		entry.Description.Store(&wire.Prepared{Parameters: described.Parameters})
		c.Cache.Charge(entry, columnBytes*len(described.Parameters))
	}
	return described.Parameters, err
}

// withTypedVariables replaces each user variable that a statement reads by its type, which no node knows.
func withTypedVariables(c *stmt.Context) (*stmt.Context, error) {
	edits := rewrite.New(c.Text)
	for i := range c.Text.Tokens {
		if c.Text.Kind(i) == lex.UserVariable && !c.Text.Is(i+1, ":=") {
			edits.Replace(lex.At(i), " "+vars.TypedNull(c.Vars.User(strings.ToLower(c.Text.Name(i))).Type))
		}
	}
	if !edits.Changed() {
		return c, nil
	}
	text, err := edits.Text()
	return c.WithText(text), err
}

package functions

import (
	"math"

	"github.com/shoal-sql/shoal/internal/types"
)

func isUnsigned(t types.Type) bool { return t.Kind.IsInteger() && t.Kind != types.Int }

// hidesDigits reports whether a DECIMAL may hold more digits than it shows.
func hidesDigits(t types.Type) bool { return t.Has(types.Unrounded) && !t.Has(types.OwnScale) }

// The digits of temporal values read as numbers.
const (
	dateDigits     = len("YYYYMMDD")
	timeDigits     = len("HHHMMSS")
	dateTimeDigits = len("YYYYMMDDHHMMSS")
)

// asNumber returns the type that a value has where a number is wanted: Int, Uint, Numeric or Double.
func asNumber(t types.Type) types.Type {
	switch {
	case t.Kind == types.Int, t.Kind == types.Uint, t.Kind == types.Numeric, t.Kind == types.Double:
		return t
	case t.Kind == types.Year:
		return types.Type{Kind: types.Uint, Length: 4}
	case t.Kind == types.Bit, t.Has(types.BinaryLiteral):
		return types.UintType
	case t.Kind == types.Float:
		return doubleType(int(t.Scale))
	case t.Kind == types.Null:
		return doubleType(0)
	case !t.Kind.IsTemporal():
		return types.DoubleType
	}
	digits := dateTimeDigits
	switch t.Kind {
	case types.Date:
		digits = dateDigits
	case types.Time:
		digits = timeDigits
	}
	if t.Scale == 0 {
		return types.Type{Kind: types.Int, Length: uint32(digits)}
	}
	return decimalType(digits, int(t.Scale), false)
}

// asInteger returns the type that a value has where an integer is wanted.
func asInteger(t types.Type) types.Type {
	switch {
	case t.Kind.IsInteger():
		return t
	case t.Has(types.BinaryLiteral):
		return types.UintType
	}
	return types.IntType
}

// asDecimal returns the DECIMAL that holds a value with all its digits.
func asDecimal(t types.Type) types.Type {
	switch number := asNumber(t); number.Kind {
	case types.Numeric:
		return number
	case types.Double:
		return decimalType(types.MaxPrecision-types.MaxScale, types.MaxScale, true)
	default:
		return decimalType(int(number.Length), 0, false)
	}
}

// asDouble returns the DOUBLE that a value becomes, which keeps a fixed scale.
func asDouble(t types.Type) types.Type {
	if t.Kind == types.Double {
		return t
	}
	return doubleType(int(asNumber(t).Scale))
}

func asBool(types.Type) types.Type { return types.BoolType }

// asBytes returns the string type of a value for functions that ignore its character set.
func asBytes(t types.Type) types.Type {
	if t.Kind.Storage() == types.InBytes {
		return t
	}
	return textIn(t, types.Latin1SwedishCI)
}

// textIn returns the type of a value's text in the given collation.
func textIn(t types.Type, c types.Collation) types.Type {
	if t.Kind == types.String && t.Collation == c {
		return t
	}
	return stringType(textLength(t), textRank{c, rankOf(t).coercibility})
}

// textLength returns the most characters that a value prints as.
func textLength(t types.Type) uint64 {
	const signAndPoint = 2
	switch {
	case t.Kind.IsNumber():
		return uint64(t.Length) + signAndPoint
	case t.Kind.IsTemporal():
		return uint64(len("YYYY-MM-DD HH:MM:SS.")) + uint64(t.Scale)
	case t.Kind.IsText(), t.Kind == types.Null:
		return uint64(t.Length)
	}
	return math.MaxUint32
}

func stringType(length uint64, rank textRank) types.Type {
	return types.StringType(int(min(length, math.MaxUint32)), rank.collation, rank.coercibility)
}

// connectionText returns the type of a string that a function generates, such as a digest.
func connectionText(length uint64, s *Settings) types.Type {
	return stringType(length, textRank{s.Collation, types.Coercible})
}

func decimalType(whole, scale int, unrounded bool) types.Type {
	shown := min(scale, types.MaxScale)
	t := types.DecimalType(min(max(whole+shown, 1), types.MaxPrecision), shown)
	if unrounded || shown < scale {
		t.Traits = types.Unrounded
	}
	return t
}

func wholeDigits(t types.Type) int { return max(int(t.Length)-int(t.Scale), 0) }

func doubleType(scale int) types.Type {
	t := types.DoubleType
	t.Scale = uint8(min(scale, types.FloatingScale))
	return t
}

func integerType(digits int, unsigned bool) types.Type {
	if unsigned {
		return types.UintType
	}
	return types.Type{Kind: types.Int, Length: uint32(min(max(digits, 1), int(types.IntType.Length)))}
}

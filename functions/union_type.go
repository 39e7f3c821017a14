package functions

import (
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
)

// UnionType returns the type of a column that takes values of all the given types, as one of a
// UNION does.
func UnionType(list []types.Type, s *Settings) (types.Type, error) {
	if typed := withoutNulls(list); len(typed) == 1 && len(list) > 1 && typed[0].Members != nil {
		return typed[0], nil // an ENUM or SET combined only with NULLs keeps its type
	}
	t, err := commonType("UNION", list, s)
	if err == nil && t.Kind == types.String && t.Coercibility == types.NoCollation {
		err = sqlerr.New(mysql.ER_CANT_AGGREGATE_NCOLLATIONS, "Illegal mix of collations for operation 'UNION'")
	}
	if t.Kind == types.String {
		const longestVarchar = 16383
		t.Coercibility = types.Implicit
		if t.Length <= longestVarchar {
			t.Traits = types.Stored
		}
		isRoomy := func(t types.Type) bool {
			return t.Kind >= types.String && textLength(t) >= uint64(types.DoubleType.Length)
		}
		if some(list, types.Float) && !slices.ContainsFunc(list, isRoomy) {
			err = sqlerr.Unsupported("a UNION of a FLOAT with a short string across nodes") // its digits are cut to fit
		}
	}
	t.Traits &^= types.Boolean
	return t, err
}

func withoutNulls(list []types.Type) []types.Type {
	return slices.DeleteFunc(slices.Clone(list), func(t types.Type) bool { return t.Kind == types.Null })
}

func every(list []types.Type, test func(types.Kind) bool) bool {
	return !slices.ContainsFunc(list, func(t types.Type) bool { return !test(t.Kind) })
}

func some(list []types.Type, kinds ...types.Kind) bool {
	return slices.ContainsFunc(list, func(t types.Type) bool { return slices.Contains(kinds, t.Kind) })
}

// commonType returns the type of an operation whose result is one of several values.
func commonType(operation string, all []types.Type, s *Settings) (types.Type, error) {
	list := withoutNulls(all)
	if len(list) == 0 {
		return types.NullType, nil
	}
	widest := types.Type{Kind: list[0].Kind, Traits: types.Boolean}
	for _, t := range list {
		widest.Length, widest.Scale = max(widest.Length, t.Length), max(widest.Scale, t.Scale)
		widest.Traits &= t.Traits
	}
	alike := every(list, func(k types.Kind) bool { return k == widest.Kind })
	switch {
	case alike && (widest.Kind == types.JSON || widest.Kind == types.Geometry):
		return list[0], nil
	case alike && widest.Kind != types.Numeric && !widest.Kind.IsText():
		return widest, nil
	case every(list, types.Kind.IsNumber):
		return commonNumber(list), nil
	case every(list, types.Kind.IsTemporal):
		widest.Kind = types.DateTime
		return widest, nil
	}
	rank, err := commonRank(operation, all, s)
	var length uint64
	for _, t := range list {
		length = max(length, textLength(t))
	}
	return stringType(length, rank), err
}

func commonNumber(list []types.Type) types.Type {
	const intDigits = 10
	var whole, scale int
	var unrounded, afterFloat, outgrowsFloat, hasBigUnsigned bool
	for _, t := range list {
		number := asNumber(t)
		whole, scale = max(whole, wholeDigits(number)), max(scale, int(number.Scale))
		unrounded = unrounded || hidesDigits(t)
		// MySQL's rules depend on order: a FLOAT stays a FLOAT with a BIGINT that follows it, but never with an INT.
		afterFloat = afterFloat || t.Kind == types.Float
		outgrowsFloat = outgrowsFloat ||
			t.Kind.IsInteger() && (t.Length == intDigits || t.Length > intDigits && !afterFloat)
		hasBigUnsigned = hasBigUnsigned || isUnsigned(t) && number.Length > intDigits
	}
	switch {
	case some(list, types.Float, types.Double):
		t := doubleType(scale)
		if !outgrowsFloat && !some(list, types.Double, types.Numeric, types.Bit) {
			t.Kind = types.Float
		}
		return t
	case some(list, types.Numeric), hasBigUnsigned && some(list, types.Int):
		return decimalType(whole, scale, unrounded)
	case some(list, types.Int):
		return integerType(whole, false)
	}
	return types.Type{Kind: types.Uint, Length: uint32(whole)}
}

package functions

import (
	"slices"

	"github.com/shoal-sql/shoal/internal/types"
)

// exactDoubleDigits is how many digits of an integer a DOUBLE always holds.
const exactDoubleDigits = 15

// comparedTypes returns the types that operands are converted to so that the first can be compared
// with the others.
func comparedTypes(operation string, args []Argument, s *Settings) ([]types.Type, error) {
	all := typesOf(args)
	list := withoutNulls(all)
	var as func(types.Type) types.Type
	switch {
	case len(list) == 0:
		as = asInteger
	case some(list, types.Geometry):
		return nil, ErrNoKernel
	case some(list, types.JSON):
		if slices.ContainsFunc(list, func(t types.Type) bool { return !KeepsKindInJSON(t) }) {
			return nil, ErrNoKernel
		}
		as = asJSON
	case slices.ContainsFunc(list, func(t types.Type) bool { return t.Kind.IsTemporal() }):
		return comparedTemporals(operation, args, s)
	case every(list, types.Kind.IsText):
		rank, err := comparedRank(operation, all, s)
		return allIn(all, rank.collation), err
	case some(list, types.Year) && operation != "IN" && operation != "CASE OF" && hasConstant(args):
		return comparedWithYear(args)
	case operation == "BETWEEN" && len(list) < len(all):
		return comparedDoubles(all), nil // a bare NULL counts as a string
	case every(list, types.Kind.IsInteger):
		as = asInteger
	case comparesExactly(operation, args):
		as = asDecimal
	default:
		return comparedDoubles(all), nil
	}
	for i, t := range all {
		all[i] = as(t)
	}
	return all, nil
}

func hasConstant(args []Argument) bool {
	return slices.ContainsFunc(args, func(arg Argument) bool { return arg.Constant && arg.Type.Kind != types.Null })
}

// comparesExactly reports whether numbers are compared as DECIMALs. Constant strings are read as DECIMALs when they are
// compared with one DECIMAL or BIGINT column, because a DOUBLE would lose the column's digits.
func comparesExactly(operation string, args []Argument) bool {
	var columns []types.Type
	hasString, allIntegers := false, true
	for _, arg := range args {
		switch t := arg.Type; {
		case t.Kind == types.String && arg.Constant:
			hasString = true
			allIntegers = allIntegers && mayBeInteger(arg)
		case !t.Kind.IsInteger() && t.Kind != types.Numeric && t.Kind != types.Null:
			return false
		case !arg.Constant:
			columns = append(columns, t)
		}
	}
	if !hasString || len(columns) != 1 {
		return !hasString
	}
	_, isOperator := comparisons[operation]
	if columns[0].Kind == types.Numeric {
		return isOperator
	}
	return allIntegers && columns[0].Kind != types.Bit && columns[0].Length > exactDoubleDigits
}

// mayBeInteger is false for a string that is known not to hold a BIGINT.
func mayBeInteger(arg Argument) bool {
	if arg.Type.Kind != types.String || arg.Value == nil {
		return true
	}
	d, ok := types.ParseDecimal(arg.Value.Bytes)
	_, fits := d.Abs().Uint64(types.TowardZero)
	return ok && fits && d.Trim(0).Scale() == 0
}

func comparedDoubles(list []types.Type) []types.Type {
	for i, t := range list {
		list[i] = asDouble(t)
	}
	return list
}

// comparedWithYear reads constants as the YEAR column would store them.
func comparedWithYear(args []Argument) ([]types.Type, error) {
	list := typesOf(args)
	for i, arg := range args {
		switch {
		case arg.Type.Kind == types.Year && !arg.Constant:
		case arg.Constant && (arg.Type.Kind == types.Int || arg.Type.Kind == types.Null):
			list[i] = types.Type{Kind: types.Year, Length: 4}
		default:
			return nil, ErrNoKernel
		}
	}
	return list, nil
}

func comparedTemporals(operation string, args []Argument, s *Settings) ([]types.Type, error) {
	all := typesOf(args)
	list := withoutNulls(all)
	hasDate := slices.ContainsFunc(list, func(t types.Type) bool { return t.Kind.HasDate() })
	constantOf := func(test func(types.Kind) bool) bool {
		return slices.ContainsFunc(args, func(arg Argument) bool { return arg.Constant && test(arg.Type.Kind) })
	}
	var common types.Type
	switch {
	case hasDate && some(list, types.Time, types.Year):
		return nil, ErrNoKernel // the time is taken as today's, and the year as its first day
	case slices.ContainsFunc(list, func(t types.Type) bool { return !t.Collation.KeepsASCII() }):
		return nil, ErrNoKernel
	case constantOf(types.Kind.IsNumber), !hasDate && constantOf(types.Kind.IsText) && !areTimes(args):
		return nil, ErrNoKernel // whether the constant is read as a date or time depends on its value
	case slices.ContainsFunc(list, func(t types.Type) bool { return t.Kind.IsNumber() }):
		if some(list, types.String, types.Enum, types.Set) {
			return nil, ErrNoKernel
		}
		return comparedDoubles(all), nil
	case hasDate:
		common = types.Type{Kind: types.DateTime, Scale: types.MaxFraction, Traits: types.ZeroIfInvalid}
	case areTimes(args):
		common = types.Type{Kind: types.Time, Scale: types.MaxFraction}
	default:
		rank, err := comparedRank(operation, all, s)
		return allIn(all, rank.collation), err
	}
	_, isOperator := comparisons[operation]
	for i, arg := range args {
		if arg.Type.Kind.IsTemporal() {
			continue
		}
		all[i] = common
		if isOperator && hasDate && arg.Constant {
			all[i].Traits = types.ErrorIfInvalid
			if some(list, types.Date) {
				all[i].Length = uint32(dateDigits) // only to name the type in the error
			}
		} else if isOperator && some(list, types.Date) && !hasConstant(args) {
			all[i].Kind, all[i].Scale = types.Date, 0 // between columns, the time of day is dropped
		}
	}
	return all, nil
}

// areTimes reports whether each operand is a TIME, or a known string in the format of one.
func areTimes(args []Argument) bool {
	return !slices.ContainsFunc(args, func(arg Argument) bool {
		if arg.Type.Kind == types.String && arg.Value != nil && !args[0].Constant {
			micros, ok := types.ParseTime(arg.Value.Bytes)
			return !ok || micros%types.Second != 0 || max(micros, -micros) > types.MaxTime
		}
		return arg.Type.Kind != types.Time && arg.Type.Kind != types.Null
	})
}

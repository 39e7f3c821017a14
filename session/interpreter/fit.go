package interpreter

import (
	"bytes"
	"math"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/types"
)

// fit returns a value in the type of a column, if the column surely stores it unchanged and without a warning.
func fit(column *schema.Column, v value) (fitted types.Value, fits bool) {
	from, to := v.Type, column.Type
	fitted = v.Value
	fitted.Type = to
	switch {
	case v.Null:
		return types.NullValue(to), true
	case v.exact != "":
	case to.Kind == types.Int || to.Kind == types.Uint:
		fitted.Int, fits = fitInteger(column, v.Value)
	case to.Kind == types.Numeric:
		exact, isExact := exactNumber(v.Value)
		fitted.Decimal = exact.Round(int(to.Scale), types.TowardZero)
		fits = isExact && fitted.Decimal.Cmp(&exact) == 0 && exact.IntegerDigits() <= int(to.Length)-int(to.Scale) &&
			(!column.Unsigned || exact.Sign() >= 0)
	case to.Kind == types.Double:
		fits = from.Kind == types.Double && to.Scale == types.FloatingScale && !column.Unsigned
	case to.Kind == types.String:
		fits = from.Kind.IsText() && fitsText(to, v.Value)
	case to.Kind == types.Date, to.Kind == types.DateTime:
		fits = from.Kind == to.Kind && from.Scale <= to.Scale && types.Moment(v.Int).IsRealDay()
	case to.Kind == types.Time:
		fits = from.Kind == to.Kind && from.Scale <= to.Scale
	}
	return fitted, fits
}

func exactNumber(v types.Value) (d types.Decimal, isExact bool) {
	switch v.Type.Kind {
	case types.Int:
		return types.NewDecimal(v.Int, 0), true
	case types.Uint:
		return types.DecimalFromUint(uint64(v.Int)), true
	}
	return v.Decimal, v.Type.Kind == types.Numeric
}

func fitInteger(column *schema.Column, v types.Value) (n int64, fits bool) {
	exact, isExact := exactNumber(v)
	if !isExact || exact.Trim(0).Scale() > 0 {
		return 0, false
	}
	unusedBits := 64 - column.Bits
	if column.Unsigned {
		u, ok := exact.Uint64(types.TowardZero)
		return int64(u), ok && exact.Sign() >= 0 && u <= math.MaxUint64>>unusedBits
	}
	n, ok := exact.Int64(types.TowardZero)
	return n, ok && math.MinInt64>>unusedBits <= n && n <= math.MaxInt64>>unusedBits
}

func fitsText(to types.Type, v types.Value) bool {
	from := v.Type.Collation
	if to.Has(types.FixedLength) && (to.Collation == types.Binary || bytes.HasSuffix(v.Bytes, []byte(" "))) {
		return false
	}
	isSame := from.Charset() == to.Collation.Charset() && !from.Foreign() && from.WellFormed(v.Bytes) == len(v.Bytes) ||
		from.KeepsASCII() && to.Collation.KeepsASCII() && types.IsASCII(v.Bytes)
	return isSame && len(v.Bytes) <= int(to.Length)
}

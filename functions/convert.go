package functions

import (
	"bytes"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
)

// Convert returns the call for MySQL's implicit conversion of a value, warnings included. It returns nil if the vector
// can be used as it is, and [ErrNoKernel] if Shoal cannot be sure of the result.
//
// To [types.BoolType] it gives a truth value. To a DECIMAL that is not Unrounded it rounds to the
// scale. To JSON it makes a scalar, without parsing strings.
func Convert(from, to types.Type, s *Settings) (*Call, error) {
	if from.Collation.Foreign() && to.Collation == types.Binary {
		return nil, ErrNoKernel // Shoal does not have its bytes
	}
	if usableAs(from, to) {
		return nil, nil
	}
	newKernel := conversion(from, to, s)
	if newKernel == nil {
		return nil, ErrNoKernel
	}
	call, err := strict(to, []types.Type{from}, newKernel)
	call.Name = "CONVERT"
	return call, err
}

func usableAs(from, to types.Type) bool {
	switch {
	case from == to:
		return true
	case to.Has(types.Boolean):
		return from.Kind.IsInteger()
	case from.Kind != to.Kind || from.Has(types.ZeroFill) && !to.Has(types.ZeroFill):
		return false
	case to.Kind == types.Numeric:
		return from.Scale == to.Scale && (from.Traits&^to.Traits)&(types.Unrounded|types.OwnScale) == 0
	case to.Kind == types.Bit:
		return from.Length == to.Length
	case to.Kind.IsText():
		return from.Members == to.Members && keepsBytes(from.Collation, to.Collation)
	}
	return from.Scale == to.Scale || to.Kind.Storage() == types.InBytes
}

// keepsBytes reports whether all text of one collation is, byte for byte, text of the other.
func keepsBytes(from, to types.Collation) bool {
	return to == types.Binary || from.Charset() == to.Charset() || from.IsUTF8() && to.Charset() == "utf8mb4"
}

// conversion returns nil if there is no kernel. The kernel sees no NULLs.
func conversion(from, to types.Type, s *Settings) func() Kernel {
	switch {
	case from.Kind == types.Null:
		return copyNothing
	case to.Has(types.Boolean):
		return toBool(from)
	case to.Kind == types.Year:
		return toYear(from)
	case to.Kind.IsInteger():
		return toInteger(from)
	case to.Kind.Storage() == types.InFloats:
		return toDouble(from, to)
	case to.Kind == types.Numeric:
		return toDecimal(from, to)
	case to.Kind.IsTemporal():
		return toTemporal(from, to, s)
	case to.Kind == types.String:
		return toString(from, to)
	case to.Kind == types.JSON:
		return toJSON(from)
	}
	return nil
}

// copyNothing is the kernel behind skipNulls for arguments that are always NULL.
func copyNothing() Kernel {
	return func(_ *Context, out *types.Vector, _ []*types.Vector, rows types.Sel) error {
		setNulls(out, rows)
		return nil
	}
}

func toString(from, to types.Type) func() Kernel {
	source, target := rankOf(from).collation, to.Collation
	if source.Foreign() && target.IsUnicode() {
		source = types.Utf8mb4Default // as it is held
	}
	switch {
	case from.Kind.Storage() == types.InBytes && keepsBytes(source, target):
		return copyArgument
	case to.Has(types.Stored) && from.Kind.IsNumber() && from.Kind != types.Numeric:
		return storeNumber(from, target)
	case from.Kind.Storage() != types.InBytes &&
		(target == types.Binary || source != types.Binary && target.KeepsASCII()):
		return eachRow(func(r *row) { r.setBuilt(r.text(0)) })
	case from.Kind.Storage() == types.InFloats, !source.Supported(), !target.Supported(),
		source == types.Binary && !target.KeepsASCII():
		return nil
	case source == types.Binary:
		return eachRow(func(r *row) {
			text := r.text(0)
			if target.WellFormed(text) < len(text) {
				r.err = cannotConvert(text, source, target)
			}
			r.out.SetBytes(r.i, text)
		})
	}
	return eachRowWith(func() func(*row) {
		var converted []byte
		return func(r *row) {
			var whole bool
			converted, whole = types.AppendTranscoded(converted[:0], r.text(0), source, target)
			if !whole {
				// Only a constant is converted to a smaller character set, and MySQL rejects one that does not fit.
				r.err = sqlerr.New(mysql.ER_CANT_AGGREGATE_2COLLATIONS, "Illegal mix of collations %s and %s",
					textRank{target, types.Implicit}, rankOf(from))
			}
			r.out.SetBytes(r.i, converted)
		}
	})
}

// storeNumber prints a number without its column's padding or fixed scale.
func storeNumber(from types.Type, target types.Collation) func() Kernel {
	plain := types.Type{Kind: asNumber(from).Kind}
	return eachRow(func(r *row) {
		if plain.Kind == types.Double {
			r.scratch = types.AppendFloat(r.scratch[:0], r.float(0), types.DoubleType)
		} else {
			r.scratch = types.AppendInteger(r.scratch[:0], r.int(0), &plain)
		}
		r.out.SetBytes(r.i, types.Transcode(r.scratch, types.ASCIIGeneralCI, target))
	})
}

func cannotConvert(text []byte, from, to types.Collation) *sqlerr.Error {
	const cannotConvertString, shown = 3854, 6
	var spelled []byte
	for _, b := range text[:min(len(text), shown)] {
		if ' ' <= b && b <= '~' {
			spelled = append(spelled, b)
		} else {
			spelled = append(spelled, '\\', 'x', upperHex[b>>4], upperHex[b&15])
		}
	}
	if len(text) > shown {
		spelled = append(spelled, "..."...)
	}
	return sqlerr.New(cannotConvertString, "Cannot convert string '%s' from %s to %s",
		spelled, from.Charset(), to.Charset())
}

const upperHex = "0123456789ABCDEF"

// asciiText returns a string argument in a form whose ASCII characters are single bytes.
func (r *row) asciiText(n int) []byte {
	if c := r.args[n].Type.Collation; !c.KeepsASCII() {
		return types.Transcode(r.bytes(n), c, types.Utf8mb4Default)
	}
	return r.bytes(n)
}

const whiteSpace = " \t\n\v\f\r"

func isBlank(text []byte) bool { return len(bytes.TrimLeft(text, whiteSpace)) == 0 }

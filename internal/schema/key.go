package schema

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/shoal-sql/shoal/internal/types"
)

// doubleDigits is how many decimal digits always survive a comparison as DOUBLE.
const doubleDigits = 15

// LookupKey returns a value that hashes like every stored key that `column = v` or `column <=> v` can match. It returns
// false if those keys may have different hashes, or if only MySQL could tell.
func LookupKey(column types.Type, v types.Value) (stored types.Value, ok bool) {
	if v.Null {
		return types.NullValue(column), true
	}
	switch column.Kind {
	case types.Int, types.Uint, types.Numeric:
		return comparedNumber(column, v)
	case types.String, types.Enum:
		// If the comparison uses another collation than the column's, equal strings may have different hashes.
		wins := v.Type.Collation == column.Collation || v.Type.Coercibility > types.Implicit ||
			column.Collation == types.Binary && v.Type.Coercibility == types.Implicit
		if !wins {
			return v, false
		}
	}
	return exactKey(column, v)
}

// StoredKey returns a value that hashes like what the column holds after v is written to it. It returns false if that
// depends on rounding, truncation, sql_mode or a time zone, which only MySQL applies.
func StoredKey(column *Column, v types.Value) (stored types.Value, ok bool) {
	t := column.Type
	if v.Null {
		return types.NullValue(t), !column.NotNull
	}
	switch t.Kind {
	case types.Int, types.Uint:
		stored, ok = exactNumber(t, v)
		return stored, ok && fitsInteger(stored, column.Bits, column.Unsigned)
	case types.Bit:
		stored, ok = exactKey(t, v)
		return stored, ok && fitsInteger(stored, uint8(t.Length), true)
	case types.Numeric:
		stored, ok = exactNumber(t, v)
		if !ok {
			return stored, false
		}
		digits, negative := bytes.CutPrefix(hashedNumber(stored), []byte{'-'})
		whole, _, _ := bytes.Cut(bytes.TrimPrefix(digits, []byte{'0'}), []byte{'.'})
		return stored, len(whole) <= int(t.Length)-int(t.Scale) && (!negative || !column.Unsigned)
	case types.String:
		stored, ok = exactKey(t, v)
		if !ok {
			return stored, false
		}
		if t.Collation.MaxBytes() == 1 {
			return stored, len(stored.Bytes) <= int(t.Length)
		}
		return stored, utf8.RuneCount(stored.Bytes) <= int(t.Length)
	}
	return exactKey(t, v)
}

func fitsInteger(v types.Value, bits uint8, unsigned bool) bool {
	switch {
	case v.Type.Kind != types.Int:
		return unsigned && uint64(v.Int)>>bits == 0 || !unsigned && uint64(v.Int)>>(bits-1) == 0
	case unsigned:
		return v.Int >= 0 && v.Int>>bits == 0
	}
	return v.Int>>(bits-1) == v.Int>>63
}

// comparedNumber handles the values that MySQL compares with a number as DOUBLE or as an integer.
func comparedNumber(column types.Type, v types.Value) (types.Value, bool) {
	switch {
	case v.Type.Has(types.BinaryLiteral):
		var n uint64
		for _, b := range v.Bytes {
			n = n<<8 | uint64(b)
		}
		return types.UintValue(n), len(v.Bytes) > 0 && len(v.Bytes) <= 6
	case v.Type.Kind == types.Double && v.Type.Scale == types.FloatingScale:
		v = types.Value{
			Type:  types.StringType(0, types.Binary, types.Coercible),
			Bytes: strconv.AppendFloat(nil, v.Float, 'f', -1, 64),
		}
	case v.Type.Kind != types.String:
		return exactNumber(column, v)
	}
	if len(v.Bytes) > doubleDigits || column.Kind == types.Numeric && column.Length > doubleDigits {
		return v, false
	}
	return exactNumber(column, v)
}

var plainNumber = regexp.MustCompile(`^-?\d{1,35}(\.\d{1,30})?$`)

// exactNumber reads v as a number that has no more decimals than the column.
func exactNumber(column types.Type, v types.Value) (types.Value, bool) {
	var text []byte
	switch {
	case v.Type.Kind == types.Int || v.Type.Kind == types.Uint:
		return v, true
	case v.Type.Kind == types.Numeric && !v.Type.Has(types.Unrounded):
		text = textOf(v)
	case v.Type.Kind == types.String && !v.Type.Has(types.BinaryLiteral):
		text = types.Transcode(v.Bytes, v.Type.Collation, types.Utf8mb4Default)
		if n, err := strconv.ParseInt(string(text), 10, 64); err == nil {
			return types.IntValue(n), true
		}
	}
	if !plainNumber.Match(text) {
		return v, false
	}
	whole, fraction, _ := bytes.Cut(text, []byte{'.'})
	fraction = bytes.TrimRight(fraction, "0")
	if len(fraction) > int(column.Scale) {
		return v, false
	}
	if column.Kind == types.Numeric {
		return parsed(types.DecimalType(len(text), len(fraction)), text)
	}
	if n, err := strconv.ParseInt(string(whole), 10, 64); err == nil {
		return types.IntValue(n), true
	}
	n, err := strconv.ParseUint(string(whole), 10, 64)
	return types.UintValue(n), err == nil
}

// exactKey converts v to the column's type if MySQL can read it in only one way.
func exactKey(column types.Type, v types.Value) (types.Value, bool) {
	switch column.Kind {
	case types.Year:
		year, ok := exactNumber(column, v)
		return year, ok && year.Int >= 1901 && year.Int <= 2155
	case types.Bit:
		return v, v.Type.Kind == types.Bit || v.Type.Kind == types.Uint || v.Type.Kind == types.Int && v.Int >= 0
	case types.Date, types.DateTime, types.Time:
		return exactTemporal(column, v)
	case types.String:
		return exactString(column, v)
	case types.Enum:
		// Text that is not a member's name may be read as a member's number. A name with '?' is ambiguous, because the
		// catalog reads characters beyond utf8mb3 as question marks.
		member, ok := exactString(column, v)
		name := string(member.Bytes)
		return member, ok && !strings.Contains(name, "?") && slices.Contains(*column.Members, name)
	}
	return v, false
}

var (
	plainDateTime = regexp.MustCompile(`^(\d{4}-\d\d-\d\d)(?: ((?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d)(?:\.(\d{1,6}))?)?$`)
	plainTime     = regexp.MustCompile(`^-?[0-7]?\d\d:[0-5]\d:[0-5]\d(?:\.(\d{1,6}))?$`)
)

func exactTemporal(column types.Type, v types.Value) (types.Value, bool) {
	var text []byte
	if v.Type.Kind.IsTemporal() {
		text = textOf(v)
	} else if v.Type.Kind == types.String && !v.Type.Has(types.BinaryLiteral) {
		text = types.Transcode(v.Bytes, v.Type.Collation, types.Utf8mb4Default)
	}
	fits := func(fraction []byte) bool { return len(bytes.TrimRight(fraction, "0")) <= int(column.Scale) }
	if column.Kind == types.Time {
		if match := plainTime.FindSubmatch(text); match != nil && fits(match[1]) {
			return parsed(column, text)
		}
		return v, false
	}
	match := plainDateTime.FindSubmatch(text)
	if match == nil || !fits(match[3]) {
		return v, false
	}
	day, clock := match[1], string(match[2])
	if date, err := time.Parse(time.DateOnly, string(day)); err != nil || date.Year() == 0 {
		return v, false
	}
	if clock == "" || clock == "00:00:00" && column.Kind == types.Date {
		return parsed(types.Type{Kind: types.Date}, day)
	}
	if column.Kind == types.Date {
		return v, false
	}
	return parsed(column, text)
}

func parsed(t types.Type, text []byte) (types.Value, bool) {
	vector := types.NewVector(t, 1)
	if vector.ParseText(0, text) != nil {
		return types.Value{}, false
	}
	return vector.Value(0), true
}

func exactString(column types.Type, v types.Value) (types.Value, bool) {
	if !v.Type.Kind.IsText() || !v.Type.Collation.Supported() && v.Type.Coercibility != types.Coercible {
		return v, false
	}
	text := types.Transcode(v.Bytes, v.Type.Collation, column.Collation)
	if !bytes.Equal(types.Transcode(text, column.Collation, v.Type.Collation), v.Bytes) ||
		!hashable(column.Collation, text) {
		return v, false
	}
	missing := int(column.Length) - len(text)
	if missing > 0 && column.Collation == types.Binary && column.Has(types.FixedLength) {
		text = slices.Concat(text, make([]byte, missing))
	}
	return types.Value{Type: column, Bytes: text}, true
}

// hashable reports whether text is valid in the collation's character set. It also leaves out
// U+FFFF, the one character whose weight in the older Unicode collations only a node knows.
func hashable(collation types.Collation, text []byte) bool {
	var last rune
	switch collation.Charset() {
	case "ascii":
		last = utf8.RuneSelf - 1
	case "utf8mb3":
		last = 0xFFFF
	case "utf8mb4":
		last = utf8.MaxRune
	default:
		return true
	}
	return utf8.Valid(text) && !bytes.ContainsFunc(text, func(r rune) bool { return r > last || r == 0xFFFF })
}

// Package types defines MySQL's values: their types, collations, text forms and ordering, and the
// column vectors that carry them.
//
// A [Vector] holds one column of a batch in a typed slice. A [Value] boxes a single value and is for
// constants and keys, never for rows in bulk. Conversions that can warn live in package functions.
package types

import "fmt"

// Kind is a MySQL type without its length, scale or collation.
type Kind uint8

// The kinds, with how a vector stores each.
const (
	Null      Kind = iota // the type of a bare NULL; Ints
	Int                   // Ints
	Uint                  // Ints, holding the bits of a uint64
	Year                  // Ints
	Bit                   // Ints, holding the bits of a uint64
	Float                 // Floats, holding a float32's exact value
	Double                // Floats
	Numeric               // DECIMAL; Decimals
	Date                  // Ints, packed like DateTime
	DateTime              // Ints, packed so that integer order is time order
	Timestamp             // Ints, packed like DateTime, in the session's time zone
	Time                  // Ints, signed microseconds
	String                // Bytes in the collation's character set; binary strings too
	Enum                  // Bytes, the member's text
	Set                   // Bytes, the members' text
	JSON                  // Bytes, MySQL's normalized text in utf8mb4
	Geometry              // Bytes, MySQL's internal form
)

var kindNames = [...]string{
	Null: "null", Int: "bigint", Uint: "bigint unsigned", Year: "year", Bit: "bit", Float: "float", Double: "double",
	Numeric: "decimal", Date: "date", DateTime: "datetime", Timestamp: "timestamp", Time: "time", String: "varchar",
	Enum: "enum", Set: "set", JSON: "json", Geometry: "geometry",
}

func (k Kind) String() string { return kindNames[k] }

// IsInteger reports whether the kind is Int, Uint, Year or Bit.
func (k Kind) IsInteger() bool { return Int <= k && k <= Bit }

// IsNumber reports whether the kind is an integer, Float, Double or Numeric.
func (k Kind) IsNumber() bool { return Int <= k && k <= Numeric }

// IsTemporal reports whether the kind is Date, DateTime, Timestamp or Time.
func (k Kind) IsTemporal() bool { return Date <= k && k <= Time }

// HasDate reports whether the kind is Date, DateTime or Timestamp, whose values are a [Moment].
func (k Kind) HasDate() bool { return Date <= k && k <= Timestamp }

// IsText reports whether the kind is String, Enum or Set.
func (k Kind) IsText() bool { return String <= k && k <= Set }

// Storage names the slice of a [Vector] that holds a kind.
type Storage uint8

// The storage classes.
const (
	InInts Storage = iota
	InFloats
	InDecimals
	InBytes
)

// Storage returns where values of the kind are kept.
func (k Kind) Storage() Storage {
	switch {
	case k >= String:
		return InBytes
	case k == Numeric:
		return InDecimals
	case k == Float || k == Double:
		return InFloats
	}
	return InInts
}

// Coercibility decides whose collation is used when two strings are combined: the lower value wins.
type Coercibility uint8

// MySQL's coercibility levels, as COERCIBILITY() reports them.
const (
	Explicit Coercibility = iota
	NoCollation
	Implicit
	SystemConstant
	Coercible
	FromNumber
	Ignorable
)

// FloatingScale is the Scale of a FLOAT or DOUBLE that prints as many digits as it needs.
const FloatingScale = 31

// Type is the static type of a column or expression. Types compare with ==.
type Type struct {
	Kind Kind
	// Scale counts digits after the point, of a number or of seconds.
	Scale uint8
	// Length counts digits of a number, characters of a string or bits of a BIT.
	Length       uint32
	Collation    Collation
	Coercibility Coercibility
	Traits       Traits
	// Members lists the values of an ENUM or SET in their declared order.
	Members *[]string
}

// String formats the type much as a column definition would.
func (t Type) String() string {
	switch {
	case t.Kind == Numeric, t.Kind.Storage() == InFloats && t.Scale < FloatingScale:
		return fmt.Sprintf("%s(%d,%d)", t.Kind, t.Length, t.Scale)
	case t.Kind == String && t.Collation == Binary:
		return fmt.Sprintf("varbinary(%d)", t.Length)
	case t.Kind == String, t.Kind == Bit:
		return fmt.Sprintf("%s(%d)", t.Kind, t.Length)
	case t.Kind.IsTemporal() && t.Scale > 0:
		return fmt.Sprintf("%s(%d)", t.Kind, t.Scale)
	}
	return t.Kind.String()
}

// Traits are the properties by which MySQL treats expressions of the same kind differently.
type Traits uint16

// The traits.
const (
	// Boolean marks a truth value, which JSON functions turn into true or false.
	Boolean Traits = 1 << iota
	// BinaryLiteral marks x'..' and b'..', which are numbers where a number is wanted.
	BinaryLiteral
	// Unrounded marks a DECIMAL that may hold more digits than Scale, as a quotient does until it
	// is shown or stored.
	Unrounded
	// ZeroFill marks a number whose text is padded with zeros to Length.
	ZeroFill
	// FixedLength marks CHAR and BINARY columns.
	FixedLength
	// OwnScale, together with Unrounded, marks a DECIMAL that has no hidden digits and is shown with each value's own
	// scale, which may be less than Scale. IF(c, 1, 2.50) is one until it is stored.
	OwnScale
	// Stored marks a string column of a UNION, which takes a number's value rather than its text.
	Stored
	// ZeroIfInvalid marks a date operand of a comparison for which unreadable text is the zero date.
	ZeroIfInvalid
	// ErrorIfInvalid marks a date operand of a comparison for which unreadable text is an error.
	ErrorIfInvalid
	// Tolerant marks a DOUBLE operand of a comparison that ignores the digits beyond Scale.
	Tolerant
)

// Has reports whether the type has the trait.
func (t Type) Has(trait Traits) bool { return t.Traits&trait != 0 }

// HasExtraDecimals reports whether a DECIMAL has more than any column can, as a long literal does.
func (t Type) HasExtraDecimals() bool { return t.Kind == Numeric && t.Scale > MaxScale }

// Types that expressions commonly have.
var (
	NullType   = Type{Kind: Null, Collation: Binary, Coercibility: Ignorable}
	BoolType   = Type{Kind: Int, Length: 1, Traits: Boolean}
	IntType    = Type{Kind: Int, Length: 19}
	UintType   = Type{Kind: Uint, Length: 20}
	DoubleType = Type{Kind: Double, Length: 23, Scale: FloatingScale}
)

// DecimalType returns DECIMAL(precision, scale).
func DecimalType(precision, scale int) Type {
	return Type{Kind: Numeric, Length: uint32(precision), Scale: uint8(scale)}
}

// StringType returns a string of up to length characters.
func StringType(length int, collation Collation, coercibility Coercibility) Type {
	return Type{Kind: String, Length: uint32(length), Collation: collation, Coercibility: coercibility}
}

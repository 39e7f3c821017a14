package types

// Value is one boxed value. The field that holds it follows from Type.Kind, as in a [Vector].
type Value struct {
	Type    Type
	Null    bool
	Int     int64
	Float   float64
	Decimal Decimal
	Bytes   []byte
}

// NullValue returns the NULL of a type.
func NullValue(t Type) Value { return Value{Type: t, Null: true} }

// IntValue returns a BIGINT.
func IntValue(n int64) Value { return Value{Type: IntType, Int: n} }

// UintValue returns a BIGINT UNSIGNED.
func UintValue(n uint64) Value { return Value{Type: UintType, Int: int64(n)} }

// BoolValue returns TRUE or FALSE.
func BoolValue(b bool) Value {
	if b {
		return Value{Type: BoolType, Int: 1}
	}
	return Value{Type: BoolType}
}

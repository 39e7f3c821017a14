package types

// Decimal is an exact number of fixed width that carries its own scale.
type Decimal struct {
	magnitude [4]uint64
	scale     uint8
	negative  bool
}

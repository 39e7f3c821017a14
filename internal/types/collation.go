package types

// Collation is a MySQL collation by its id, which also fixes the character set.
type Collation uint16

// Collations that Shoal itself names.
const (
	Utf8mb3GeneralCI Collation = 33
	Utf8mb4Bin       Collation = 46
	Binary           Collation = 63
	Utf8mb4Default   Collation = 255
)

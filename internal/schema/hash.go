package schema

import (
	"bytes"
	"hash/crc32"
	"strconv"
	"strings"

	"github.com/shoal-sql/shoal/internal/types"
)

// HashVersion names the bucket hash of this file. Stored rows depend on it, so any change to a
// bucket needs a new version; docs/storage-format.md defines it.
const HashVersion = 1

// textHash says how the strings of a collation become bytes that are equal when the strings are.
type textHash struct {
	// weights names the collation whose weights are hashed. If empty, the bytes themselves are.
	weights string
	// space is dropped from the end, so that padding never matters.
	space string
}

// textHashes lists the collations that a shard key may have: those whose weights Shoal computes exactly as a node does.
// Strings that are equal in an accent- or case-sensitive collation are also equal in the insensitive one, so the three
// root 0900 collations all hash the single-level weights of utf8mb4_0900_ai_ci.
var textHashes = map[string]textHash{
	"binary":                 {},
	"ascii_bin":              {space: " "},
	"latin1_bin":             {space: " "},
	"utf8mb3_bin":            {space: " "},
	"utf8mb4_bin":            {space: " "},
	"utf8mb4_0900_bin":       {space: " "},
	"ascii_general_ci":       {"ascii_general_ci", " "},
	"latin1_swedish_ci":      {"latin1_swedish_ci", " "},
	"utf8mb3_general_ci":     {"utf8mb3_general_ci", "\x00 "},
	"utf8mb4_general_ci":     {"utf8mb4_general_ci", "\x00 "},
	"utf8mb3_unicode_ci":     {"utf8mb3_unicode_ci", "\x02\x09"},
	"utf8mb4_unicode_ci":     {"utf8mb4_unicode_ci", "\x02\x09"},
	"utf8mb4_unicode_520_ci": {"utf8mb4_unicode_520_ci", "\x02\x0a"},
	"utf8mb4_0900_ai_ci":     {"utf8mb4_0900_ai_ci", "\x02\x09"},
	"utf8mb4_0900_as_ci":     {"utf8mb4_0900_ai_ci", "\x02\x09"},
	"utf8mb4_0900_as_cs":     {"utf8mb4_0900_ai_ci", "\x02\x09"},
}

// KeyKind names the family of types whose equal values hash alike. It is empty for a type that
// cannot be part of a shard key.
func KeyKind(t types.Type) string {
	switch t.Kind {
	case types.Int, types.Uint, types.Numeric:
		return "number"
	case types.Year:
		return "year"
	case types.Bit:
		return "bit"
	case types.Date, types.DateTime:
		return "datetime"
	case types.Timestamp:
		return "timestamp"
	case types.Time:
		return "time"
	case types.String, types.Enum:
		if _, ok := textHashes[t.Collation.Name()]; ok {
			return t.Collation.Name()
		}
	}
	return ""
}

// KeyKinds lists the [KeyKind] of each shard key column. A join of two sharded tables is co-located if their lists are
// equal and it equates their key columns in order.
func (t *Table) KeyKinds() string {
	kinds := make([]string, len(t.ShardKey))
	for i, column := range t.ShardKey {
		kinds[i] = KeyKind(t.Columns[column].Type)
	}
	return strings.Join(kinds, ",")
}

// Bucket returns the bucket of a key, given one value for each key column as [LookupKey] or
// [StoredKey] returns it. A TIMESTAMP's text depends on a time zone, so one is given as its number
// of seconds since 1970.
func (t *Table) Bucket(key []types.Value) int {
	var sum checksum
	for i := range key {
		if i > 0 {
			sum.add([]byte{0})
		}
		var digits [20]byte
		switch v := &key[i]; {
		case v.Null:
			// NULL hashes like zero, because IS NULL also matches the zero date.
			sum.add([]byte{'0'})
		case v.Type.Kind == types.Int:
			sum.add(strconv.AppendInt(digits[:0], v.Int, 10))
		case v.Type.Kind.IsInteger():
			sum.add(strconv.AppendUint(digits[:0], uint64(v.Int), 10))
		case v.Type.Kind.IsText():
			sum.add(hashedText(t.Columns[t.ShardKey[i]].Type.Collation, v.Bytes))
		default:
			sum.add(hashedNumber(*v))
		}
	}
	return int(sum % Buckets)
}

// checksum is a running CRC-32. Package crc32 would move every key's digits to the heap.
type checksum uint32

func (c *checksum) add(data []byte) {
	crc := ^uint32(*c)
	for _, b := range data {
		crc = crc32.IEEETable[byte(crc)^b] ^ crc>>8
	}
	*c = checksum(^crc)
}

func hashedText(collation types.Collation, text []byte) []byte {
	hash := textHashes[collation.Name()]
	if hash.weights != "" {
		weights, _ := types.CollationByName(hash.weights)
		text = weights.AppendWeights(nil, text)
	}
	for hash.space != "" && bytes.HasSuffix(text, []byte(hash.space)) {
		text = text[:len(text)-len(hash.space)]
	}
	return text
}

// hashedNumber returns the shortest text of a decimal, or of a date or time read as a number.
func hashedNumber(v types.Value) []byte {
	text, negative := bytes.CutPrefix(textOf(v), []byte{'-'})
	if v.Type.Kind == types.Date {
		text = append(text, "000000"...)
	}
	whole, fraction, _ := bytes.Cut(text, []byte{'.'})
	var number []byte
	for _, c := range whole {
		if c >= '1' && c <= '9' || c == '0' && len(number) > 0 {
			number = append(number, c)
		}
	}
	if len(number) == 0 {
		number = append(number, '0')
	}
	fraction = bytes.TrimRight(fraction, "0")
	if len(fraction) > 0 {
		number = append(append(number, '.'), fraction...)
	}
	if negative && string(number) != "0" {
		return append([]byte{'-'}, number...)
	}
	return number
}

func textOf(v types.Value) []byte { return types.ConstVector(v).AppendText(nil, 0) }

package types

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"
	"strings"
	"unicode/utf8"
)

// commonWeights caches the weights that comparisons need most often.
type commonWeights struct {
	space []byte
	// ascii is set if each ASCII character has one weight whatever surrounds it. Zero marks a
	// character that takes the general path.
	ascii *[256]uint16
}

func (c Collation) common() *commonWeights {
	info := c.info()
	info.loadWeights.Do(func() {
		info.weights.space = c.appendSortBytes(nil, Transcode([]byte{' '}, ASCIIGeneralCI, c))
		_, family, _ := strings.Cut(info.name, "_")
		plain := family == "0900_ai_ci" || family == "general_ci" || family == "unicode_ci" ||
			family == "swedish_ci" && !info.utf8
		if !plain || !info.utf8 && info.maxBytes > 1 || info.rules == nil {
			return
		}
		info.weights.ascii = new([256]uint16)
		for b := range byte(utf8.RuneSelf) {
			if weight := c.AppendWeights(nil, []byte{b}); len(weight) == len(info.weights.space) {
				info.weights.ascii[b] = uint16(bigEndian(weight))
			}
		}
	})
	return &info.weights
}

// AppendWeights appends what WEIGHT_STRING returns for text. The collation must be supported, or have its weights.
func (c Collation) AppendWeights(dst, text []byte) []byte {
	if rules := c.info().rules; rules != nil {
		return rules.WeightString(dst, text, 0)
	}
	if table := c.info().table.Load(); table != nil {
		return table.appendWeights(dst, Transcode(text, c, Utf8mb4Default))
	}
	return append(dst, text...)
}

// appendSortBytes appends bytes that order as the weights do, and are shorter where possible.
func (c Collation) appendSortBytes(dst, text []byte) []byte {
	if c.info().bytewise {
		return append(dst, text...)
	}
	return c.AppendWeights(dst, text)
}

// A Collator compares strings of one supported collation. It keeps scratch space, so it is for one
// goroutine.
type Collator struct {
	collation           Collation
	bytewise, padsSpace bool
	commonWeights
	left, right []byte
}

// NewCollator returns a Collator for the collation.
func NewCollator(c Collation) *Collator {
	return &Collator{collation: c, bytewise: c.info().bytewise, padsSpace: c.PadsSpace(), commonWeights: *c.common()}
}

// Compare returns a negative number, zero or a positive number as a sorts before, with or after b.
func (c *Collator) Compare(a, b []byte) int {
	if c.bytewise {
		return c.compareWeights(a, b)
	}
	if c.ascii != nil {
		n := 0
		for ; n < len(a) && n < len(b); n++ {
			x, y := c.ascii[a[n]], c.ascii[b[n]]
			if x == 0 || y == 0 {
				break
			}
			if x != y {
				return cmp.Compare(x, y)
			}
		}
		if n == len(a) && n == len(b) {
			return 0
		}
	}
	c.left, c.right = c.appendWeights(c.left[:0], a), c.appendWeights(c.right[:0], b)
	return c.compareWeights(c.left, c.right)
}

func (c *Collator) compareWeights(a, b []byte) int {
	if !c.padsSpace {
		return bytes.Compare(a, b)
	}
	n := min(len(a), len(b))
	if order := bytes.Compare(a[:n], b[:n]); order != 0 {
		return order
	}
	return c.compareWithSpaces(a[n:]) - c.compareWithSpaces(b[n:])
}

func (c *Collator) compareWithSpaces(weights []byte) int {
	for bytes.HasPrefix(weights, c.space) {
		weights = weights[len(c.space):]
	}
	if len(weights) == 0 {
		return 0
	}
	return bytes.Compare(weights, c.space)
}

func (c *Collator) appendWeights(dst, text []byte) []byte {
	if c.ascii == nil || len(c.space) != 2 {
		return c.collation.appendSortBytes(dst, text)
	}
	start, ascii := len(dst), c.ascii
	dst = slices.Grow(dst, 2*len(text))[:start+2*len(text)]
	weights := dst[start:]
	for i, b := range text {
		weight := ascii[b]
		if weight == 0 {
			return c.collation.appendSortBytes(dst[:start], text)
		}
		binary.BigEndian.PutUint16(weights[2*i:], weight)
	}
	return dst
}

// AppendIdentity appends bytes that are the same for two strings exactly when they compare equal.
func (c *Collator) AppendIdentity(dst, text []byte) []byte {
	start := len(dst)
	dst = c.appendWeights(dst, text)
	for c.padsSpace && bytes.HasSuffix(dst[start:], c.space) {
		dst = dst[:len(dst)-len(c.space)]
	}
	return dst
}

// The tags of a padded string's order key. The end of the string compares like an infinite run of spaces, so it sorts
// after the weights below a space's and before those above.
const (
	belowSpace = iota + 1
	endOfPadded
	aboveSpaceAfterGap
	aboveSpace
)

// appendOrder appends a prefix-free key that orders as Compare does.
func (c *Collator) appendOrder(dst, text []byte) []byte {
	c.left = c.AppendIdentity(c.left[:0], text)
	if !c.padsSpace {
		return appendTerminated(dst, c.left)
	}
	var gap uint32
	for rest := c.left; len(rest) > 0; {
		weight := rest[:min(len(c.space), len(rest))]
		rest = rest[len(weight):]
		switch order := bytes.Compare(weight, c.space); {
		case order == 0:
			gap++
			continue
		case order < 0:
			dst = appendUint32(append(dst, belowSpace), gap)
		case gap > 0:
			dst = appendUint32(append(dst, aboveSpaceAfterGap), ^gap)
		default:
			dst = append(dst, aboveSpace)
		}
		dst, gap = append(dst, weight...), 0
	}
	return append(dst, endOfPadded)
}

// A Pattern is a compiled LIKE pattern.
type Pattern interface {
	Match(text []byte) bool
}

// Like compiles a LIKE pattern for a supported collation. The pattern's bytes must not change.
func (c Collation) Like(pattern []byte, escape rune) Pattern {
	return c.info().rules.Wildcard(pattern, '_', '%', escape)
}

// ASCIIClasses returns a table that maps two ASCII characters to the same byte exactly when the
// collation finds them equal, or nil if that depends on more than the two. Other bytes, and
// characters without a weight, map to 0.
func (c Collation) ASCIIClasses() *[256]byte {
	weights := c.common().ascii
	if weights == nil && !c.info().bytewise {
		return nil
	}
	classes, first := new([256]byte), map[uint16]byte{0: 0}
	for b := range byte(utf8.RuneSelf) {
		weight := uint16(b)
		if weights != nil {
			weight = weights[b]
		}
		if _, ok := first[weight]; !ok {
			first[weight] = b
		}
		classes[b] = first[weight]
	}
	return classes
}

package functions

import (
	"encoding/binary"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
)

func init() {
	define("UPPER", 1, 1, changeCase(unicode.UpperCase, 'a'))
	define("LOWER", 1, 1, changeCase(unicode.LowerCase, 'A'))
	alias(scalars, "UPPER", "UCASE")
	alias(scalars, "LOWER", "LCASE")
}

// MySQL's collations know the letters of an older Unicode than Go does. These are the ranges in
// which they leave Go's letters unchanged.
var (
	caselessInUnicode9 = [][2]rune{
		{0x0282, 0x0282}, {0x10D0, 0x10FF}, {0x1C90, 0x1CBF}, {0x1D8E, 0x1D8E}, {0x2C2F, 0x2C2F}, {0x2C5F, 0x2C5F},
		{0xA794, 0xA794}, {0xA7B8, 0xA7F6}, {0x10570, 0x105BC}, {0x16E40, 0x16E7F},
	}
	caselessInUnicode3 = [][2]rune{
		{0x0180, 0x0180}, {0x019A, 0x019A}, {0x019E, 0x019E}, {0x0220, 0x0220}, {0x023A, 0x0252}, {0x025C, 0x025C},
		{0x0261, 0x0261}, {0x0265, 0x0266}, {0x026A, 0x026C}, {0x0271, 0x0271}, {0x027D, 0x027D}, {0x0282, 0x0282},
		{0x0287, 0x0287}, {0x0289, 0x0289}, {0x028C, 0x028C}, {0x029D, 0x029E}, {0x0370, 0x037F}, {0x03CF, 0x03CF},
		{0x03D7, 0x03D9}, {0x03F3, 0x03FF}, {0x048A, 0x048B}, {0x04C0, 0x04C0}, {0x04C5, 0x04C6},
		{0x04C9, 0x04CA}, {0x04CD, 0x04CF}, {0x04F6, 0x04F7}, {0x04FA, 0x052F}, {0x10A0, 0x1D8E}, {0x1E9E, 0x1E9E},
		{0x1EFA, 0x1EFF}, {0x2132, 0x214E}, {0x2183, 0x2184}, {0x2C00, 0xABBF}, {0x10000, unicode.MaxRune},
	}
)

// letterMap returns how a collation changes the case of a letter, or nil if Shoal does not know.
func letterMap(c types.Collation, to int) func(rune) rune {
	within := func(ranges [][2]rune, r rune) bool {
		return slices.ContainsFunc(ranges, func(span [2]rune) bool { return span[0] <= r && r <= span[1] })
	}
	_, family, _ := strings.Cut(c.Name(), "_")
	switch {
	case !c.IsUTF8():
	case strings.HasPrefix(family, "0900_"):
		return func(r rune) rune {
			if within(caselessInUnicode9, r) {
				return r
			}
			return unicode.To(to, r)
		}
	case family == "general_ci", family == "unicode_ci", family == "bin":
		return func(r rune) rune {
			if r == 'ϲ' && to == unicode.UpperCase {
				return 'Σ' // the lunate sigma had no capital of its own yet
			}
			if within(caselessInUnicode3, r) {
				return r
			}
			return unicode.To(to, r)
		}
	}
	return nil
}

// changeCase resolves UPPER or LOWER, which changes the ASCII letters from first on.
func changeCase(to int, first byte) resolver {
	return func(r *Request) (*Call, error) {
		rank, err := firstText(r)
		if err != nil {
			return nil, err
		}
		args := allIn(r.types(), rank.collation)
		result, change := stringType(textLength(args[0]), rank), letterMap(rank.collation, to)
		if rank.collation == types.Binary {
			return strict(result, args, copyArgument)
		}
		if change == nil {
			return nil, ErrNoKernel
		}
		return strict(result, args, eachRow(func(r *row) {
			if text := r.bytes(0); !flipASCIILetters(r.alloc(len(text)), text, first) {
				r.changeLetters(text, change)
			}
		}))
	}
}

// flipASCIILetters changes the case of the 26 letters from first, eight bytes at a time. It reports
// false if text is not ASCII.
func flipASCIILetters(dst, text []byte, first byte) bool {
	const ones, highBits, caseBit, letters = 0x0101010101010101, 0x8080808080808080, 0x20, 26
	fromFirst, pastLast := ones*uint64(0x80-first), ones*uint64(0x80-first-letters)
	var seen uint64
	for ; len(text) >= 8; dst, text = dst[8:], text[8:] {
		word := binary.LittleEndian.Uint64(text)
		isLetter := (word + fromFirst) &^ (word + pastLast) & highBits
		binary.LittleEndian.PutUint64(dst, word^isLetter>>2)
		seen |= word
	}
	for i, b := range text {
		dst[i] = b ^ caseBit*byte(truth(b-first < letters))
		seen |= uint64(b)
	}
	return seen&highBits == 0
}

func (r *row) changeLetters(text []byte, change func(rune) rune) {
	changed := r.out.Bytes[r.i][:0]
	for len(text) > 0 {
		letter, width := utf8.DecodeRune(text)
		if letter == utf8.RuneError && width == 1 {
			break
		}
		letter = change(letter)
		if utf8.RuneLen(letter) > width {
			// MySQL converts in place, and garbles the text that follows.
			r.err = sqlerr.Unsupported("changing the case of %c across nodes", letter)
			return
		}
		changed, text = utf8.AppendRune(changed, letter), text[width:]
	}
	r.setShared(changed)
}

package functions

import (
	"encoding/binary"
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

// changeCase resolves UPPER or LOWER, which changes the ASCII letters from first on.
func changeCase(to int, first byte) resolver {
	return func(r *Request) (*Call, error) {
		rank, err := firstText(r)
		if err != nil {
			return nil, err
		}
		args := allIn(r.types(), rank.collation)
		result, change := stringType(textLength(args[0]), rank), rank.collation.LetterMap(to)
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

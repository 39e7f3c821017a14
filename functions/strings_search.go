package functions

import (
	"bytes"
	"math"

	"github.com/shoal-sql/shoal/internal/types"
)

func init() {
	define("REPLACE", 3, 3, onText(math.MaxUint32, replace, 1, 2))
	define("SUBSTRING_INDEX", 3, 3, onText(0, substringIndex, 1))
	define("LTRIM", 1, 1, trimSpaces(true, false))
	define("RTRIM", 1, 1, trimSpaces(false, true))
	define("TRIM", 1, 2, resolveTrim)
	define("INSTR", 2, 2, locate(0, 1))
	define("LOCATE", 2, 3, locate(1, 0))
}

func replace(r *row, _ types.Collation, s *Settings) {
	text, old, replacement := r.bytes(0), r.bytes(1), r.bytes(2)
	built := r.scratch[:0]
	for len(old) > 0 {
		before, after, found := bytes.Cut(text, old)
		if !found {
			break
		}
		built, text = append(append(built, before...), replacement...), after
		if !r.fitsPacket(int64(len(built)+len(text)), "REPLACE", s) {
			return
		}
	}
	r.setBuilt(append(built, text...))
}

func substringIndex(r *row, c types.Collation, _ *Settings) {
	text, delimiter, count := r.bytes(0), r.bytes(1), r.count(2)
	if count == 0 || len(delimiter) == 0 {
		r.setShared(nil)
		return
	}
	r.setShared(text)
	if count < 0 && c.MaxBytes() == 1 {
		// Delimiters may overlap, and MySQL finds them from the right only in one-byte character sets.
		end := len(text)
		for ; count < 0 && end >= 0; count++ {
			end = bytes.LastIndex(text[:end], delimiter)
		}
		if end >= 0 {
			r.setShared(text[end+len(delimiter):])
		}
		return
	}
	wanted, found := count, int64(bytes.Count(text, delimiter))
	if count < 0 {
		wanted += found + 1
	}
	if wanted < 1 || wanted > found {
		return
	}
	rest := text
	for range wanted {
		_, rest, _ = bytes.Cut(rest, delimiter)
	}
	if count > 0 {
		rest = text[:len(text)-len(rest)-len(delimiter)]
	}
	r.setShared(rest)
}

func trimSpaces(leading, trailing bool) resolver {
	return onText(0, func(r *row, _ types.Collation, _ *Settings) {
		r.setShared(trimEnds(r.bytes(0), space, leading, trailing))
	})
}

// resolveTrim resolves TRIM. With two arguments, the first is the string to remove and the second is the text.
func resolveTrim(r *Request) (*Call, error) {
	if len(r.Args) == 1 {
		return trimSpaces(true, true)(r)
	}
	leading, trailing := r.Option != "TRAILING", r.Option != "LEADING"
	swapped := *r
	swapped.Args = []Argument{r.Args[1], r.Args[0]}
	call, err := onText(0, func(r *row, _ types.Collation, _ *Settings) {
		r.setShared(trimEnds(r.bytes(1), r.bytes(0), leading, trailing))
	}, 1)(&swapped)
	if err == nil {
		call.ArgTypes[0], call.ArgTypes[1] = call.ArgTypes[1], call.ArgTypes[0]
	}
	return call, err
}

// locate resolves a search for one argument in another, by the collation of the one searched in.
func locate(haystack, needle int) resolver {
	return func(r *Request) (*Call, error) {
		rank, err := firstText(&Request{Name: r.Name, Args: r.Args[haystack:], Settings: r.Settings})
		c := rank.collation
		if err != nil || !fitsAsItIs(r.Args[needle], c) {
			return nil, ErrNoKernel
		}
		args := r.each(asInteger)
		copy(args, allIn(r.types()[:2], c))
		return strict(integerType(10, false), args, eachRowWith(func() func(*row) {
			collator := types.NewCollator(c)
			return func(r *row) {
				position := int64(1)
				if len(r.args) > 2 {
					position = r.count(2)
				}
				r.setInt(find(r.bytes(haystack), r.bytes(needle), position, c, collator))
			}
		}))
	}
}

// find returns the position of the first substring, at or after the given position, that has the byte length of wanted
// and compares equal to it. It returns 0 if there is none.
func find(text, wanted []byte, position int64, c types.Collation, collator *types.Collator) int64 {
	if position < 1 || position > int64(c.CharCount(text))+1 {
		return 0
	}
	start := c.CharOffset(text, int(position-1))
	if len(wanted) == 0 {
		return int64(start) + 1 // MySQL counts this one in bytes
	}
	for text = text[start:]; len(text) >= len(wanted); position++ {
		stretch := text[:len(wanted)]
		if collator.Compare(stretch, wanted) == 0 && c.WellFormed(stretch) == len(stretch) {
			return position
		}
		text = text[c.CharWidth(text):]
	}
	return 0
}

// trimEnds removes any number of copies of unwanted from the chosen ends of text.
func trimEnds(text, unwanted []byte, leading, trailing bool) []byte {
	for leading && len(unwanted) > 0 && bytes.HasPrefix(text, unwanted) {
		text = text[len(unwanted):]
	}
	for trailing && len(unwanted) > 0 && bytes.HasSuffix(text, unwanted) {
		text = text[:len(text)-len(unwanted)]
	}
	return text
}

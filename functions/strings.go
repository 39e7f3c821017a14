package functions

import (
	"math"

	"github.com/shoal-sql/shoal/internal/types"
)

func init() {
	define("CONCAT", 1, many, resolveConcat)
	define("CONCAT_WS", 2, many, resolveConcatWithSeparator)
	define("SUBSTRING", 2, 3, onText(0, substring))
	alias(scalars, "SUBSTRING", "SUBSTR", "MID")
	define("LEFT", 2, 2, onText(0, func(r *row, c types.Collation, _ *Settings) {
		text := r.bytes(0)
		r.setShared(text[:c.CharOffset(text, r.length(1))])
	}))
	define("RIGHT", 2, 2, onText(0, func(r *row, c types.Collation, _ *Settings) {
		text := r.bytes(0)
		r.setShared(text[c.CharOffset(text, max(c.CharCount(text)-r.length(1), 0)):])
	}))
	define("REVERSE", 1, 1, onText(0, reverse))
	define("REPEAT", 2, 2, onText(math.MaxUint32, repeat))
	define("LPAD", 3, 3, onText(math.MaxUint32, pad("LPAD"), 2))
	define("RPAD", 3, 3, onText(math.MaxUint32, pad("RPAD"), 2))
	define("SPACE", 1, 1, resolveSpace)

	define("LENGTH", 1, 1, measure(func(text []byte, _ types.Collation) int { return len(text) }))
	define("BIT_LENGTH", 1, 1, measure(func(text []byte, _ types.Collation) int { return 8 * len(text) }))
	define("CHAR_LENGTH", 1, 1, measure(func(text []byte, c types.Collation) int { return c.CharCount(text) }))
	define("ASCII", 1, 1, measure(func(text []byte, _ types.Collation) int {
		if len(text) == 0 {
			return 0
		}
		return int(text[0])
	}))
	alias(scalars, "LENGTH", "OCTET_LENGTH")
	alias(scalars, "CHAR_LENGTH", "CHARACTER_LENGTH")
}

// length returns an integer argument as a number of characters, from 0 to more than any string has.
func (r *row) length(n int) int { return int(max(min(r.count(n), math.MaxInt32), 0)) }

// firstText returns the collation of a string function's first argument. Kernels take only character
// sets in which a search for bytes finds whole characters.
func firstText(r *Request) (textRank, error) {
	rank, err := commonRank(r.Name, r.types()[:1], r.Settings)
	c := rank.collation
	if err == nil && (!c.KeepsASCII() || !c.Supported() || c.MaxBytes() > 1 && !c.IsUTF8()) {
		err = ErrNoKernel
	}
	return rank, err
}

// onText resolves a function that transforms its first argument, and lengthens it by at most growth characters. The
// arguments at the given positions are text of the same collation; the rest are integers.
func onText(growth uint64, body func(*row, types.Collation, *Settings), texts ...int) resolver {
	return func(r *Request) (*Call, error) {
		rank, err := firstText(r)
		if err != nil {
			return nil, err
		}
		s, args := r.Settings, r.each(asInteger)
		args[0] = textIn(r.Args[0].Type, rank.collation)
		for _, n := range texts {
			args[n] = textIn(r.Args[n].Type, rank.collation)
			if !fitsAsItIs(r.Args[n], rank.collation) {
				return nil, ErrNoKernel
			}
		}
		return strict(stringType(textLength(args[0])+growth, rank), args, eachRow(func(r *row) {
			body(r, rank.collation, s)
		}))
	}
}

// fitsAsItIs reports whether an argument is certain to convert to a collation without loss.
func fitsAsItIs(arg Argument, c types.Collation) bool {
	source := rankOf(arg.Type).collation
	return arg.Type.Kind.Storage() != types.InBytes && arg.Type.Kind != types.Bit || keepsBytes(source, c) ||
		source != types.Binary && c.Charset() == "utf8mb4" ||
		arg.Value != nil && source.KeepsASCII() && types.IsASCII(arg.Value.Bytes)
}

func measure(of func([]byte, types.Collation) int) resolver {
	return func(r *Request) (*Call, error) {
		args := r.each(asBytes)
		c := rankOf(args[0]).collation
		if !c.Supported() {
			return nil, ErrNoKernel
		}
		return strict(integerType(10, false), args, eachRow(func(r *row) { r.setInt(int64(of(r.bytes(0), c))) }))
	}
}

// concatTypes leaves integers as they are where their digits can be written straight into the result.
func concatTypes(r *Request) (result types.Type, args []types.Type, err error) {
	rank, err := commonRank(r.Name, r.types(), r.Settings)
	args = allIn(r.types(), rank.collation)
	var length uint64
	for n, arg := range r.Args {
		length += textLength(arg.Type)
		if arg.Type.Kind == types.Int && rank.collation.KeepsASCII() {
			args[n] = arg.Type
		}
	}
	return stringType(length, rank), args, err
}

func (r *row) appendText(dst []byte, n int) []byte {
	arg := r.args[n]
	if arg.Type.Kind == types.Int {
		return arg.AppendText(dst, arg.Slot(r.i))
	}
	return append(dst, arg.Bytes[arg.Slot(r.i)]...)
}

func resolveConcat(r *Request) (*Call, error) {
	s := r.Settings
	result, args, err := concatTypes(r)
	if err != nil {
		return nil, err
	}
	return strict(result, args, eachRow(func(r *row) {
		text := r.scratch[:0]
		for n := range r.args {
			text = r.appendText(text, n)
			if !r.fitsPacket(int64(len(text)), "CONCAT", s) {
				return
			}
		}
		r.setBuilt(text)
	}))
}

func resolveConcatWithSeparator(r *Request) (*Call, error) {
	s := r.Settings
	result, args, err := concatTypes(r)
	result = stringType(uint64(result.Length)+textLength(args[0])*uint64(len(args)), rankOf(result))
	return &Call{Type: result, ArgTypes: args, NewKernel: eachRow(func(r *row) {
		if r.isNull(0) {
			r.setNull()
			return
		}
		text, started := r.scratch[:0], false
		for n := 1; n < len(r.args); n++ {
			if r.isNull(n) {
				continue
			}
			if started {
				text = r.appendText(text, 0)
			}
			text, started = r.appendText(text, n), true
			if !r.fitsPacket(int64(len(text)), "CONCAT_WS", s) {
				return
			}
		}
		r.setBuilt(text)
	})}, err
}

func substring(r *row, c types.Collation, _ *Settings) {
	text, start := r.bytes(0), r.count(1)
	if start < 0 {
		start += int64(c.CharCount(text)) + 1
	}
	if start <= 0 || start > int64(len(text)) {
		r.setShared(nil)
		return
	}
	text = text[c.CharOffset(text, int(start-1)):]
	if len(r.args) > 2 {
		text = text[:c.CharOffset(text, r.length(2))]
	}
	r.setShared(text)
}

func reverse(r *row, c types.Collation, _ *Settings) {
	text := r.bytes(0)
	for reversed := r.alloc(len(text)); len(text) > 0; {
		width := c.CharWidth(text)
		copy(reversed[len(text)-width:], text[:width])
		text = text[width:]
	}
}

// fillWith repeats pattern, which is not empty, over all of dst.
func fillWith(dst, pattern []byte) {
	for done := copy(dst, pattern); done < len(dst); {
		done += copy(dst[done:], dst[:done])
	}
}

func repeat(r *row, _ types.Collation, s *Settings) {
	text := r.bytes(0)
	if size := int64(len(text)) * int64(r.length(1)); r.fitsPacket(size, "REPEAT", s) {
		fillWith(r.alloc(int(size)), text)
	}
}

func resolveSpace(r *Request) (*Call, error) {
	s := r.Settings
	if !s.Collation.KeepsASCII() {
		return nil, ErrNoKernel
	}
	return strict(connectionText(math.MaxUint32, s), r.each(asInteger), eachRow(func(r *row) {
		if n := r.length(0); r.fitsPacket(int64(n), "SPACE", s) {
			fillWith(r.alloc(n), space)
		}
	}))
}

var space = []byte{' '}

func pad(function string) func(*row, types.Collation, *Settings) {
	return func(r *row, c types.Collation, s *Settings) {
		text, length, filler := r.bytes(0), r.length(1), r.bytes(2)
		missing := length - c.CharCount(text)
		switch {
		case r.count(1) < 0:
			r.setNull()
		case missing <= 0:
			r.setShared(text[:c.CharOffset(text, length)])
		case !r.fitsPacket(int64(length)*int64(c.MaxBytes()), function, s):
		case len(filler) == 0:
			r.setShared(nil)
		default:
			chars := c.CharCount(filler)
			size := missing/chars*len(filler) + c.CharOffset(filler, missing%chars)
			padded := r.alloc(len(text) + size)
			if function == "LPAD" {
				fillWith(padded[:size], filler)
				copy(padded[size:], text)
			} else {
				fillWith(padded[copy(padded, text):], filler)
			}
		}
	}
}

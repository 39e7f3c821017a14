package functions

import "github.com/shoal-sql/shoal/internal/types"

func init() { define("DATE_FORMAT", 2, 2, resolveDateFormat) }

// A datePiece appends one part of a formatted date.
type datePiece func(dst []byte, m types.Moment) []byte

func padded(width int, part func(types.Moment) int) datePiece {
	return func(dst []byte, m types.Moment) []byte { return types.AppendPadded(dst, uint64(part(m)), width) }
}

func hour(m types.Moment) int { return int(m.Clock() / types.Hour) }

func hourOfTwelve(m types.Moment) int { return (hour(m)+11)%12 + 1 }

func second(m types.Moment) int { return int(m.Clock() / types.Second % 60) }

// dateSpecifiers has those that need neither a locale nor a week's number.
var dateSpecifiers = map[byte]datePiece{
	'Y': padded(4, types.Moment.Year), 'y': padded(2, func(m types.Moment) int { return m.Year() % 100 }),
	'm': padded(2, types.Moment.Month), 'c': padded(1, types.Moment.Month),
	'd': padded(2, types.Moment.Day), 'e': padded(1, types.Moment.Day),
	'H': padded(2, hour), 'k': padded(1, hour),
	'h': padded(2, hourOfTwelve), 'I': padded(2, hourOfTwelve), 'l': padded(1, hourOfTwelve),
	'i': padded(2, func(m types.Moment) int { return int(m.Clock() / types.Minute % 60) }),
	's': padded(2, second), 'S': padded(2, second),
	'f': padded(types.MaxFraction, func(m types.Moment) int { return int(m.Clock() % types.Second) }),
	'T': func(dst []byte, m types.Moment) []byte { return types.AppendTime(dst, m.Clock(), 0) },
	'p': func(dst []byte, m types.Moment) []byte { return append(dst, "AP"[hour(m)/12], 'M') },
	'%': literalPiece('%'),
}

func literalPiece(b byte) datePiece {
	return func(dst []byte, _ types.Moment) []byte { return append(dst, b) }
}

func resolveDateFormat(r *Request) (*Call, error) {
	const longestPiece = len("HH:MM:SS")
	s, format := r.Settings, r.Args[1].Value
	if !r.takesDates(1) || format == nil || format.Type.Kind != types.String || len(format.Bytes) == 0 ||
		format.Type.Collation != s.Collation || !s.Collation.IsUTF8() && !types.IsASCII(format.Bytes) ||
		!s.Collation.KeepsASCII() {
		return nil, ErrNoKernel
	}
	var pieces []datePiece
	for text := format.Bytes; len(text) > 0; text = text[1:] {
		piece := literalPiece(text[0])
		if text[0] == '%' && len(text) > 1 {
			text = text[1:]
			piece = dateSpecifiers[text[0]]
			if piece == nil {
				return nil, ErrNoKernel
			}
		}
		pieces = append(pieces, piece)
	}
	result := stringType(uint64(longestPiece*len(pieces)), rankOf(format.Type))
	return strict(result, r.types(), eachRow(func(r *row) {
		m, _, ok := r.readMoment(0, anyDate, s)
		if !ok {
			r.setNull()
			return
		}
		text := r.scratch[:0]
		for _, piece := range pieces {
			text = piece(text, m)
		}
		r.setBuilt(text)
	}))
}

package types

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"math"
	"strings"

	"github.com/shoal-sql/shoal/internal/sqlerr"
)

// ErrOpaqueJSON is the error for comparing a document whose text does not show the types of its values.
var ErrOpaqueJSON = sqlerr.Unsupported("comparing JSON that holds a date, time or binary string across nodes")

// The kinds of JSON value, in the order that MySQL gives them.
const (
	jsonEnd = iota
	jsonNull
	jsonNumber
	jsonString
	jsonObject
	jsonArray
	jsonFalse
	jsonTrue
)

// The characters that have a short escape in a JSON string, and the letters that stand for them.
const (
	jsonEscaped = "\"\\\b\f\n\r\t"
	jsonEscapes = `"\bfnrt`
)

// A JSONComparer orders documents in MySQL's normalized text. It keeps scratch space, so it is for
// one goroutine.
type JSONComparer struct {
	rest              []byte
	text, left, right []byte
}

// Compare orders two documents as the comparison operators do.
func (c *JSONComparer) Compare(a, b []byte) int {
	c.left, c.right = c.appendKey(c.left[:0], a), c.appendKey(c.right[:0], b)
	return bytes.Compare(c.left, c.right)
}

func (c *JSONComparer) appendKey(dst, document []byte) []byte {
	c.rest = document
	dst, _ = c.appendValue(dst)
	return dst
}

// jsonKey returns the keys of documents. ORDER BY looks only at the size of an array or object.
func jsonKey(sorting bool) KeyFunc {
	var c JSONComparer
	return func(dst []byte, v *Vector, i int32) []byte {
		if v.Nulls[i] {
			return append(dst, nullKey)
		}
		c.rest = v.Bytes[i]
		start := len(dst)
		dst, size := c.appendValue(dst)
		if sorting && (dst[start] == jsonArray || dst[start] == jsonObject) {
			return appendUint32(dst[:start+1], size)
		}
		return dst
	}
}

// next skips separators and returns the byte that follows, or 0 at the end.
func (c *JSONComparer) next() byte {
	c.rest = bytes.TrimLeft(c.rest, " ,:")
	if len(c.rest) == 0 {
		return 0
	}
	return c.rest[0]
}

func (c *JSONComparer) skip(n int) { c.rest = c.rest[min(n, len(c.rest)):] }

// appendValue consumes one value and appends its key. It also returns the size of a container.
func (c *JSONComparer) appendValue(dst []byte) (_ []byte, size uint32) {
	switch c.next() {
	case 'n':
		c.skip(len("null"))
		return append(dst, jsonNull), 0
	case 't':
		c.skip(len("true"))
		return append(dst, jsonTrue), 0
	case 'f':
		c.skip(len("false"))
		return append(dst, jsonFalse), 0
	case '"':
		return appendTerminated(append(dst, jsonString), c.unquote()), 0
	case '[':
		dst, size = c.appendElements(append(dst, jsonArray), ']')
		return append(dst, jsonEnd), size
	case '{':
		start := len(dst) + 1
		dst, size = c.appendElements(append(dst, jsonObject, 0, 0, 0, 0), '}')
		binary.BigEndian.PutUint32(dst[start:], size/2) // the smaller object comes first
		return dst, size / 2
	}
	n, length := scanNumeral(c.rest)
	c.skip(max(length, 1))
	var buffer [anyScale]byte
	digits, point := n.significant(buffer[:0])
	return appendNumberOrder(append(dst, jsonNumber), n.negative, digits, point), 0
}

func (c *JSONComparer) appendElements(dst []byte, end byte) (_ []byte, count uint32) {
	for c.skip(1); c.next() != end && len(c.rest) > 0; count++ {
		dst, _ = c.appendValue(dst)
	}
	c.skip(1)
	return dst, count
}

func (c *JSONComparer) unquote() []byte {
	c.text, c.rest = AppendJSONUnquoted(c.text[:0], c.rest)
	return c.text
}

// AppendJSONUnquoted appends the contents of the string that begins a document in normalized text,
// and returns what follows the string.
func AppendJSONUnquoted(dst, document []byte) (_, rest []byte) {
	for i := 1; i < len(document); i++ {
		switch b := document[i]; {
		case b == '"':
			return dst, document[i+1:]
		case b != '\\' || i+1 == len(document):
			dst = append(dst, b)
		case document[i+1] == 'u' && i+len(`\u0000`) <= len(document):
			dst, _ = hex.AppendDecode(dst, document[i+4:i+6]) // only control characters use \u
			i += len(`u0000`)
		default:
			i++
			dst = append(dst, jsonEscaped[max(strings.IndexByte(jsonEscapes, document[i]), 0)])
		}
	}
	return dst, nil
}

// AppendJSONQuoted appends utf8mb4 text as a JSON string.
func AppendJSONQuoted(dst, text []byte) []byte {
	dst = append(dst, '"')
	for i, b := range text {
		if b >= ' ' && b != '"' && b != '\\' {
			dst = append(dst, b)
		} else if short := strings.IndexByte(jsonEscaped, b); short >= 0 {
			dst = append(dst, '\\', jsonEscapes[short])
		} else {
			dst = hex.AppendEncode(append(dst, `\u00`...), text[i:i+1])
		}
	}
	return append(dst, '"')
}

// ReformattedJSONNumbers finds the numbers in a document that MySQL prints differently after it has parsed the
// document's text, and returns their new forms. For example, the DECIMAL 1.50 becomes the DOUBLE 1.5.
func ReformattedJSONNumbers(document []byte) (reformatted [][]byte) {
	const surelyExact = 15
	var scratch []byte
	for len(document) > 0 {
		if document[0] == '"' {
			scratch, document = AppendJSONUnquoted(scratch[:0], document)
			continue
		}
		number := document[:len(document)-len(bytes.TrimLeft(document, "0123456789.e+-"))]
		document = document[max(len(number), 1):]
		if len(number) <= surelyExact && !bytes.HasSuffix(number, []byte{'0'}) {
			continue
		}
		if f, ok := ParseFloat(number); ok && (bytes.ContainsRune(number, '.') || math.Abs(f) > math.MaxUint64) {
			if text := AppendJSONDouble(nil, f); !bytes.Equal(text, number) {
				reformatted = append(reformatted, text)
			}
		}
	}
	return reformatted
}

// AppendJSONDouble appends a DOUBLE as a document shows it.
func AppendJSONDouble(dst []byte, f float64) []byte {
	start := len(dst)
	dst = AppendFloat(dst, f, DoubleType)
	if !bytes.ContainsAny(dst[start:], ".e") {
		dst = append(dst, ".0"...)
	}
	return dst
}

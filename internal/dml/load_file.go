package dml

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// fileFormat finds the rows and fields of a file where MySQL's LOAD DATA does.
type fileFormat struct {
	syntax.FileFormat
	// fields is the number of fields that MySQL reads from a row before it skips to the line's end.
	fields int
	utf8   bool
}

// field is the text of a field without its quotes.
type field struct {
	text []byte
	// plain says that text is the value as it stands: it has no escape, and is not a NULL.
	plain bool
}

// scanRow appends the fields of the row at the start of data, and returns the row's length. No
// fields mean that no row is left.
func (f *fileFormat) scanRow(data []byte, fields []field) (_ []field, length int) {
	at := bytes.Index(data, f.LineStart)
	if at < 0 {
		return fields, len(data)
	}
	at += len(f.LineStart)
	for range f.fields {
		if at == len(data) {
			return fields, at
		}
		found, next, lineEnded := f.scanField(data, at)
		fields = append(fields, found)
		at = next
		if lineEnded {
			return fields, at
		}
	}
	return fields, f.skipLine(data, at)
}

// scanField reads the field that starts at data[at], and returns the place after its terminator.
func (f *fileFormat) scanField(data []byte, at int) (_ field, next int, lineEnded bool) {
	start, plain, quoted := at, true, int(data[at]) == f.Quote
	if quoted {
		start, at = at+1, at+1
	}
	for ; at < len(data); at++ {
		c, after := int(data[at]), at // after is where a terminator would stand if the field ended here
		doubled := at+1 < len(data) && data[at+1] == data[at]
		switch {
		case c == f.Escape && (f.Escape != f.Quote || doubled), quoted && c == f.Quote && doubled:
			plain, at = false, at+1
			continue
		case quoted && c == f.Quote && (at+1 < len(data) || f.Escape != f.Quote):
			after++
		case quoted:
			continue
		}
		text := data[start:at]
		switch rest := data[after:]; {
		case len(rest) == 0:
			return field{text, plain}, after, true
		case startsWith(rest, f.LineEnd):
			return field{text, plain && (quoted || !f.isNullWord(text))}, after + len(f.LineEnd), true
		case startsWith(rest, f.FieldEnd):
			return field{text, plain && (quoted || !f.isNullWord(text))}, after + len(f.FieldEnd), false
		}
	}
	// The data ended inside the field, so an opening quote is part of it.
	text := data[start:]
	return field{text, plain && !quoted && !f.isNullWord(text)}, len(data), true
}

func (f *fileFormat) isNullWord(text []byte) bool {
	return f.Quote != syntax.NoCharacter && string(text) == "NULL"
}

func startsWith(data, terminator []byte) bool {
	return len(terminator) > 0 && data[0] == terminator[0] && bytes.HasPrefix(data, terminator)
}

// skipLine returns the place after the next line terminator. Like MySQL, it ignores quotes, and trusts the length that
// the first byte of a UTF-8 character gives.
func (f *fileFormat) skipLine(data []byte, at int) int {
	for ; at < len(data); at++ {
		c := data[at]
		if f.utf8 && c >= 0xC2 && c < 0xF8 {
			at += [...]int{1, 1, 2, 3}[c>>4-0xC]
			if at >= len(data) || int(data[at]) == f.Escape {
				continue
			}
		}
		if int(data[at]) == f.Escape {
			at++
		} else if startsWith(data[at:], f.LineEnd) {
			return at + len(f.LineEnd)
		}
	}
	return len(data)
}

// longestRow bounds the memory that a file without line terminators can take.
const longestRow = 256 << 20

// rowReader cuts a stream into rows.
type rowReader struct {
	format *fileFormat
	source io.Reader
	// buffer holds what has been read, of which unread is the part after the last row.
	buffer, unread []byte
	ended          bool
	fields         []field
}

// next returns the next row and its fields, both valid until the next call, or io.EOF.
func (r *rowReader) next() ([]byte, []field, error) {
	row, err := r.take(func() (length int) {
		r.fields, length = r.format.scanRow(r.unread, r.fields[:0])
		return length
	})
	if err == nil && len(r.fields) == 0 {
		err = io.EOF
	}
	return row, r.fields, err
}

// skip drops lines as IGNORE n LINES does.
func (r *rowReader) skip(lines uint64) error {
	for ; lines > 0; lines-- {
		line, err := r.take(func() int { return r.format.skipLine(r.unread, 0) })
		if err != nil || len(line) == 0 {
			return err
		}
	}
	return nil
}

// take returns as many unread bytes as scan asks for, once further input cannot change scan's answer.
func (r *rowReader) take(scan func() int) ([]byte, error) {
	lookahead := len(r.format.FieldEnd) + len(r.format.LineEnd)
	for {
		length := scan()
		if r.ended || length+lookahead < len(r.unread) {
			taken := r.unread[:length]
			r.unread = r.unread[length:]
			return taken, nil
		}
		if err := r.fill(); err != nil {
			return nil, err
		}
	}
}

// fill at least doubles what is unread, so that a long row is scanned only a few times.
func (r *rowReader) fill() error {
	kept := len(r.unread)
	if kept > longestRow {
		return sqlerr.Unsupported("a row of more than %d MiB in LOAD DATA", longestRow>>20)
	}
	r.buffer = slices.Grow(append(r.buffer[:0], r.unread...), kept+1)
	r.unread = r.buffer
	// Not io.ReadFull, which would make a client that hangs up look like the end of its file.
	for len(r.unread) < cap(r.buffer) {
		n, err := r.source.Read(r.buffer[len(r.unread):cap(r.buffer)])
		r.unread = r.buffer[:len(r.unread)+n]
		r.ended = errors.Is(err, io.EOF)
		if r.ended {
			return nil
		}
		if err != nil {
			return err
		}
	}
	return nil
}

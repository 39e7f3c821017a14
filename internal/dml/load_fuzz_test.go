package dml

import (
	"bytes"
	"errors"
	"io"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// FuzzRows checks that a file's rows are its bytes in order, wherever the reads of it happen to end.
func FuzzRows(f *testing.F) {
	f.Add([]byte("h\r\n1,\"a\"\"\r\nb\"\r\n2,é\\\r\n,x\r\n3,\"open"), []byte(","), []byte("\r\n"), []byte{},
		[]byte(`"`), []byte(`\`), uint8(1), true)
	f.Add([]byte("xx>a||b;;>c"), []byte("||"), []byte(";;"), []byte(">"), []byte("'"), []byte("'"), uint8(0), false)
	f.Fuzz(func(t *testing.T, file, fieldEnd, lineEnd, lineStart, quote, escape []byte, skip uint8, utf8 bool) {
		first := func(option []byte) int {
			if len(option) == 0 {
				return syntax.NoCharacter
			}
			return int(option[0])
		}
		format := &fileFormat{
			FileFormat: syntax.FileFormat{
				FieldEnd: fieldEnd, LineEnd: append(lineEnd, '\n'), LineStart: lineStart, Quote: first(quote),
				Escape: first(escape),
			},
			fields: 2, utf8: utf8,
		}
		read := func(bufferSize int) (rows [][]string, all []byte) {
			reader := &rowReader{
				format: format, source: iotest.OneByteReader(bytes.NewReader(file)),
				buffer: make([]byte, 0, bufferSize),
			}
			require.NoError(t, reader.skip(uint64(skip%3)))
			for {
				row, fields, err := reader.next()
				if errors.Is(err, io.EOF) {
					return rows, all
				}
				require.NoError(t, err)
				require.NotEmpty(t, row)
				parts := []string{string(row)}
				for _, field := range fields {
					parts = append(parts, string(field.text))
				}
				rows, all = append(rows, parts), append(all, row...)
			}
		}
		whole, all := read(len(file) + 1)
		piecemeal, _ := read(0)
		require.Equal(t, whole, piecemeal)
		require.True(t, bytes.Contains(file, all))
	})
}

package dml

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

func TestAdd(t *testing.T) {
	var total wire.OK
	Add(&total, wire.OK{AffectedRows: 2, Warnings: 65000, Info: "Rows matched: 9  Changed: 2  Warnings: 65000"})
	Add(&total, wire.OK{AffectedRows: 1})
	Add(&total, wire.OK{AffectedRows: 3, Warnings: 1000, Info: "Rows matched: 3  Changed: 3  Warnings: 1000"})
	assert.Equal(t, wire.OK{AffectedRows: 6, Warnings: 65535, Info: "Rows matched: 12  Changed: 5  Warnings: 66000"},
		total)
}

func TestMessagesNameTheClientsRow(t *testing.T) {
	for message, want := range map[string]string{
		"Data too long for column 'c' at row 2":      "Data too long for column 'c' at row 70",
		"Row 1 doesn't contain data for all columns": "Row 5 doesn't contain data for all columns",
		"Duplicate entry ' at row 1' for key 'k'":    "Duplicate entry ' at row 1' for key 'k'",
		"Out of range value for column 'c' at row 3": "Out of range value for column 'c' at row 3",
	} {
		got, _ := rowNumbers{5, 70}.translate(message)
		assert.Equal(t, want, got)
	}
}

var crlfCSV = fileFormat{
	FileFormat: syntax.FileFormat{FieldEnd: []byte(","), LineEnd: []byte("\r\n"), Quote: '"', Escape: '\\'},
	fields:     2, utf8: true,
}

func TestRowsDoNotDependOnWhereReadsEnd(t *testing.T) {
	want := []string{
		"1,plain\r\n", "2,\"two\r\nlines\"\r\n", "\"3\"\"\",a\\\r\nb\r\n", "\r\n", "4,é,extra\r\n", "5,\"open",
	}
	file := "header\r\n" + strings.Join(want, "")
	for size := range len(file) + 1 {
		reader := &rowReader{
			format: &crlfCSV, source: iotest.OneByteReader(strings.NewReader(file)), buffer: make([]byte, 0, size),
		}
		require.NoError(t, reader.skip(1))
		var got []string
		for {
			row, _, err := reader.next()
			if errors.Is(err, io.EOF) {
				break
			}
			require.NoError(t, err)
			got = append(got, string(row))
		}
		assert.Equal(t, want, got, size)
	}
}

func TestABrokenStreamIsNotTheEndOfAFile(t *testing.T) {
	reader := &rowReader{
		format: &crlfCSV, source: io.MultiReader(strings.NewReader("1,a"), iotest.ErrReader(io.ErrUnexpectedEOF)),
	}
	_, _, err := reader.next()
	assert.ErrorIs(t, err, io.ErrUnexpectedEOF)
}

package harness

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/wire"
)

// TypedValue is a parameter of a type that Go has no value for. Data is as the protocol has it, less its length.
type TypedValue struct {
	Type byte
	Data string
}

// LongData is a parameter whose value has been sent beforehand.
type LongData byte

// PreparedStatement is a statement of the binary protocol.
type PreparedStatement struct {
	*Conn
	wire.Prepared
	// KeepsTypes leaves the parameters' types out of an execution, and Flags may ask for a cursor.
	KeepsTypes bool
	Flags      byte
}

// TryPrepare prepares a statement, which may fail.
func (c *Conn) TryPrepare(sql string) (*PreparedStatement, *sqlerr.Error) {
	c.T.Helper()
	c.Send(mysql.COM_STMT_PREPARE, sql)
	p, err := c.Wire.ReadStatement()
	if refusal, ok := errors.AsType[*sqlerr.Error](err); ok {
		return nil, refusal
	}
	require.NoError(c.T, err)
	return &PreparedStatement{Conn: c, Prepared: p}, nil
}

// Prepare prepares a statement that must be accepted.
func (c *Conn) Prepare(sql string) *PreparedStatement {
	c.T.Helper()
	p, refusal := c.TryPrepare(sql)
	require.Nil(c.T, refusal, sql)
	return p
}

// Command sends a command about the statement.
func (p *PreparedStatement) Command(command byte, rest string) {
	p.T.Helper()
	p.Send(command, string(binary.LittleEndian.AppendUint32(nil, p.Prepared.ID))+rest)
}

func (p *PreparedStatement) start(arguments ...any) {
	p.T.Helper()
	nulls := make([]byte, (len(arguments)+7)/8)
	var kinds, values []byte
	for i, argument := range arguments {
		var kind, flags byte
		switch a := argument.(type) {
		case nil:
			kind = mysql.MYSQL_TYPE_NULL
			nulls[i/8] |= 1 << (i % 8)
		case int:
			kind, values = mysql.MYSQL_TYPE_LONGLONG, binary.LittleEndian.AppendUint64(values, uint64(a))
		case int8:
			kind, values = mysql.MYSQL_TYPE_TINY, append(values, byte(a))
		case uint64:
			kind, values = mysql.MYSQL_TYPE_LONGLONG, binary.LittleEndian.AppendUint64(values, a)
			flags = mysql.PARAM_UNSIGNED
		case float32:
			kind, values = mysql.MYSQL_TYPE_FLOAT, binary.LittleEndian.AppendUint32(values, math.Float32bits(a))
		case float64:
			kind, values = mysql.MYSQL_TYPE_DOUBLE, binary.LittleEndian.AppendUint64(values, math.Float64bits(a))
		case string:
			kind, values = mysql.MYSQL_TYPE_VAR_STRING, wire.AppendField(values, []byte(a))
		case TypedValue:
			kind, values = a.Type, wire.AppendField(values, []byte(a.Data))
		case LongData:
			kind = byte(a)
		default:
			p.T.Fatalf("no parameter type for %T", a)
		}
		kinds = append(kinds, kind, flags)
	}
	kinds = append([]byte{1}, kinds...)
	if p.KeepsTypes {
		kinds = []byte{0}
	}
	p.Command(mysql.COM_STMT_EXECUTE, string([]byte{p.Flags, 1, 0, 0, 0})+string(nulls)+string(kinds)+string(values))
}

// Execute runs the statement, which may fail. Numbers in its rows are exact, and dates are their bytes.
func (p *PreparedStatement) Execute(arguments ...any) Answer {
	p.T.Helper()
	p.start(arguments...)
	return p.ReceiveBinary()
}

// ReceiveBinary reads the answer to an execution. If that opened a cursor, the answer has no rows.
func (p *PreparedStatement) ReceiveBinary() (a Answer) {
	p.T.Helper()
	count, err := p.Wire.ReadReply()
	if count > 0 {
		a.Columns, err = p.Wire.ReadColumns(count)
	}
	if count > 0 && err == nil && p.Wire.Last.Status&mysql.SERVER_STATUS_CURSOR_EXISTS == 0 {
		return p.readRows(a.Columns)
	}
	return p.ended(a, err)
}

// Fetch reads some rows from the statement's cursor.
func (p *PreparedStatement) Fetch(columns []wire.Column, rows uint32) Answer {
	p.T.Helper()
	p.Command(mysql.COM_STMT_FETCH, string(binary.LittleEndian.AppendUint32(nil, rows)))
	return p.readRows(columns)
}

func (p *PreparedStatement) readRows(columns []wire.Column) Answer {
	a := Answer{Columns: columns}
	for {
		payload, err := p.Wire.ReadItem()
		if err != nil {
			return p.ended(a, err)
		}
		a.Rows = append(a.Rows, binaryFields(payload, columns))
	}
}

func (p *PreparedStatement) ended(a Answer, err error) Answer {
	if refusal, ok := errors.AsType[*sqlerr.Error](err); ok {
		return Answer{Err: refusal}
	}
	if !errors.Is(err, io.EOF) {
		require.NoError(p.T, err)
	}
	a.OK = p.Wire.Last
	return a
}

var numberWidths = map[byte]int{
	mysql.MYSQL_TYPE_TINY: 1, mysql.MYSQL_TYPE_SHORT: 2, mysql.MYSQL_TYPE_YEAR: 2,
	mysql.MYSQL_TYPE_INT24: 4, mysql.MYSQL_TYPE_LONG: 4, mysql.MYSQL_TYPE_FLOAT: 4,
	mysql.MYSQL_TYPE_LONGLONG: 8, mysql.MYSQL_TYPE_DOUBLE: 8,
}

func binaryFields(payload []byte, columns []wire.Column) []string {
	nulls, rest := payload[1:], payload[1+(len(columns)+9)/8:]
	row := make([]string, len(columns))
	for i, column := range columns {
		width := numberWidths[column.Type]
		if nulls[(i+2)/8]>>((i+2)%8)&1 != 0 {
			row[i] = Null
			continue
		}
		if width == 0 {
			field, _, after, _ := wire.NextField(rest)
			row[i], rest = string(field), after
			continue
		}
		var padded [8]byte
		rest = rest[copy(padded[:], rest[:width]):]
		switch n := binary.LittleEndian.Uint64(padded[:]); {
		case column.Type == mysql.MYSQL_TYPE_FLOAT:
			row[i] = fmt.Sprint(math.Float32frombits(uint32(n)))
		case column.Type == mysql.MYSQL_TYPE_DOUBLE:
			row[i] = fmt.Sprint(math.Float64frombits(n))
		case column.Flags&mysql.UNSIGNED_FLAG != 0:
			row[i] = strconv.FormatUint(n, 10)
		default:
			row[i] = strconv.FormatInt(int64(n)<<(64-8*width)>>(64-8*width), 10)
		}
	}
	return row
}

// CheckPrepared prepares a statement on both sides, and compares its description and then its execution
// with each list of arguments.
func (w *Twin) CheckPrepared(sql string, executions ...[]any) {
	w.T.Helper()
	for _, arguments := range executions {
		// MySQL adapts a statement to its first arguments, so each list gets a fresh one.
		ours, refusal := w.Shoal.TryPrepare(sql)
		theirs, want := w.MySQL.TryPrepare(Unsharded(sql))
		fault := Difference(sql, Answer{Err: refusal}, Answer{Err: want})
		if refusal == nil && want == nil {
			require.Equal(w.T, theirs.Parameters, ours.Parameters, sql)
			require.Equal(w.T, Headings(theirs.Columns), Headings(ours.Columns), sql)
			fault = Difference(sql, ours.Execute(arguments...), theirs.Execute(arguments...))
			ours.Command(mysql.COM_STMT_CLOSE, "")
			theirs.Command(mysql.COM_STMT_CLOSE, "")
		}
		if fault != "" {
			shown := strings.TrimPrefix(fmt.Sprintf("%#v", arguments), "[]interface {}")
			w.T.Errorf("%.400s with %.80q\n    %.600s", sql, shown, fault)
		}
	}
}

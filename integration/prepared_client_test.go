package integration

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/wire"
)

// typed is a parameter of a type that Go has no value for. data is as the protocol has it, less its length.
type typed struct {
	fieldType byte
	data      string
}

// longData is a parameter whose value has been sent beforehand.
type longData byte

// preparedStatement is a statement of the binary protocol.
type preparedStatement struct {
	*connection
	wire.Prepared
	// keepsTypes leaves the parameters' types out of an execution, and flags may ask for a cursor.
	keepsTypes bool
	flags      byte
}

func (c *connection) tryPrepare(sql string) (*preparedStatement, *sqlerr.Error) {
	c.t.Helper()
	c.send(mysql.COM_STMT_PREPARE, sql)
	p, err := c.wire.ReadStatement()
	if refusal, ok := errors.AsType[*sqlerr.Error](err); ok {
		return nil, refusal
	}
	require.NoError(c.t, err)
	return &preparedStatement{connection: c, Prepared: p}, nil
}

func (c *connection) prepare(sql string) *preparedStatement {
	c.t.Helper()
	p, refusal := c.tryPrepare(sql)
	require.Nil(c.t, refusal, sql)
	return p
}

// command sends a command about the statement.
func (p *preparedStatement) command(command byte, rest string) {
	p.t.Helper()
	p.send(command, string(binary.LittleEndian.AppendUint32(nil, p.ID))+rest)
}

func (p *preparedStatement) start(arguments ...any) {
	p.t.Helper()
	nulls := make([]byte, (len(arguments)+7)/8)
	var kinds, values []byte
	for i, argument := range arguments {
		switch a := argument.(type) {
		case nil:
			kinds, nulls[i/8] = append(kinds, mysql.MYSQL_TYPE_NULL, 0), nulls[i/8]|1<<(i%8)
		case int:
			kinds, values = append(kinds, mysql.MYSQL_TYPE_LONGLONG, 0),
				binary.LittleEndian.AppendUint64(values, uint64(a))
		case int8:
			kinds, values = append(kinds, mysql.MYSQL_TYPE_TINY, 0), append(values, byte(a))
		case uint64:
			kinds, values = append(kinds, mysql.MYSQL_TYPE_LONGLONG, 0x80), binary.LittleEndian.AppendUint64(values, a)
		case float32:
			kinds, values = append(kinds, mysql.MYSQL_TYPE_FLOAT, 0), binary.LittleEndian.AppendUint32(values,
				math.Float32bits(a))
		case float64:
			kinds, values = append(kinds, mysql.MYSQL_TYPE_DOUBLE, 0), binary.LittleEndian.AppendUint64(values,
				math.Float64bits(a))
		case string:
			kinds, values = append(kinds, mysql.MYSQL_TYPE_VAR_STRING, 0), wire.AppendField(values, []byte(a))
		case typed:
			kinds, values = append(kinds, a.fieldType, 0), wire.AppendField(values, []byte(a.data))
		case longData:
			kinds = append(kinds, byte(a), 0)
		default:
			p.t.Fatalf("no parameter type for %T", a)
		}
	}
	kinds = append([]byte{1}, kinds...)
	if p.keepsTypes {
		kinds = []byte{0}
	}
	p.command(mysql.COM_STMT_EXECUTE, string([]byte{p.flags, 1, 0, 0, 0})+string(nulls)+string(kinds)+string(values))
}

// execute runs the statement, which may fail. Numbers in its rows are exact, and dates are their bytes.
func (p *preparedStatement) execute(arguments ...any) answer {
	p.t.Helper()
	p.start(arguments...)
	return p.receiveBinary()
}

func (p *preparedStatement) receiveBinary() (a answer) {
	p.t.Helper()
	count, err := p.wire.ReadReply()
	if count > 0 {
		a.columns, err = p.wire.ReadColumns(count)
	}
	if count > 0 && err == nil && p.wire.Last.Status&mysql.SERVER_STATUS_CURSOR_EXISTS == 0 {
		return p.readRows(a.columns)
	}
	return p.ended(a, err)
}

func (p *preparedStatement) fetch(columns []wire.Column, rows uint32) answer {
	p.t.Helper()
	p.command(mysql.COM_STMT_FETCH, string(binary.LittleEndian.AppendUint32(nil, rows)))
	return p.readRows(columns)
}

func (p *preparedStatement) readRows(columns []wire.Column) answer {
	a := answer{columns: columns}
	for {
		payload, err := p.wire.ReadItem()
		if err != nil {
			return p.ended(a, err)
		}
		a.rows = append(a.rows, binaryFields(payload, columns))
	}
}

func (p *preparedStatement) ended(a answer, err error) answer {
	if refusal, ok := errors.AsType[*sqlerr.Error](err); ok {
		return answer{err: refusal}
	} else if !errors.Is(err, io.EOF) {
		require.NoError(p.t, err)
	}
	a.ok = p.wire.Last
	return a
}

var numberWidths = map[byte]int{
	mysql.MYSQL_TYPE_TINY: 1, mysql.MYSQL_TYPE_SHORT: 2, mysql.MYSQL_TYPE_YEAR: 2, mysql.MYSQL_TYPE_INT24: 4,
	mysql.MYSQL_TYPE_LONG:  4,
	mysql.MYSQL_TYPE_FLOAT: 4, mysql.MYSQL_TYPE_LONGLONG: 8, mysql.MYSQL_TYPE_DOUBLE: 8,
}

func binaryFields(payload []byte, columns []wire.Column) []string {
	nulls, rest := payload[1:], payload[1+(len(columns)+9)/8:]
	row := make([]string, len(columns))
	for i, column := range columns {
		width := numberWidths[column.Type]
		if nulls[(i+2)/8]>>((i+2)%8)&1 != 0 {
			row[i] = null
			continue
		} else if width == 0 {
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

// checkPrepared prepares a statement on both sides, and compares its description and then its execution
// with each list of arguments.
func (w *twin) checkPrepared(sql string, executions ...[]any) {
	w.t.Helper()
	for _, arguments := range executions {
		// MySQL adapts a statement to its first arguments, so each list gets a fresh one.
		ours, refusal := w.shoal.tryPrepare(sql)
		theirs, want := w.mysql.tryPrepare(unsharded(sql))
		fault := difference(sql, answer{err: refusal}, answer{err: want})
		if refusal == nil && want == nil {
			require.Equal(w.t, theirs.Parameters, ours.Parameters, sql)
			require.Equal(w.t, headings(theirs.Columns), headings(ours.Columns), sql)
			fault = difference(sql, ours.execute(arguments...), theirs.execute(arguments...))
			ours.command(mysql.COM_STMT_CLOSE, "")
			theirs.command(mysql.COM_STMT_CLOSE, "")
		}
		if fault != "" {
			w.t.Errorf("%.400s with %.80q\n    %.600s", sql, fmt.Sprintf("%#v", arguments)[len("[]interface {}"):],
				fault)
		}
	}
}

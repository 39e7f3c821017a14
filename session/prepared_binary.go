package session

import (
	"context"
	"encoding/binary"
	"errors"
	"io"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/shards"
)

var errMalformedPacket = sqlerr.New(mysql.ER_MALFORMED_PACKET, "Malformed communication packet.")

// Prepare answers COM_STMT_PREPARE.
func (s *Session) Prepare(sql []byte, out *wire.Client) {
	s.command(out, func(ctx context.Context) error {
		p, err := s.prepare(ctx, sql)
		if err != nil {
			return err
		}
		ps := &s.prepared
		if ps.byID == nil {
			ps.byID = map[uint32]*prepared{}
		}
		// A long-lived client may use up the ids. The greatest means "the last one" to MariaDB's drivers.
		for ps.lastID++; ps.lastID+1 <= 1 || ps.byID[ps.lastID] != nil; {
			ps.lastID++
		}
		reply := p.description
		reply.ID, ps.byID[ps.lastID] = ps.lastID, p
		return out.WritePrepared(&reply)
	})
}

// find returns the statement that a command starts with, and the rest of the command.
func (ps *preparedStatements) find(packet []byte, command string) (*prepared, []byte, error) {
	if len(packet) < 4 {
		return nil, nil, errMalformedPacket
	}
	id := binary.LittleEndian.Uint32(packet)
	if p := ps.byID[id]; p != nil {
		return p, packet[4:], nil
	}
	return nil, nil, sqlerr.New(mysql.ER_UNKNOWN_STMT_HANDLER, "Unknown prepared statement handler (%d) given to %s",
		id, command)
}

// Execute answers COM_STMT_EXECUTE.
func (s *Session) Execute(packet []byte, out *wire.Client) {
	s.command(out, func(ctx context.Context) error {
		ps := &s.prepared
		p, packet, err := ps.find(packet, "mysqld_stmt_execute")
		if err != nil {
			return err
		}
		defer ps.clearValues(p)
		p.closeCursor()
		if p.longErr != nil {
			return p.longErr
		}
		wantsCursor, err := p.binding.Read(packet, out.Has(mysql.CLIENT_QUERY_ATTRIBUTES))
		if err != nil {
			return errMalformedPacket
		}
		if wantsCursor && len(p.description.Columns) > 0 {
			p.cursor = s.conns.NewQueue(cursorMemory)
			out.Cursor = p.cursor.Add
		}
		ps.running, out.Binary = p, true
		err = s.runPrepared(ctx, p, func(i int) argument { return s.boundArgument(&p.binding.Parameters[i]) }, out)
		if err != nil {
			p.closeCursor()
		}
		return err
	})
}

func (ps *preparedStatements) clearValues(p *prepared) {
	p.binding.Clear()
	ps.running, ps.bytes, p.longBytes, p.longErr = nil, ps.bytes-p.longBytes, 0, nil
}

// AddLongData takes COM_STMT_SEND_LONG_DATA. That has no reply, so a fault is kept for the execution.
func (s *Session) AddLongData(packet []byte) {
	ps := &s.prepared
	switch p, packet, err := ps.find(packet, ""); {
	case err != nil || p.longErr != nil:
	case p.longBytes+len(packet) > s.engine.maxPacket ||
		ps.bytes+len(packet) > max(maxPreparedBytes, 2*s.engine.maxPacket):
		p.longErr = sqlerr.New(mysql.ER_UNKNOWN_ERROR,
			"Parameter of prepared statement which is set through mysql_send_long_data() is longer than "+
				"'max_allowed_packet' bytes")
	case p.binding.AddLongData(packet) != nil:
		p.longErr = sqlerr.New(mysql.ER_WRONG_ARGUMENTS, "Incorrect arguments to mysqld_stmt_send_long_data")
	default:
		p.longBytes, ps.bytes = p.longBytes+len(packet), ps.bytes+len(packet)
	}
}

// Fetch answers COM_STMT_FETCH.
func (s *Session) Fetch(packet []byte, out *wire.Client) {
	s.command(out, func(context.Context) error {
		p, rest, err := s.prepared.find(packet, "mysqld_stmt_fetch")
		switch {
		case err != nil:
			return err
		case len(rest) < 4:
			return errMalformedPacket
		case p.cursor == nil:
			return sqlerr.New(mysql.ER_STMT_HAS_NO_OPEN_CURSOR, "The statement (%d) has no open cursor.",
				binary.LittleEndian.Uint32(packet))
		}
		for n := binary.LittleEndian.Uint32(rest); n > 0 && err == nil; n-- {
			var row []byte
			row, err = p.cursor.Next()
			if err == nil {
				err = out.CopyRow(row)
			}
		}
		if err == nil {
			out.Status |= mysql.SERVER_STATUS_CURSOR_EXISTS
			return out.EndRows(0)
		}
		p.closeCursor()
		if !errors.Is(err, io.EOF) {
			return err
		}
		out.Status |= mysql.SERVER_STATUS_LAST_ROW_SEND
		return out.EndRows(0)
	})
}

// ResetStatement answers COM_STMT_RESET.
func (s *Session) ResetStatement(packet []byte, out *wire.Client) {
	s.command(out, func(context.Context) error {
		p, _, err := s.prepared.find(packet, "mysqld_stmt_reset")
		if err != nil {
			return err
		}
		p.closeCursor()
		s.prepared.clearValues(p)
		return out.WriteOK(wire.OK{})
	})
}

// CloseStatement takes COM_STMT_CLOSE, which has no reply.
func (s *Session) CloseStatement(packet []byte) {
	if p, _, err := s.prepared.find(packet, ""); err == nil {
		s.prepared.forget(p)
		delete(s.prepared.byID, binary.LittleEndian.Uint32(packet))
	}
}

// nodeExecution returns the prepared statement that a node should run in place of sql, if there is one.
func (s *Session) nodeExecution(sql []byte) (_ shards.Execution, ok bool) {
	p, bound := s.prepared.running, s.prepared.text.SQL
	if p == nil || len(sql) == 0 {
		return shards.Execution{}, false
	}
	// A node converts a parameter a little differently from a literal. A write must store the very
	// value that it was routed by.
	hasRows := len(p.description.Columns) > 0 || p.isCall
	if len(sql) == len(bound) && &sql[0] == &bound[0] && (hasRows || p.needsNoConversion()) {
		return shards.Execution{SQL: p.sql, Binding: &p.binding}, true
	} else if hasRows {
		// Only binary rows have exact FLOAT values.
		return shards.Execution{SQL: string(sql), Binding: new(wire.Binding), Once: true}, true
	}
	return shards.Execution{}, false
}

func (p *prepared) needsNoConversion() bool {
	for i := range p.binding.Parameters {
		given := &p.binding.Parameters[i]
		if !given.Null && kindOfParameter(given.Type) != kindOfParameter(p.description.Parameters[i].Type) {
			return false
		}
	}
	return true
}

// cursorMemory is how much of a cursor's rows is kept in memory.
const cursorMemory = 1 << 20

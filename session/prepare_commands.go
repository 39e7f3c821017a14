package session

import (
	"encoding/binary"
	"errors"
	"io"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/session/prepared"
	"github.com/shoal-sql/shoal/session/stmt"
)

// cursorMemory is how much of a cursor's rows is kept in memory.
const cursorMemory = 1 << 20

// Prepare answers COM_STMT_PREPARE.
func (s *Session) Prepare(sql []byte, out *wire.Client) {
	s.command(out, func(c *stmt.Context) error {
		p, err := prepare(c, sql)
		if err != nil {
			return err
		}
		reply := p.Description
		reply.ID = c.Prepared.Add(p)
		return out.WritePrepared(&reply)
	})
}

// Execute answers COM_STMT_EXECUTE.
func (s *Session) Execute(packet []byte, out *wire.Client) {
	s.command(out, func(c *stmt.Context) error {
		p, parameters, err := c.Prepared.Find(packet, "mysqld_stmt_execute")
		if err != nil {
			return err
		}
		defer c.Prepared.ClearValues(p)
		p.CloseCursor()
		wantsCursor, err := p.ReadParameters(parameters, c.Has(mysql.CLIENT_QUERY_ATTRIBUTES))
		if err != nil {
			return err
		}
		if wantsCursor && len(p.Description.Columns) > 0 {
			// The whole result is buffered, so that no node connection waits for the client to fetch it.
			p.Cursor = c.Conns.NewQueue(cursorMemory)
			out.Cursor = p.Cursor.Add
		}
		c.Binary, out.Binary = p, true
		err = runPrepared(c, p, func(i int) prepared.Argument { return p.Argument(i, c.Settings) })
		if err != nil {
			p.CloseCursor()
		}
		return err
	})
}

// AddLongData takes COM_STMT_SEND_LONG_DATA, which has no reply.
func (s *Session) AddLongData(packet []byte) {
	s.client.Prepared.AddLongData(packet, s.engine.MaxPacket())
}

// Fetch answers COM_STMT_FETCH.
func (s *Session) Fetch(packet []byte, out *wire.Client) {
	s.command(out, func(c *stmt.Context) error {
		p, rest, err := c.Prepared.Find(packet, "mysqld_stmt_fetch")
		switch {
		case err != nil:
			return err
		case len(rest) < 4:
			return prepared.ErrMalformed
		case p.Cursor == nil:
			return sqlerr.New(mysql.ER_STMT_HAS_NO_OPEN_CURSOR,
				"The statement (%d) has no open cursor.", binary.LittleEndian.Uint32(packet))
		}
		for n := binary.LittleEndian.Uint32(rest); n > 0 && err == nil; n-- {
			var row []byte
			row, err = p.Cursor.Next()
			if err == nil {
				err = out.CopyRow(row)
			}
		}
		if err == nil {
			out.Status |= mysql.SERVER_STATUS_CURSOR_EXISTS
			return out.EndRows(0)
		}
		p.CloseCursor()
		if !errors.Is(err, io.EOF) {
			return err
		}
		out.Status |= mysql.SERVER_STATUS_LAST_ROW_SEND
		return out.EndRows(0)
	})
}

// ResetStatement answers COM_STMT_RESET.
func (s *Session) ResetStatement(packet []byte, out *wire.Client) {
	s.command(out, func(c *stmt.Context) error {
		p, _, err := c.Prepared.Find(packet, "mysqld_stmt_reset")
		if err != nil {
			return err
		}
		p.CloseCursor()
		c.Prepared.ClearValues(p)
		return out.WriteOK(wire.OK{})
	})
}

// CloseStatement takes COM_STMT_CLOSE, which has no reply.
func (s *Session) CloseStatement(packet []byte) { s.client.Prepared.Remove(packet) }

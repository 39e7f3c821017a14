// Package prepared keeps a client's prepared statements, and binds their parameters as literals.
//
// A prepared statement ties up no node. An execution writes its values into the text, which then runs like any other
// statement, so routing, transactions and privileges have one path. Only a relayed execution goes back to the markers,
// so that the node need not parse the statement again.
package prepared

import (
	"encoding/binary"
	"math"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// The limits on one client's prepared statements. The first is MySQL's default for a whole server.
const (
	maxStatements = 16382
	maxBytes      = 256 << 20
)

// ErrMalformed is the error for a command that cannot be read.
var ErrMalformed = sqlerr.New(mysql.ER_MALFORMED_PACKET, "Malformed communication packet.")

// Set is one client's prepared statements: those of the protocol by id, and those of PREPARE by name.
type Set struct {
	byID   map[uint32]*Statement
	byName map[string]*Statement
	lastID uint32
	// bytes counts their text and long data.
	bytes int

	// bound is the text of the running execution. Its buffer is reused.
	bound     lex.Text
	executing *Statement
	buffer    []byte
}

// CheckRoom returns an error if the client may not prepare one more statement.
func (s *Set) CheckRoom(sql []byte) error {
	if len(s.byID)+len(s.byName) < maxStatements && s.bytes+len(sql) <= maxBytes {
		return nil
	}
	return sqlerr.New(mysql.ER_MAX_PREPARED_STMT_COUNT_REACHED,
		"Can't create more than %d prepared statements, or %d MiB of them, on one connection",
		maxStatements, maxBytes>>20)
}

// Add keeps a described statement under a new id.
func (s *Set) Add(p *Statement) (id uint32) {
	if s.byID == nil {
		s.byID = map[uint32]*Statement{}
	}
	// A long-lived client may use up the ids. To some drivers the greatest means "the last one prepared".
	s.lastID++
	for s.lastID == 0 || s.lastID == math.MaxUint32 || s.byID[s.lastID] != nil {
		s.lastID++
	}
	s.byID[s.lastID] = p
	s.bytes += len(p.sql)
	return s.lastID
}

// AddNamed keeps a described statement under a name that is free.
func (s *Set) AddNamed(name string, p *Statement) {
	if s.byName == nil {
		s.byName = map[string]*Statement{}
	}
	s.byName[strings.ToLower(name)] = p
	s.bytes += len(p.sql)
}

// Find returns the statement whose id begins a packet, and the rest of the packet. command is for the error.
func (s *Set) Find(packet []byte, command string) (*Statement, []byte, error) {
	if len(packet) < 4 {
		return nil, nil, ErrMalformed
	}
	id := binary.LittleEndian.Uint32(packet)
	if p := s.byID[id]; p != nil {
		return p, packet[4:], nil
	}
	return nil, nil, unknown(id, command)
}

// FindNamed returns the statement with a name. command is for the error.
func (s *Set) FindNamed(name, command string) (*Statement, error) {
	if p := s.byName[strings.ToLower(name)]; p != nil {
		return p, nil
	}
	return nil, unknown(name, command)
}

func unknown(handle any, command string) error {
	return sqlerr.New(mysql.ER_UNKNOWN_STMT_HANDLER,
		"Unknown prepared statement handler (%v) given to %s", handle, command)
}

// Remove closes the statement whose id begins a packet, if there is one.
func (s *Set) Remove(packet []byte) {
	if p, _, err := s.Find(packet, ""); err == nil {
		s.release(p)
		delete(s.byID, binary.LittleEndian.Uint32(packet))
	}
}

// RemoveNamed closes the statement with a name, if there is one.
func (s *Set) RemoveNamed(name string) {
	if p, err := s.FindNamed(name, ""); err == nil {
		s.release(p)
		delete(s.byName, strings.ToLower(name))
	}
}

func (s *Set) release(p *Statement) {
	p.CloseCursor()
	s.bytes -= len(p.sql) + p.longBytes
}

// Clear closes all statements.
func (s *Set) Clear() {
	for _, p := range s.byID {
		p.CloseCursor()
	}
	*s = Set{lastID: s.lastID}
}

// AddLongData takes COM_STMT_SEND_LONG_DATA. That has no reply, so a fault is kept for the execution.
func (s *Set) AddLongData(packet []byte, maxPacket int) {
	p, data, err := s.Find(packet, "")
	switch {
	case err != nil || p.longErr != nil:
	case p.longBytes+len(data) > maxPacket || s.bytes+len(data) > max(maxBytes, 2*maxPacket):
		p.longErr = sqlerr.New(mysql.ER_UNKNOWN_ERROR, "Parameter of prepared statement which is set through "+
			"mysql_send_long_data() is longer than 'max_allowed_packet' bytes")
	case p.binding.AddLongData(data) != nil:
		p.longErr = sqlerr.New(mysql.ER_WRONG_ARGUMENTS, "Incorrect arguments to mysqld_stmt_send_long_data")
	default:
		p.longBytes += len(data)
		s.bytes += len(data)
	}
}

// ClearValues forgets the parameters and the long data of a statement's execution.
func (s *Set) ClearValues(p *Statement) {
	p.binding.Clear()
	s.bytes -= p.longBytes
	p.longBytes, p.longErr = 0, nil
}

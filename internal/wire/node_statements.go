package wire

import (
	"encoding/binary"

	"github.com/go-mysql-org/go-mysql/mysql"
)

// keptStatements lets two proxies' full pools fit in MySQL's default max_prepared_stmt_count.
const keptStatements = 128

// StatementKey tells apart the statements that a connection keeps prepared.
type StatementKey struct {
	// Database and Settings are the session state that gave SQL its meaning.
	SQL, Database, Settings string
	// Types is [Binding.Types], since MySQL adapts a statement to the types that it is given.
	Types string
}

type keptStatement struct {
	id uint32
	// used is the clock at the last execution.
	used uint64
}

// statements are those that a connection keeps prepared, for any client to execute.
type statements struct {
	kept    map[StatementKey]*keptStatement
	clock   uint64
	scratch []byte
}

// ReadStatement reads the reply to COM_STMT_PREPARE.
func (n *Node) ReadStatement() (p Prepared, err error) {
	packet, err := n.read()
	if err != nil {
		return p, err
	}
	r := reader{rest: packet[1:]}
	p.ID = uint32(r.fixed(4))
	columns, parameters := int(r.fixed(2)), int(r.fixed(2))
	p.Warnings = uint16(r.fixed(3) >> 8)
	if r.short || packet[0] != okMark {
		return p, ErrMalformed
	}
	if parameters > 0 {
		p.Parameters, err = n.ReadColumns(parameters)
	}
	if columns > 0 && err == nil {
		p.Columns, err = n.ReadColumns(columns)
	}
	return p, err
}

// CloseStatement sends the closing of a statement, which has no reply. A failure breaks the connection.
func (n *Node) CloseStatement(id uint32) {
	_ = n.Send(mysql.COM_STMT_CLOSE, binary.LittleEndian.AppendUint32(nil, id))
}

// Kept returns the id of a statement that was given to [Node.Keep], if the connection still has it.
func (n *Node) Kept(key StatementKey) (id uint32, ok bool) {
	kept, ok := n.statements.kept[key]
	if !ok {
		return 0, false
	}
	n.statements.clock++
	kept.used = n.statements.clock
	return kept.id, true
}

// Keep remembers a prepared statement, closing the least recently used one if there are too many.
func (n *Node) Keep(key StatementKey, id uint32) {
	s := &n.statements
	if s.kept == nil {
		s.kept = map[StatementKey]*keptStatement{}
	} else if len(s.kept) == keptStatements {
		var oldest StatementKey
		used := s.clock + 1
		for key, kept := range s.kept {
			if kept.used < used {
				oldest, used = key, kept.used
			}
		}
		n.CloseStatement(s.kept[oldest].id)
		delete(s.kept, oldest)
	}
	s.kept[key] = &keptStatement{id, s.clock}
}

// CloseKept closes all the statements that are kept, and reports whether there were any.
func (n *Node) CloseKept() bool {
	kept := n.statements.kept
	for _, statement := range kept {
		n.CloseStatement(statement.id)
	}
	n.statements.kept = nil
	return len(kept) > 0
}

// Execution returns the argument of a COM_STMT_EXECUTE, which is valid until the next call.
func (n *Node) Execution(id uint32, binding *Binding) []byte {
	packet := binding.appendExecute(n.statements.scratch, id)
	n.statements.scratch = Trimmed(packet)
	return packet
}

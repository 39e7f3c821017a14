package wire

import (
	"encoding/binary"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/hashicorp/golang-lru/v2/simplelru"
)

const (
	// keptStatements limits the prepared statements of one connection, so that MySQL's default max_connections stay
	// within its default max_prepared_stmt_count.
	keptStatements = 100
	// keptBytes limits the length of their texts.
	keptBytes = 128 << 10
)

// StatementKey tells apart the statements that a connection keeps prepared.
type StatementKey struct {
	// Database and Settings are the session state that gave SQL its meaning.
	SQL, Database, Settings string
	// Types is [Binding.Types], since MySQL adapts a statement to the types that it is given.
	Types string
}

// statements are those that a connection keeps prepared, for any client to execute.
type statements struct {
	// kept maps to the statements' ids. It is nil until the first is kept.
	kept    *simplelru.LRU[StatementKey, uint32]
	bytes   int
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
	if n.statements.kept == nil {
		return 0, false
	}
	return n.statements.kept.Get(key)
}

// Keep remembers a prepared statement, closing the least recently used ones if there are too many.
func (n *Node) Keep(key StatementKey, id uint32) {
	if n.statements.kept == nil {
		evict := func(key StatementKey, id uint32) {
			n.statements.bytes -= len(key.SQL)
			n.CloseStatement(id)
		}
		n.statements.kept, _ = simplelru.NewLRU(keptStatements, evict) // fails only for a size of zero
	}
	for n.statements.kept.Len() > 0 && n.statements.bytes+len(key.SQL) > keptBytes {
		n.statements.kept.RemoveOldest()
	}
	n.statements.bytes += len(key.SQL)
	n.statements.kept.Add(key, id)
}

// CloseKept closes all the statements that are kept, and reports whether there were any.
func (n *Node) CloseKept() bool {
	kept := n.statements.kept
	if kept == nil || kept.Len() == 0 {
		return false
	}
	kept.Purge()
	return true
}

// Execution returns the argument of a COM_STMT_EXECUTE, which is valid until the next call.
func (n *Node) Execution(id uint32, binding *Binding) []byte {
	packet := binding.appendExecute(n.statements.scratch, id)
	n.statements.scratch = Trimmed(packet)
	return packet
}

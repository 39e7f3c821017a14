package prepared

import (
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/session/vars"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// asNoConstant begins a call around a literal. Like a marker, that has no value until it runs.
const asNoConstant = "IF(RAND() < 0, NULL, "

// Bind returns a statement's text with the literal of an argument for each marker. The text is valid until
// [Set.Unbind], which must follow. It is built by offsets in a reused buffer, so that an execution allocates nothing.
func (s *Set) Bind(p *Statement, settings *vars.Settings, argument func(i int) Argument) (_ *lex.Text, err error) {
	sql, copied := s.buffer, 0
	for i, m := range p.markers {
		sql = append(append(sql, p.sql[copied:m.offset]...), ' ')
		m.shapesResult = m.shapesResult && !settings.Mode.MariaDB // whose parameters are like literals
		if m.shapesResult {
			sql = append(sql, asNoConstant...)
		}
		sql, err = appendArgument(sql, argument(i), m, &p.Description.Parameters[i], settings)
		if err != nil {
			return nil, err
		}
		if m.shapesResult {
			sql = append(sql, ')')
		}
		sql, copied = append(sql, ' '), m.offset+1
	}
	sql = append(sql, p.sql[copied:]...)
	s.buffer, s.executing = sql, p
	return &s.bound, s.bound.Scan(sql, p.mode)
}

// IsBound reports whether an execution is running.
func (s *Set) IsBound() bool { return s.bound.SQL != nil }

// Unbind ends an execution. It keeps the buffers for the next, unless they are large.
func (s *Set) Unbind() {
	s.buffer, s.bound.SQL = wire.Trimmed(s.buffer), nil
	if s.buffer == nil {
		s.bound = lex.Text{}
	}
}

// Suspend lets other executions run inside the running one, until resume is called.
func (s *Set) Suspend() (resume func()) {
	bound, buffer, executing := s.bound, s.buffer, s.executing
	s.bound, s.buffer = lex.Text{}, nil
	return func() { s.bound, s.buffer, s.executing = bound, buffer, executing }
}

// ForNode returns what a node should execute in place of sql, which is being relayed for a COM_STMT_EXECUTE of p. It
// reports false if the node should get sql as a query.
func (s *Set) ForNode(p *Statement, sql []byte) (_ shards.Execution, ok bool) {
	if len(sql) == 0 {
		return shards.Execution{}, false
	}
	unedited := p == s.executing && len(sql) == len(s.bound.SQL) && &sql[0] == &s.bound.SQL[0]
	hasRows := len(p.Description.Columns) > 0 || p.isCall
	switch {
	case unedited && !p.isConverted && (hasRows || p.needsNoConversion()):
		return shards.Execution{SQL: p.sql, Binding: &p.binding}, true
	case hasRows:
		// Only binary rows have exact FLOAT values, so even edited text is prepared.
		return shards.Execution{SQL: string(sql), Binding: new(wire.Binding), Once: true}, true
	}
	return shards.Execution{}, false
}

// needsNoConversion reports whether each parameter has the kind that its place calls for. A node converts a parameter a
// little differently from a literal, and a write must store the very value that it was routed by.
func (p *Statement) needsNoConversion() bool {
	for i := range p.binding.Parameters {
		given := &p.binding.Parameters[i]
		if !given.Null && KindOf(given.Type) != KindOf(p.Description.Parameters[i].Type) {
			return false
		}
	}
	return true
}

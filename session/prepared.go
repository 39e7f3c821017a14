package session

import (
	"context"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/functions"
	"github.com/shoal-sql/shoal/internal/spill"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// The limits on one client's prepared statements. The first is MySQL's default for a whole server.
const (
	maxPrepared      = 16382
	maxPreparedBytes = 256 << 20
)

// preparedStatements are a client's prepared statements, none of which ties up a node. An execution
// writes its values into the text as literals and runs that like any other statement, so routing,
// transactions and rights have one path. Only a relay goes back to the markers.
type preparedStatements struct {
	byID   map[uint32]*prepared
	byName map[string]*prepared
	lastID uint32
	// bytes counts their text and long data.
	bytes int

	// running is the statement that COM_STMT_EXECUTE is running, and text has its values written in.
	running *prepared
	text    lex.Text
	buffer  []byte
}

// prepared is a statement with markers.
type prepared struct {
	sql     string
	markers []marker
	// database, mode and charsets give sql its meaning.
	database string
	mode     lex.Mode
	charsets lex.Charsets
	// description is the home node's, as of a version of the catalog.
	description wire.Prepared
	version     uint64
	// respelled says that sql has changed since its markers were found.
	respelled bool
	// namedByMarker says that a marker is part of a column's heading.
	namedByMarker bool
	isCall        bool

	binding wire.Binding
	// longBytes counts the long data for the next execution, and longErr is what was wrong with it.
	longBytes int
	longErr   error
	cursor    *spill.Queue
}

func (p *prepared) closeCursor() {
	if p.cursor != nil {
		p.cursor.Close()
		p.cursor = nil
	}
}

// forget gives back what a statement holds, if there is one. The caller takes it off its map.
func (ps *preparedStatements) forget(p *prepared) {
	if p != nil {
		p.closeCursor()
		ps.bytes -= len(p.sql) + p.longBytes
	}
}

func (ps *preparedStatements) closeAll() {
	for _, p := range ps.byID {
		p.closeCursor()
	}
	*ps = preparedStatements{lastID: ps.lastID}
}

// prepare checks a statement and counts it as the client's.
func (s *Session) prepare(ctx context.Context, sql []byte) (*prepared, error) {
	ps := &s.prepared
	if len(ps.byID)+len(ps.byName) >= maxPrepared || ps.bytes+len(sql) > maxPreparedBytes {
		return nil, sqlerr.New(mysql.ER_MAX_PREPARED_STMT_COUNT_REACHED,
			"Can't create more than %d prepared statements, or %d MiB of them, on one connection", maxPrepared,
			maxPreparedBytes>>20)
	}
	p := &prepared{sql: string(sql), database: s.database, mode: s.state.mode, charsets: s.state.charsets}
	if err := s.describePrepared(ctx, p); err != nil {
		return nil, err
	}
	p.binding = wire.NewBinding(len(p.markers))
	ps.bytes += len(p.sql)
	return p, nil
}

// descriptionKey is all that the home node's description of a statement depends on.
type descriptionKey struct {
	sql, database, user, host, sqlMode string
	version                            uint64
	settings                           functions.Settings
	charsets                           lex.Charsets
	results                            types.Collation
}

// describePrepared finds a statement's markers and has it described. Descriptions are shared, since
// many drivers prepare a statement anew for each execution.
func (s *Session) describePrepared(ctx context.Context, p *prepared) error {
	text, version := new(lex.Text), s.engine.Catalog.Snapshot().Version
	switch err := text.Scan([]byte(p.sql), p.mode); {
	case err != nil:
		return err
	case text.Rest != nil:
		return syntaxErrorAtRest(text)
	case text.Depth > maxDepth:
		return sqlerr.Unsupported("parentheses nested more than %d deep", maxDepth)
	}
	if err := s.checkPreparable(ctx, text); err != nil {
		return err
	}
	markers := findMarkers(text)
	if p.binding.Parameters != nil && len(markers) != len(p.markers) {
		return sqlerr.Unsupported("a prepared statement that the client's new character set cannot spell")
	}
	p.markers, p.isCall = markers, text.Is(0, "CALL")
	key := descriptionKey{
		p.sql, p.database, s.login.User, s.login.Host, s.state.sqlMode, version, s.state.functions, s.state.charsets,
		s.state.results,
	}
	description, known := s.engine.descriptions.Get(key)
	shared := len(p.sql) <= maxSharedText && !s.namesTemporary(text)
	if !known || !shared {
		var err error
		description, err = s.askDescription(ctx, text, len(p.markers))
		if err != nil {
			return err
		} else if shared {
			s.engine.descriptions.Add(key, description)
		}
	}
	p.description, p.version, p.respelled = description, version, false
	p.namedByMarker = slices.ContainsFunc(description.Columns, func(c wire.Column) bool {
		return strings.Contains(c.Name, "?")
	})
	return nil
}

const (
	sharedDescriptions = 4096
	maxSharedText      = 8 << 10
)

func syntaxErrorAtRest(text *lex.Text) error {
	rest := lex.Text{SQL: []byte(strings.TrimSpace(string(text.Rest))), Tokens: []lex.Token{{}}}
	return rest.SyntaxError(0)
}

func (s *Session) askDescription(ctx context.Context, text *lex.Text, markers int) (wire.Prepared, error) {
	description, err := s.conns.Prepare(ctx, text.SQL)
	switch {
	case err == nil && len(description.Parameters) != markers:
		return description, text.SyntaxError(0)
	case err == nil || !usesShoalSyntax(text):
		description.Warnings = 0
		return description, err
	}
	// No node can check this. As for MySQL's own EXPLAIN, the columns come with the execution.
	parameter := s.messageColumn("?", 0)
	return wire.Prepared{Parameters: slices.Repeat([]wire.Column{parameter}, markers)}, nil
}

// usesShoalSyntax reports whether a statement may have something that Shoal knows and MySQL does not.
func usesShoalSyntax(text *lex.Text) bool {
	for i := range text.Tokens {
		if kind := text.Kind(i); kind == lex.SystemVariable || text.IsName(i) {
			_, name := splitScope(text.Name(i))
			if strings.HasPrefix(name, "shoal_") && (kind == lex.SystemVariable || text.Is(0, "SET")) ||
				name == "shoal" && text.Is(i+1, ".") {
				return true
			}
		}
	}
	return text.IsAny(0, "CREATE", "ALTER") && text.Find(0, "BROADCAST") >= 0 ||
		text.IsAny(0, "EXPLAIN", "DESCRIBE", "DESC") && text.IsAny(1, "PIPELINE", "OPTIMIZER")
}

// runPrepared runs a statement with the value that argument gives for each marker.
func (s *Session) runPrepared(
	ctx context.Context, p *prepared, argument func(i int) argument, out *wire.Client,
) (err error) {
	if p.database != s.database {
		defer func(own string) { s.database = own }(s.database)
		s.database = p.database
		s.state.setDatabase(s.database)
		s.conns.Use(s.state.relay)
	}
	ps := &s.prepared
	if p.mode != s.state.mode || p.charsets != s.state.charsets {
		ps.bytes -= len(p.sql)
		p.respell(s.state.mode, s.state.charsets)
		ps.bytes += len(p.sql)
	}
	if p.respelled || p.version != s.engine.Catalog.Snapshot().Version {
		if err := s.describePrepared(ctx, p); err != nil {
			return err
		}
	}
	sql, copied := ps.buffer, 0
	for i, m := range p.markers {
		sql = append(append(sql, p.sql[copied:m.offset]...), ' ')
		sql, err = s.appendArgument(sql, argument(i), m, &p.description.Parameters[i])
		if err != nil {
			return err
		}
		sql, copied = append(sql, ' '), m.offset+1
	}
	sql = append(sql, p.sql[copied:]...)
	defer ps.release(sql)
	if err := ps.text.Scan(sql, p.mode); err != nil {
		return err
	}
	if p.namedByMarker {
		out.Names = p.description.Columns
		defer func() { out.Names = nil }()
	}
	return s.dispatch(ctx, &ps.text, out)
}

// release keeps the buffers of an execution for the next, unless they are large.
func (ps *preparedStatements) release(sql []byte) {
	ps.buffer, ps.text.SQL = wire.Trimmed(sql), nil
	if ps.buffer == nil {
		ps.text = lex.Text{}
	}
}

// respell keeps a statement's meaning when the client changes how text is read.
func (p *prepared) respell(mode lex.Mode, charsets lex.Charsets) {
	var text lex.Text
	_ = text.Scan([]byte(p.sql), p.mode) // it has been scanned before
	converted := func(piece []byte) []byte { return types.Transcode(piece, p.charsets.Client, charsets.Client) }
	var sql []byte
	var copied int32
	for i, token := range text.Tokens {
		if token.Kind != lex.String && token.Kind != lex.QuotedName {
			continue
		}
		sql, copied = append(sql, converted(text.SQL[copied:token.Start])...), token.End
		if token.Kind == lex.String {
			sql = lex.AppendQuoted(sql, converted(text.Unquoted(i)), mode)
		} else {
			sql = append(sql, lex.QuoteName(string(converted([]byte(text.Name(i)))))...)
		}
	}
	p.sql, p.mode, p.charsets = string(append(sql, converted(text.SQL[copied:])...)), mode, charsets
	p.respelled = true
}

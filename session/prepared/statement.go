package prepared

import (
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/internal/spill"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/session/vars"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/rewrite"
)

// Statement is a statement with parameter markers.
type Statement struct {
	// Database is the default database at the time of preparing, which every execution has too.
	Database string
	// Description is the validator's, as of schemaVersion.
	Description wire.Prepared
	// Cursor holds the rows that the client has yet to fetch, or is nil.
	Cursor *spill.Queue

	sql     string
	markers []marker
	// mode and charsets say how sql is read.
	mode          lex.Mode
	charsets      lex.Charsets
	schemaVersion uint64
	// described is false until the markers and the description are those of the present sql.
	described bool
	// namedByMarker says that a marker is part of a column's name.
	namedByMarker bool
	isCall        bool

	binding wire.Binding
	// isConverted says that the binding's text is not in the character set that a node would take it for.
	isConverted bool
	// longBytes counts the long data for the next execution, and longErr is what was wrong with it.
	longBytes int
	longErr   error
}

// New returns a statement, which must be described before it is added to a set.
func New(sql []byte, settings *vars.Settings) *Statement {
	return &Statement{sql: string(sql), Database: settings.Database(), mode: settings.Mode, charsets: settings.Charsets}
}

// SQL returns the statement's text, with its markers.
func (p *Statement) SQL() string { return p.sql }

// Parameters returns the number of markers.
func (p *Statement) Parameters() int { return len(p.markers) }

// IsCall reports whether the statement is a CALL.
func (p *Statement) IsCall() bool { return p.isCall }

// NeedsDescription reports whether the statement's text or the schema has changed since it was described.
func (p *Statement) NeedsDescription(schemaVersion uint64) bool {
	return !p.described || p.schemaVersion != schemaVersion
}

// FindMarkers notes the markers in the tokens of the statement's text.
func (p *Statement) FindMarkers(text *lex.Text) error {
	markers := findMarkers(text)
	if p.binding.Parameters == nil {
		p.binding = wire.NewBinding(len(markers))
	} else if len(markers) != len(p.markers) {
		return sqlerr.Unsupported("a prepared statement that the client's new character set cannot spell")
	}
	p.markers, p.isCall = markers, text.Is(0, "CALL")
	return nil
}

// Describe notes the statement's description under a version of the schema.
func (p *Statement) Describe(description wire.Prepared, schemaVersion uint64) {
	p.Description, p.schemaVersion, p.described = description, schemaVersion, true
	p.namedByMarker = slices.ContainsFunc(description.Columns, func(c wire.Column) bool {
		return strings.Contains(c.Name, "?")
	})
}

// Headings returns the columns whose names an execution's result must get, or nil if binding does not change them.
func (p *Statement) Headings() []wire.Column {
	if p.namedByMarker {
		return p.Description.Columns
	}
	return nil
}

// CloseCursor drops the rows that the client has not fetched.
func (p *Statement) CloseCursor() {
	if p.Cursor != nil {
		p.Cursor.Close()
		p.Cursor = nil
	}
}

// ReadParameters reads the rest of a COM_STMT_EXECUTE, and reports whether the client asks for a cursor.
func (p *Statement) ReadParameters(packet []byte, hasAttributes bool) (wantsCursor bool, err error) {
	if p.longErr != nil {
		return false, p.longErr
	}
	wantsCursor, err = p.binding.Read(packet, hasAttributes)
	if err != nil {
		return false, ErrMalformed
	}
	return wantsCursor, nil
}

// Adapt rewrites a statement so that it keeps its meaning, if the client has changed how text is read.
func (s *Set) Adapt(p *Statement, settings *vars.Settings) {
	if p.mode == settings.Mode && p.charsets == settings.Charsets {
		return
	}
	var text lex.Text
	_ = text.Scan([]byte(p.sql), p.mode) // it has been scanned before
	convert := func(piece []byte) []byte { return types.Transcode(piece, p.charsets.Client, settings.Charsets.Client) }
	editor := rewrite.New(&text)
	for i := range text.Tokens {
		switch text.Kind(i) {
		case lex.String:
			editor.Replace(lex.At(i), string(lex.AppendQuoted(nil, convert(text.Unquoted(i)), settings.Mode)))
		case lex.QuotedName:
			editor.Replace(lex.At(i), lex.QuoteName(string(convert([]byte(text.Name(i))))))
		}
	}
	sql := string(editor.ConvertedSQL(convert))
	s.bytes += len(sql) - len(p.sql)
	p.sql, p.mode, p.charsets, p.described = sql, settings.Mode, settings.Charsets, false
}

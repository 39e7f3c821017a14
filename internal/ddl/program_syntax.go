package ddl

import (
	"strings"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// program is what a stored program's text says about the tables it uses. It errs towards too many.
type program struct {
	kind string
	name schema.Name
	// table is a trigger's own.
	table schema.Name
	// parts are the pieces between its semicolons.
	parts          []part
	written, calls []schema.Name
	// escape names a statement whose effect Shoal could not vet or keep on the home node, if there is one.
	escape string
}

type part struct {
	syntax.Input
	span lex.Span
}

// readProgram reads a statement that creates, alters or drops a program.
func readProgram(text syntax.Input, name schema.Name) (*program, error) {
	subject := findSubject(text)
	p := &program{kind: text.Name(subject), name: name}
	text.Database = name.Database
	from := subject + 1
	switch {
	case text.Is(0, "DROP"):
		return p, nil
	case text.Is(subject, "EVENT"):
		from = text.Find(from, "DO")
		if from < 0 {
			return p, nil
		}
	case text.Is(subject, "TRIGGER"):
		var err error
		p.table, from, err = text.TableName(text.Find(from, "ON") + 1)
		if err != nil {
			return nil, err
		}
	}
	for {
		for i := from; i <= len(text.Tokens); i++ {
			if i == len(text.Tokens) || text.Is(i, ";") {
				p.read(part{text, lex.Span{From: from, To: i}})
				from = i + 1
			}
		}
		if text.Rest == nil {
			return p, nil
		}
		var err error
		text, err = rescan(text, string(text.Rest))
		if err != nil {
			return nil, err
		}
		from = 0
	}
}

func (p *program) read(s part) {
	p.parts = append(p.parts, s)
	for i := s.span.From; i < s.span.To; i++ {
		if s.Kind(i) != lex.Word || s.Is(i-1, ".") {
			continue
		}
		switch word := strings.ToUpper(s.Name(i)); word {
		case "CREATE", "DROP", "ALTER", "RENAME", "GRANT", "REVOKE", "KILL":
			if !s.Is(i+1, "TEMPORARY") && !s.Is(i-1, "SHOW") {
				p.escape = word
			}
		case "PREPARE":
			if s.Is(i+2, "FROM") {
				p.escape = "dynamic SQL"
			}
		case "XA":
			if s.IsAny(i+1, "START", "BEGIN", "END", "PREPARE", "COMMIT", "ROLLBACK", "RECOVER") {
				p.escape = word
			}
		case "CALL":
			p.calls = s.appendName(p.calls, i+1)
		case "INSERT", "REPLACE", "TRUNCATE", "HANDLER":
			p.written = s.appendName(p.written, s.skipModifiers(i+1))
		case "UPDATE":
			if !s.IsAny(i-1, "FOR", "KEY", "ON") {
				p.written = s.appendTables(p.written, i+1, "SET")
			}
		case "DELETE":
			if !s.Is(i-1, "ON") {
				p.written = s.appendTables(p.written, i+1, "WHERE")
			}
		}
	}
}

func (s part) skipModifiers(i int) int {
	for s.IsAny(i, "LOW_PRIORITY", "DELAYED", "HIGH_PRIORITY", "QUICK", "IGNORE", "INTO", "TABLE") {
		i++
	}
	return i
}

func (s part) appendName(names []schema.Name, i int) []schema.Name {
	if name, _, err := s.TableName(i); err == nil {
		return append(names, name)
	}
	return names
}

// appendTables appends each name that stands where a table could, from token i up to a keyword.
func (s part) appendTables(names []schema.Name, i int, until string) []schema.Name {
	end := s.Find(i, until)
	if end < 0 || end > s.span.To {
		end = s.span.To
	}
	for first := s.skipModifiers(i); i < end; i++ {
		if i == first || s.IsAny(i-1, "FROM", "USING", "JOIN", "STRAIGHT_JOIN", "OJ", ",", "(") {
			names = s.appendName(names, i)
		}
	}
	return names
}

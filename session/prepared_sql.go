package session

import (
	"context"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

func init() {
	handle((*Session).prepareNamed, "PREPARE")
	handle((*Session).executeNamed, "EXECUTE")
	handle((*Session).deallocate, "DEALLOCATE PREPARE", "DROP PREPARE")
}

// prepareNamed runs PREPARE name FROM 'text' | @variable.
func (s *Session) prepareNamed(ctx context.Context, text *lex.Text, out *wire.Client) error {
	var sql []byte
	switch {
	case !text.IsName(1):
		return text.SyntaxError(1)
	case !text.Is(2, "FROM"):
		return text.SyntaxError(2)
	case text.Kind(3) == lex.String:
		sql = text.Unquoted(3)
	case text.Kind(3) != lex.UserVariable:
		return text.SyntaxError(3)
	default:
		sql = []byte("NULL")
		if value := s.UserVariable(strings.ToLower(text.Name(3))); !value.Null {
			sql = types.Transcode(value.AppendText(nil), value.Type.Collation, s.state.charsets.Client)
		}
	}
	if text.Kind(4) != lex.End {
		return text.SyntaxError(4)
	}
	// As in MySQL, the old statement of that name goes even if the new one fails.
	ps, name := &s.prepared, strings.ToLower(text.Name(1))
	ps.forget(ps.byName[name])
	delete(ps.byName, name)
	p, err := s.prepare(ctx, sql)
	if err != nil {
		return err
	}
	if ps.byName == nil {
		ps.byName = map[string]*prepared{}
	}
	ps.byName[name] = p
	return s.replyOK(out, wire.OK{Info: "Statement prepared"})
}

func (s *Session) named(text *lex.Text, i int, command string) (*prepared, error) {
	if p := s.prepared.byName[strings.ToLower(text.Name(i))]; p != nil {
		return p, nil
	}
	return nil, sqlerr.New(mysql.ER_UNKNOWN_STMT_HANDLER, "Unknown prepared statement handler (%s) given to %s",
		text.Name(i), command)
}

// executeNamed runs EXECUTE name [USING @variable, ...].
func (s *Session) executeNamed(ctx context.Context, text *lex.Text, out *wire.Client) error {
	if !text.IsName(1) {
		return text.SyntaxError(1)
	} else if s.prepared.text.SQL != nil {
		return sqlerr.New(mysql.ER_UNSUPPORTED_PS,
			"This command is not supported in the prepared statement protocol yet")
	}
	var variables []string
	for i, before := 2, "USING"; i < len(text.Tokens); i, before = i+2, "," {
		if !text.Is(i, before) {
			return text.SyntaxError(i)
		} else if text.Kind(i+1) != lex.UserVariable {
			return text.SyntaxError(i + 1)
		}
		variables = append(variables, strings.ToLower(text.Name(i+1)))
	}
	p, err := s.named(text, 1, "EXECUTE")
	if err != nil {
		return err
	} else if len(variables) != len(p.markers) {
		return sqlerr.New(mysql.ER_WRONG_ARGUMENTS, "Incorrect arguments to EXECUTE")
	}
	return s.runPrepared(ctx, p, func(i int) argument {
		if p.isCall {
			return argument{variable: variables[i]} // which an OUT parameter assigns
		}
		return argument{Value: s.UserVariable(variables[i])}
	}, out)
}

func (s *Session) deallocate(_ context.Context, text *lex.Text, out *wire.Client) error {
	if !text.IsName(2) {
		return text.SyntaxError(2)
	} else if text.Kind(3) != lex.End {
		return text.SyntaxError(3)
	}
	p, err := s.named(text, 2, "DEALLOCATE PREPARE")
	if err != nil {
		return err
	}
	s.prepared.forget(p)
	delete(s.prepared.byName, strings.ToLower(text.Name(2)))
	return s.replyOK(out, wire.OK{})
}

package routine

import (
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// simpleStatement reads a statement that holds no other.
func (p *parser) simpleStatement() Statement {
	switch {
	case p.skip("OPEN"):
		return &Open{named[*Cursor](p)}
	case p.skip("CLOSE"):
		return &Close{named[*Cursor](p)}
	case p.skip("FETCH", "NEXT", "FROM"), p.skip("FETCH", "FROM"), p.skip("FETCH"):
		cursor := named[*Cursor](p)
		p.expect("INTO")
		return &Fetch{cursor, list(p, p.place)}
	case p.skip("CALL"):
		return p.call()
	case p.IsAny(p.at, "SIGNAL", "RESIGNAL"):
		return p.signal()
	case p.skip("GET"):
		return p.getDiagnostics()
	case p.Is(p.at, "SET") && p.isAssignment(p.at+1):
		p.at++
		return p.set()
	case p.IsAny(p.at, "SELECT", "WITH", "(", "TABLE", "VALUES"):
		return p.query()
	}
	p.noteEffects()
	shows := p.Is(p.at, "SHOW") && p.IsAny(p.at+1, "WARNINGS", "ERRORS", "COUNT")
	return &Run{p.text(p.upTo()), shows}
}

// noteEffects records what the next statement does that not every caller allows.
func (p *parser) noteEffects() {
	switch at := p.at; {
	case p.IsAny(at, "SHOW", "EXPLAIN", "DESCRIBE", "DESC", "CHECK", "CHECKSUM", "ANALYZE", "OPTIMIZE", "REPAIR"):
		p.program.SendsRows = true
	case p.Is(at, "EXECUTE"):
		p.program.SendsRows, p.program.HasDynamicSQL = true, true
	case p.Is(at, "PREPARE"), p.Is(at+1, "PREPARE") && p.IsAny(at, "DEALLOCATE", "DROP"):
		p.program.HasDynamicSQL = true
	case p.IsAny(at, "COMMIT", "ALTER", "RENAME", "TRUNCATE"), p.Is(at, "START", "TRANSACTION"),
		p.Is(at, "ROLLBACK") && !p.Is(at+1, "TO") && !p.Is(at+1, "WORK", "TO"),
		p.IsAny(at, "CREATE", "DROP") && !p.Is(at+1, "TEMPORARY"):
		p.program.Commits = true
	}
}

var scopes = []string{"GLOBAL", "SESSION", "LOCAL", "PERSIST", "PERSIST_ONLY"}

// isAssignment tells SET of variables from SET NAMES, SET TRANSACTION and their like.
func (p *parser) isAssignment(i int) bool {
	_, tokens := p.placeAt(i)
	return tokens > 0 || p.IsAny(i+1, "=", ":=") && !p.Is(i, "PASSWORD") ||
		p.IsAny(i, scopes...) && p.IsAny(i+2, "=", ":=")
}

// set makes each assignment a statement of its own, as MySQL does in a stored program.
func (p *parser) set() Statement {
	scope := ""
	return &Block{Statements: list(p, func() Statement {
		if place, tokens := p.placeAt(p.at); tokens > 0 && p.IsAny(p.at+tokens, "=", ":=") {
			p.at += tokens + 1
			return &Set{place, p.expression(p.upTo(","))}
		}
		head := "SET "
		if p.IsAny(p.at, scopes...) && !p.IsAny(p.at+1, "=", ":=") {
			scope = p.oneOf(scopes...) + " "
		}
		if !p.IsAny(p.at+1, "=", ":=") {
			return &Run{SQL: slices.Concat(SQL{{Text: head}}, p.text(p.upTo(",")))}
		}
		if p.Kind(p.at) != lex.SystemVariable {
			head += scope
		}
		head += string(p.Raw(p.at)) + " = "
		p.at += 2
		return &Run{SQL: slices.Concat(SQL{{Text: head}}, p.expression(p.upTo(",")))}
	})}
}

func (p *parser) query() Statement {
	whole := p.upTo()
	for i := whole.From; i < whole.To; i++ {
		_, tokens := p.placeAt(i + 1)
		if !p.IsAny(i, "INTO") || tokens == 0 {
			continue
		}
		p.at = i + 1
		into := list(p, p.place)
		clause := lex.Span{From: i, To: p.at}
		if p.err == nil {
			p.at = whole.To
		}
		return &SelectInto{p.template(whole, clause, readingNames), into}
	}
	if p.FindClause(whole.From, "UPDATE", "DELETE", "INTO") >= whole.To {
		p.program.SendsRows = true
	}
	return &Run{SQL: p.text(whole)}
}

func (p *parser) call() Statement {
	c := &Call{Name: p.name()}
	if p.skip(".") {
		c.Database, c.Name = c.Name, p.name()
	}
	if !p.Is(p.at, "(") {
		return c
	}
	items, next, err := p.List(p.at)
	if err != nil {
		p.fail()
		return c
	}
	p.at = next
	for _, item := range items {
		argument := Argument{Value: p.expression(item)}
		if place, tokens := p.placeAt(item.From); tokens == item.Len() {
			argument.Place = &place
		}
		c.Arguments = append(c.Arguments, argument)
	}
	return c
}

func (p *parser) signal() Statement {
	s := &Signal{Again: p.oneOf("SIGNAL", "RESIGNAL") == "RESIGNAL"}
	if !s.Again || p.IsName(p.at) && !p.Is(p.at, "SET") {
		s.State = p.condition().State
	}
	if p.skip("SET") {
		s.Items = list(p, func() SignalItem {
			name := strings.ToUpper(p.name())
			p.expect("=")
			return SignalItem{name, p.expression(p.upTo(","))}
		})
	}
	return s
}

func (p *parser) getDiagnostics() Statement {
	g := &GetDiagnostics{Stacked: p.oneOf("CURRENT", "STACKED") == "STACKED"}
	p.expect("DIAGNOSTICS")
	if p.skip("CONDITION") {
		number := lex.Span{From: p.at, To: min(p.at+1, len(p.Tokens))}
		p.at = number.To
		g.Number = p.expression(number)
	}
	g.Items = list(p, func() DiagnosticsItem {
		to := p.place()
		p.expect("=")
		return DiagnosticsItem{to, strings.ToUpper(p.name())}
	})
	return g
}

package routine

import (
	"strconv"

	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// declaration reads what follows DECLARE.
func (p *parser) declaration(b *Block) {
	switch {
	case p.Is(p.at+1, "HANDLER", "FOR"):
		h := &Handler{Exits: p.oneOf("CONTINUE", "EXIT") == "EXIT"}
		p.expect("HANDLER", "FOR")
		h.For = list(p, p.condition)
		h.Body = p.statement()
		b.Handlers = append(b.Handlers, h)
	case p.Is(p.at+1, "CONDITION", "FOR"):
		name := p.name()
		p.expect("CONDITION", "FOR")
		p.declare(name, p.condition())
	case p.Is(p.at+1, "CURSOR", "FOR"):
		c := &Cursor{Name: p.name()}
		p.expect("CURSOR", "FOR")
		c.Query = p.text(p.upTo())
		p.declare(c.Name, c)
		b.Cursors = append(b.Cursors, c)
	default:
		p.variables(b)
	}
}

// variables adds the statements that give variables their first values, which they get each time that the block runs.
func (p *parser) variables(b *Block) {
	names, declaredType := list(p, p.name), p.source(p.upTo("DEFAULT"))
	var value SQL
	if p.skip("DEFAULT") {
		value = p.expression(p.upTo())
	}
	for _, name := range names {
		b.Statements = append(b.Statements, &Set{Place{Variable: p.declareVariable(name, declaredType)}, value})
	}
}

func (p *parser) condition() Condition {
	switch {
	case p.skip("SQLSTATE", "VALUE"), p.skip("SQLSTATE"):
		if p.Kind(p.at) != lex.String {
			p.fail()
			return Condition{}
		}
		p.at++
		return Condition{State: string(p.Unquoted(p.at - 1))}
	case p.Kind(p.at) == lex.Integer:
		code, _ := strconv.ParseUint(string(p.Raw(p.at)), 10, 16) // no error has a greater number
		p.at++
		return Condition{Code: uint16(code)}
	case p.skip("NOT", "FOUND"):
		return Condition{Class: NotFound}
	case p.IsAny(p.at, string(Exception), string(Warning)):
		return Condition{Class: Class(p.oneOf(string(Exception), string(Warning)))}
	}
	return named[Condition](p)
}

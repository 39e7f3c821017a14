package routine

import "slices"

func (p *parser) statement() Statement {
	p.nesting++
	defer func() { p.nesting-- }()
	if p.nesting > maxNesting {
		p.fail()
		return nil
	}
	var name string
	if p.IsName(p.at) && p.Is(p.at+1, ":") {
		name = p.name()
		p.at++
	}
	switch {
	case p.skip("BEGIN"):
		return p.labelled(name, new(Block), p.block)
	case p.IsAny(p.at, "LOOP", "WHILE", "REPEAT"):
		return p.labelled(name, new(Loop), p.loop)
	case p.skip("IF"):
		return p.ifStatement()
	case p.skip("CASE"):
		return p.caseStatement()
	case p.skip("LEAVE"):
		return &Jump{To: named[label](p).of}
	case p.skip("ITERATE"):
		return &Jump{To: named[label](p).of, Iterates: true}
	case p.program.Result != nil && p.skip("RETURN"):
		return &Return{p.expression(p.upTo())}
	}
	return p.simpleStatement()
}

// labelled reads a block or a loop, whose label may be empty, and may be repeated after its end.
func (p *parser) labelled(name string, s Statement, read func(Statement)) Statement {
	defer p.scope()()
	p.declare(name, label{s})
	read(s)
	if name != "" && p.IsName(p.at) {
		p.at++
	}
	return s
}

func (p *parser) block(s Statement) {
	b := s.(*Block)
	for p.skip("DECLARE") {
		p.declaration(b)
		p.expect(";")
	}
	b.Statements = append(b.Statements, p.statements("END").Statements...)
	p.expect("END")
}

// statements reads statements up to one of some words.
func (p *parser) statements(ends ...string) *Block {
	b := new(Block)
	for p.err == nil && (!p.IsAny(p.at, ends...) || p.Is(p.at+1, ":")) {
		b.Statements = append(b.Statements, p.statement())
		p.expect(";")
	}
	return b
}

func (p *parser) loop(s Statement) {
	l, kind := s.(*Loop), p.oneOf("LOOP", "WHILE", "REPEAT")
	if kind == "WHILE" {
		l.While = p.expression(p.upTo("DO"))
		p.expect("DO")
	}
	l.Body = p.statements("END", "UNTIL")
	if kind == "REPEAT" {
		p.expect("UNTIL")
		l.Until = p.expression(p.upTo("END REPEAT"))
	}
	p.expect("END", kind)
}

func (p *parser) ifStatement() Statement {
	s := &If{Else: new(Block)}
	for more := true; more; more = p.skip("ELSEIF") {
		s.Branches = append(s.Branches, p.branch())
	}
	if p.skip("ELSE") {
		s.Else = p.statements("END")
	}
	p.expect("END", "IF")
	return s
}

func (p *parser) branch() Branch {
	when := p.expression(p.upTo("THEN"))
	p.expect("THEN")
	return Branch{when, p.statements("END", "ELSE", "ELSEIF", "WHEN")}
}

func (p *parser) caseStatement() Statement {
	s := new(If)
	if !p.Is(p.at, "WHEN") {
		s.Operand = &Set{Place{Variable: p.newVariable("", "")}, p.expression(p.upTo("WHEN"))}
	}
	for p.skip("WHEN") {
		b := p.branch()
		if s.Operand != nil {
			b.When = slices.Concat(SQL{{Place: s.Operand.To, Use: AsOperand}, {Text: " = ("}}, b.When, SQL{{Text: ")"}})
		}
		s.Branches = append(s.Branches, b)
	}
	if p.skip("ELSE") {
		s.Else = p.statements("END")
	}
	p.expect("END", "CASE")
	return s
}

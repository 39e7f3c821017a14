package routine

import (
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// maxNesting keeps the recursion of the parser and of the interpreter far from the end of the stack.
const maxNesting = 1000

// parser reads tokens from left to right. After an error it is at the end, so that all loops stop.
type parser struct {
	syntax.Input
	at      int
	err     error
	program *Program
	// inTrigger says that NEW and OLD name rows.
	inTrigger bool
	// names has what is declared, the innermost last.
	names   []declared
	nesting int
}

// declared is a name in upper case, and a *Variable, a *Cursor, a Condition or a label.
type declared struct {
	name    string
	meaning any
}

// label names a *Block or a *Loop.
type label struct{ of Statement }

// Parse reads a CREATE statement of a stored program.
func Parse(in syntax.Input) (*Program, error) {
	p := &parser{Input: in, program: new(Program)}
	head, ok := syntax.Parse(in).(*syntax.Program)
	body := in.ProgramBody()
	if !ok || body < 0 || in.Rest != nil {
		return nil, sqlerr.Unsupported("this definition of a stored program")
	}
	p.inTrigger = head.Object == "TRIGGER"
	if head.HasParameters {
		p.at = head.Name.To
		p.parameters()
	}
	if head.Object == "FUNCTION" {
		body = p.result(head.Name.Name.Table, body)
	}
	if p.err == nil {
		p.at = body
	}
	return p.finish()
}

// ParseStatement reads a client's CALL, SIGNAL, RESIGNAL or GET DIAGNOSTICS as a program without variables.
func ParseStatement(in syntax.Input) (*Program, error) {
	return (&parser{Input: in, program: new(Program)}).finish()
}

func (p *parser) finish() (*Program, error) {
	p.program.Body = p.statement()
	if p.at < len(p.Tokens) {
		p.fail()
	}
	return p.program, p.err
}

func (p *parser) parameters() {
	items, next, err := p.List(p.at)
	if err != nil {
		p.fail()
		return
	}
	for _, item := range items {
		p.at = item.From
		mode := p.oneOf("IN", "OUT", "INOUT")
		name := p.name()
		v := p.declareVariable(name, p.source(lex.Span{From: p.at, To: item.To}))
		v.In, v.Out = mode != "OUT", mode == "OUT" || mode == "INOUT"
	}
	p.program.Parameters = slices.Clip(p.program.Variables)
	if p.err == nil {
		p.at = next
	}
}

// result reads the type of a function. It returns where the body begins, with its label if it has one.
func (p *parser) result(name string, body int) int {
	if p.Is(body-1, ":") {
		body -= 2
	}
	p.expect("RETURNS")
	end := p.FindClause(p.at, "COMMENT", "LANGUAGE", "NOT", "DETERMINISTIC", "CONTAINS", "NO", "READS", "MODIFIES",
		"SQL")
	p.program.Result = p.newVariable(name, p.source(lex.Span{From: p.at, To: min(end, body)}))
	return body
}

func (p *parser) fail() {
	if p.err == nil {
		p.err = sqlerr.Unsupported("the syntax near '%.40s' in a stored program", p.Source(p.From(p.at)))
	}
	p.at = len(p.Tokens)
}

// skip moves past some keywords if they come next.
func (p *parser) skip(words ...string) bool {
	found := p.Is(p.at, words...)
	if found {
		p.at += len(words)
	}
	return found
}

func (p *parser) expect(words ...string) {
	if !p.skip(words...) {
		p.fail()
	}
}

// oneOf moves past the next token and returns it if it is one of some keywords, and otherwise returns "".
func (p *parser) oneOf(words ...string) string {
	for _, word := range words {
		if p.skip(word) {
			return word
		}
	}
	return ""
}

func (p *parser) name() string {
	if !p.IsName(p.at) {
		p.fail()
		return ""
	}
	p.at++
	return p.Identifier(p.at - 1)
}

// source returns the text of a span, which must not be empty.
func (p *parser) source(span lex.Span) string {
	if span.From >= span.To {
		p.fail()
		return ""
	}
	return p.Source(span)
}

// upTo moves to the next semicolon or to one of some words, and returns the tokens before. It passes over parentheses
// and CASE expressions. The first token cannot be such a word, so it may be a variable of that name.
func (p *parser) upTo(words ...string) lex.Span {
	from := p.at
	for cases := 0; p.at < len(p.Tokens) && !p.Is(p.at, ";"); p.at++ {
		switch {
		case p.Is(p.at, "("):
			p.at = max(p.Close(p.at), p.at)
		case p.IsAny(p.at, "CASE"):
			cases++
		case cases > 0 && p.IsAny(p.at, "END"):
			cases--
		case cases == 0 && p.at > from && slices.ContainsFunc(words, p.startsHere):
			return lex.Span{From: from, To: p.at}
		}
	}
	return lex.Span{From: from, To: p.at}
}

func (p *parser) startsHere(words string) bool {
	return p.Is(p.at, strings.Fields(words)...) && !p.Is(p.at-1, ".")
}

func (p *parser) newVariable(name, declaredType string) *Variable {
	v := &Variable{Name: name, Type: declaredType, Slot: len(p.program.Variables)}
	p.program.Variables = append(p.program.Variables, v)
	return v
}

func (p *parser) declareVariable(name, declaredType string) *Variable {
	v := p.newVariable(name, declaredType)
	p.declare(name, v)
	return v
}

func (p *parser) declare(name string, meaning any) {
	p.names = append(p.names, declared{strings.ToUpper(name), meaning})
}

// scope returns the function that forgets all that is declared from now on.
func (p *parser) scope() (leave func()) {
	outer := len(p.names)
	return func() { p.names = p.names[:outer] }
}

// find returns the innermost thing of one kind that has a name. Each kind has names of its own.
func find[T any](p *parser, name string) (meaning T, found bool) {
	name = strings.ToUpper(name)
	for _, d := range slices.Backward(p.names) {
		if meaning, ok := d.meaning.(T); ok && d.name == name {
			return meaning, true
		}
	}
	return meaning, false
}

// named reads a name that must be declared.
func named[T any](p *parser) T {
	meaning, found := find[T](p, p.name())
	if !found {
		p.at--
		p.fail()
	}
	return meaning
}

// placeAt returns the variable or the trigger's column that begins at a token, and its length in tokens or 0.
func (p *parser) placeAt(i int) (Place, int) {
	switch {
	case p.Kind(i) == lex.UserVariable:
		return Place{User: strings.ToLower(p.Name(i))}, 1
	case !p.IsName(i) || p.Is(i-1, ".") || p.Is(i+1, "("):
	case !p.Is(i+1, "."):
		if v, found := find[*Variable](p, p.Identifier(i)); found {
			return Place{Variable: v}, 1
		}
	case p.inTrigger && p.IsName(i+2) && !p.IsAny(i+3, ".", "("):
		if row := strings.ToUpper(p.Name(i)); row == "NEW" || row == "OLD" {
			return Place{Column: p.Identifier(i + 2), Old: row == "OLD"}, 3
		}
	}
	return Place{}, 0
}

func (p *parser) place() Place {
	place, tokens := p.placeAt(p.at)
	p.at += tokens
	if tokens == 0 {
		p.fail()
	}
	return place
}

// list reads items that are separated by commas.
func list[T any](p *parser, item func() T) (items []T) {
	for more := true; more; more = p.skip(",") {
		items = append(items, item())
	}
	return items
}

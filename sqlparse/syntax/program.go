package syntax

import (
	"cmp"
	"slices"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// Program is CREATE, ALTER or DROP of a trigger, procedure, function or event.
type Program struct {
	Header
	Name ObjectName
	// Table is that of a trigger that is being defined, or nil. It is in the trigger's database by default.
	Table *ObjectName
	// NewName follows RENAME TO, or is nil.
	NewName *ObjectName
	// HasParameters says that a parenthesis follows the name, as it does in a stored routine.
	HasParameters bool
	// Loadable says that the function is in a shared library.
	Loadable bool
	// ScheduleCalls says that an event's schedule has parentheses, other than those of NOW() and its like.
	ScheduleCalls bool
	// ReadsCounts says that the body calls ROW_COUNT() or FOUND_ROWS() before it has changed or read a table.
	ReadsCounts bool
	Body        ProgramBody
}

// ProgramBody is what a stored program's text says about the tables that it uses. Its lists may have too
// many names, but never too few.
type ProgramBody struct {
	// Parts are the pieces between the semicolons.
	Parts []ProgramPart
	// Read has the tables and views that the program may read, and Written those that it may change.
	Read, Written []schema.Name
	// Verbs has those of INSERT, UPDATE and DELETE that it may do to a row.
	Verbs []string
	// Calls has the procedures that it calls, and Functions all names that it may call as stored functions.
	Calls, Functions []schema.Name
	Effects
	// Unchecked says that it has a statement that may concern any node: dynamic SQL, a schema change or the like.
	Unchecked bool
	// Err says that the body could not be read.
	Err error
}

// ProgramPart is a piece of a stored program. Its Input has the program's database as the default.
type ProgramPart struct {
	lex.Span
	Input Input
}

func (in Input) program(h Header) *Program {
	p := &Program{Header: h, Name: in.objectName(h.To)}
	next := p.Name.To
	p.HasParameters = in.Is(next, "(")
	p.Loadable = in.Is(next, "RETURNS") && in.Is(next+2, "SONAME")
	p.ScheduleCalls = h.Object == "EVENT" && in.scheduleCalls(in.Find(h.To, "ON", "SCHEDULE"))
	if at := in.Find(h.To, "RENAME", "TO"); at >= 0 {
		p.NewName = new(in.objectName(at + 2))
	}
	if h.Verb != "DROP" {
		p.readBody(in.withDatabase(cmp.Or(p.Name.Name.Database, in.Database)))
		p.readFlow(in)
	}
	return p
}

// readFlow reads what depends on the body as a whole.
func (p *Program) readFlow(in Input) {
	for _, part := range p.Body.Parts {
		p.ReadsCounts = p.ReadsCounts || part.Input.readsCounts(part.Span)
		if len(part.Input.TableNames(part.Span)) > 0 && part.Input.FindClause(part.From, "DECLARE") >= part.To {
			break
		}
	}
	declared := in.declaredNames()
	p.Body.Settings = slices.DeleteFunc(p.Body.Settings, func(name string) bool {
		return slices.Contains(declared, name) && !in.namesSetting(name)
	})
}

// AsBody reads a statement or a view's query as if it were the body of a program.
func (in Input) AsBody() *ProgramBody {
	b := new(ProgramBody)
	b.readParts(in, 0)
	if in.Is(0, "LOAD") {
		b.Written, b.Verbs = in.appendName(nil, in.Find(0, "INTO", "TABLE")+2), appendNew(b.Verbs, "INSERT")
	}
	return b
}

// scheduleCalls returns [Program.ScheduleCalls] for the schedule at token i, which is -1 if there is none.
func (in Input) scheduleCalls(i int) bool {
	for ; i >= 0 && i < len(in.Tokens); i++ {
		if in.IsAny(i, "DO") && !in.Is(i+1, "(") {
			break
		}
		readsClock := in.Is(i+1, ")") && in.IsAny(i-1, "NOW", "CURRENT_TIMESTAMP", "CURDATE", "UTC_TIMESTAMP")
		if in.Is(i, "(") && !readsClock {
			return true
		}
	}
	return false
}

func (p *Program) readBody(in Input) {
	from := p.Keyword + 1
	switch p.Object {
	case "EVENT":
		from = in.Find(from, "DO")
	case "TRIGGER":
		p.Table = new(in.objectName(in.Find(from, "ON") + 1))
		from, p.Body.Err = p.Table.To, p.Table.Err
	}
	for from >= 0 && p.Body.Err == nil {
		p.Body.readParts(in, from)
		if in.Rest == nil {
			return
		}
		// Text that the lexer took for further statements may still be part of the body.
		in, p.Body.Err = in.Rescan(string(in.Rest))
		from = 0
	}
}

func (b *ProgramBody) readParts(in Input, from int) {
	for i := from; i <= len(in.Tokens); i++ {
		if i < len(in.Tokens) && !in.Is(i, ";") {
			continue
		}
		part := ProgramPart{Span: between(from, i), Input: in}
		b.Parts = append(b.Parts, part)
		b.Read = appendNew(b.Read, in.TableNames(part.Span)...)
		b.read(in, part.Span)
		for at := from; at < i; at++ {
			if !in.IsName(at) || in.Is(at-1, ".") {
				continue
			}
			if in.Kind(at) == lex.Word {
				b.readVerb(part, at)
			}
			if in.Is(at+1, "(") || in.Is(at+1, ".") && in.Is(at+3, "(") {
				if name, _, err := in.TableName(at); err == nil {
					b.Functions = appendNew(b.Functions, name)
				}
			}
		}
		from = i + 1
	}
}

// rowVerbs has what each statement may do to a row.
var rowVerbs = map[string][]string{
	"INSERT": {"INSERT"}, "REPLACE": {"INSERT", "DELETE"}, "UPDATE": {"UPDATE"}, "DELETE": {"DELETE"},
}

// readVerb records what the statement that may begin at token i writes or calls.
func (b *ProgramBody) readVerb(part ProgramPart, i int) {
	in, word := part.Input, part.Input.keyword(i)
	if !in.Is(i-1, "FOR") && (word == "UPDATE" || !in.Is(i+1, "(")) {
		b.Verbs = appendNew(b.Verbs, rowVerbs[word]...)
	}
	switch word {
	case "CREATE", "DROP", "ALTER", "RENAME", "GRANT", "REVOKE", "KILL":
		if !in.Is(i+1, "TEMPORARY") && !in.Is(i-1, "SHOW") {
			b.Unchecked = true
		}
	case "PREPARE", "EXECUTE", "DEALLOCATE":
		b.Unchecked = b.Unchecked || in.IsName(i+1) && (in.IsAny(i+2, "FROM", "USING", ";") || i+2 >= len(in.Tokens))
	case "SHOW", "DESCRIBE", "EXPLAIN", "ANALYZE", "OPTIMIZE", "REPAIR", "CHECKSUM", "FLUSH":
		b.Unchecked = b.Unchecked || i == part.From || in.IsAny(i-1, "BEGIN", "THEN", "ELSE", "DO", ")")
	case "XA":
		if in.IsAny(i+1, "START", "BEGIN", "END", "PREPARE", "COMMIT", "ROLLBACK", "RECOVER") {
			b.Unchecked = true
		}
	case "CALL":
		b.Calls = in.appendName(b.Calls, i+1)
	case "INSERT", "REPLACE", "TRUNCATE", "HANDLER":
		b.Written = in.appendName(b.Written, in.skipModifiers(i+1))
	case "UPDATE":
		if !in.IsAny(i-1, "FOR", "KEY", "ON") {
			b.Written = part.appendTables(b.Written, i+1, "SET")
		}
	case "DELETE":
		if !in.Is(i-1, "ON") {
			b.Written = part.appendTables(b.Written, i+1, "WHERE")
		}
	}
}

func (in Input) skipModifiers(i int) int {
	for in.IsAny(i, "LOW_PRIORITY", "DELAYED", "HIGH_PRIORITY", "QUICK", "IGNORE", "INTO", "TABLE") {
		i++
	}
	return i
}

func (in Input) appendName(names []schema.Name, i int) []schema.Name {
	if name, _, err := in.TableName(i); err == nil {
		return append(names, name)
	}
	return names
}

// appendTables appends each name that stands where a table could, from token i up to a keyword.
func (p ProgramPart) appendTables(names []schema.Name, i int, until string) []schema.Name {
	in, end := p.Input, p.To
	if at := in.Find(i, until); at >= 0 {
		end = min(end, at)
	}
	for first := in.skipModifiers(i); i < end; i++ {
		if i == first || in.IsAny(i-1, "FROM", "USING", "JOIN", "STRAIGHT_JOIN", "OJ", ",", "(") {
			names = in.appendName(names, i)
		}
	}
	return names
}

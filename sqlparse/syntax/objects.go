package syntax

import "github.com/shoal-sql/shoal/sqlparse/lex"

// Database is CREATE, ALTER or DROP DATABASE.
type Database struct {
	Header
	// Name is the word after the header, and Err says why no database can have that name.
	Name string
	Err  error
	// Options is all that follows that word.
	Options lex.Span
	// Unnamed says that the word begins an option, so that ALTER DATABASE is about the default database.
	Unnamed bool
	// Ambiguous says that MySQL may take that word, CHARSET or ENCRYPTION, for a name all the same.
	Ambiguous bool
}

func (in Input) database(h Header) *Database {
	i := h.To
	d := &Database{Header: h, Name: in.Identifier(i), Options: in.From(min(i+1, len(in.Tokens)))}
	d.Err = CheckDatabaseName(d.Name)
	if !in.IsName(i) {
		d.Err = in.SyntaxError(i)
	}
	d.Unnamed = h.Verb == "ALTER" &&
		in.IsAny(i, "DEFAULT", "CHARACTER", "CHAR", "CHARSET", "COLLATE", "ENCRYPTION", "READ")
	d.Ambiguous = d.Unnamed && in.IsAny(i, "CHARSET", "ENCRYPTION") && in.IsName(i+2)
	return d
}

// Index is CREATE INDEX or DROP INDEX.
type Index struct {
	Header
	Table ObjectName
}

func (in Input) index(h Header) *Index {
	return &Index{Header: h, Table: in.objectName(in.Find(h.To, "ON") + 1)}
}

// AlterSQL returns the ALTER TABLE that has the same effect. The statement's syntax must be valid.
func (x *Index) AlterSQL() string {
	in, on := x.Input, x.Table.From-1
	change := in.Source(between(0, on))
	if x.Verb == "CREATE" {
		change = "ADD " + in.Source(between(1, on))
	}
	sql, next := "ALTER TABLE "+in.Source(x.Table.Span)+" "+change+" ", x.Table.To
	for i := next; i < len(in.Tokens); i++ {
		// ALTER TABLE wants a comma before each of these options.
		if in.IsAny(i, "ALGORITHM", "LOCK") && in.Find(next, in.Name(i)) == i {
			sql, next = sql+in.Source(between(next, i))+", ", i
		}
	}
	return sql + in.Source(in.From(next))
}

// RenameTables is RENAME TABLE.
type RenameTables struct {
	Header
	Renamings []Renaming
	// Err is a syntax error outside the pairs.
	Err error
}

// Renaming is one pair of a RENAME TABLE. If the TO between the names is missing, New has the error.
type Renaming struct {
	lex.Span
	Old, New ObjectName
}

func (in Input) renameTables(h Header) *RenameTables {
	r := &RenameTables{Header: h}
	end := h.Keyword
	for more := true; more; more = in.Is(end, ",") {
		pair := in.renaming(max(end+1, h.To))
		r.Renamings, end = append(r.Renamings, pair), pair.To
	}
	switch {
	case h.To > h.Keyword+1: // MySQL has no IF EXISTS here, and no node will see the statement to say so
		r.Err = in.SyntaxError(h.Keyword + 2)
	case end < len(in.Tokens):
		r.Err = in.SyntaxError(end)
	}
	return r
}

func (in Input) renaming(i int) Renaming {
	old := in.objectName(i)
	renamed := ObjectName{Span: between(old.To, old.To), Err: in.SyntaxError(old.To)}
	if in.Is(old.To, "TO") {
		renamed = in.objectName(old.To + 1)
	}
	return Renaming{Span: between(old.From, renamed.To), Old: old, New: renamed}
}

// Drop is DROP TABLE or DROP VIEW.
type Drop struct {
	Header
	Tables []ObjectName
	// Err is a syntax error outside the list of names.
	Err error
}

func (in Input) drop(h Header) *Drop {
	d := &Drop{Header: h, Tables: in.objectNames(h.To)}
	end := d.Tables[len(d.Tables)-1].To
	if in.IsAny(end, "RESTRICT", "CASCADE") {
		end++
	}
	if hasOptions := h.Keyword > 1; hasOptions || end < len(in.Tokens) {
		d.Err = in.SyntaxError(end)
	}
	return d
}

// Truncate is TRUNCATE TABLE.
type Truncate struct {
	Header
	Table ObjectName
}

// TableCommand is ANALYZE, OPTIMIZE, REPAIR, CHECK, CHECKSUM or LOCK TABLE.
type TableCommand struct {
	Header
	Tables []ObjectName
}

func (in Input) tableCommand(h Header) *TableCommand {
	if h.Verb != "LOCK" {
		return &TableCommand{Header: h, Tables: in.objectNames(h.To)}
	}
	c := &TableCommand{Header: h}
	for _, item := range in.Split(in.From(h.To)) {
		c.Tables = append(c.Tables, in.objectName(item.From))
	}
	return c
}

// View is CREATE VIEW or ALTER VIEW.
type View struct {
	Header
	Name ObjectName
	// Body is all that follows the name, and Query the part of it between AS and WITH CHECK OPTION.
	Body, Query lex.Span
}

func (in Input) view(h Header) *View {
	name := in.objectName(h.To)
	start, end := in.Find(name.To, "AS")+1, len(in.Tokens)
	if in.Is(end-2, "CHECK", "OPTION") {
		for end > name.To && !in.Is(end, "WITH") {
			end--
		}
	}
	return &View{Header: h, Name: name, Body: in.From(name.To), Query: between(start, max(start, end))}
}

package syntax

import "github.com/shoal-sql/shoal/sqlparse/lex"

// CreateTable is CREATE TABLE, from a client or from a node's SHOW CREATE TABLE.
type CreateTable struct {
	Header
	Table ObjectName
	// Body is the definition: all between the name and the query with its IGNORE, REPLACE or AS.
	Body lex.Span
	TableClauses
	// Items are the columns, keys and constraints in the parentheses.
	Items []TableItem
	// Like is the table of CREATE TABLE ... LIKE, or nil.
	Like *ObjectName
	// Query is that of CREATE TABLE ... SELECT, or empty. OnDuplicate is the IGNORE or REPLACE before it.
	Query       lex.Span
	OnDuplicate string
	// Engine is the value of ENGINE=, as SHOW CREATE TABLE prints it.
	Engine string
	// Partitioned says that there is a PARTITION BY of any kind.
	Partitioned bool
	// Versioned says that the table has MariaDB's system versioning or a period.
	Versioned bool
}

// TableItem is a column, key or constraint of a CREATE TABLE. Name, Constraint and Parts are right for the
// form that SHOW CREATE TABLE prints, in which every key and constraint has a name.
type TableItem struct {
	lex.Span
	// Keyword is the first word of a key or constraint in upper case, and empty for a column.
	Keyword string
	// Name is that of a column, or that after the keyword KEY or CONSTRAINT.
	Name string
	// Constraint is the word after a CONSTRAINT's name, such as FOREIGN or CHECK.
	Constraint string
	// Parts has the first token of each entry in the item's first parentheses, which for a key is a column.
	Parts []string
	// HasDefault says that a column has a DEFAULT.
	HasDefault bool
}

// FromQuery reports whether the statement is a plain CREATE TABLE ... SELECT with a valid name.
func (c *CreateTable) FromQuery() bool {
	return c.Input.Is(0, "CREATE", "TABLE") && c.Table.Err == nil && !c.Query.Empty()
}

func (in Input) createTable(h Header) *CreateTable {
	c := &CreateTable{Header: h, Table: in.objectName(h.To), Partitioned: in.has("PARTITION", "BY")}
	c.Body = between(c.Table.To, in.queryStart(c.Table.To))
	c.TableClauses = in.tableClauses(c.Table, c.Body)
	c.Query = in.From(in.Skip(in.Skip(in.Skip(c.Body.To, "IGNORE"), "REPLACE"), "AS"))
	if in.IsAny(c.Body.To, "IGNORE", "REPLACE") {
		c.OnDuplicate = in.keyword(c.Body.To)
	}
	if like := in.Skip(c.Body.From, "("); in.Is(like, "LIKE") {
		c.Like = new(in.objectName(like + 1))
	} else if !c.Body.Empty() {
		items, _, _ := in.List(c.Body.From) // a node reports a malformed list
		for _, item := range items {
			c.Items = append(c.Items, in.tableItem(item))
		}
	}
	if at := in.Find(0, "ENGINE"); at >= 0 {
		c.Engine = in.Name(at + 2)
	}
	for i := range in.Tokens {
		c.Versioned = c.Versioned || in.Is(i, "SYSTEM", "VERSIONING") || in.Is(i, "PERIOD", "FOR")
	}
	return c
}

// queryStart returns the first token of the query after a table's definition, with the words that lead up
// to it. Without a query it returns the end of the statement.
func (in Input) queryStart(body int) int {
	for i := body; i < len(in.Tokens); i++ {
		isWith := in.IsAny(i, "WITH") && !in.Is(i+1, "PARSER")
		if !isWith && !in.IsAny(i, "SELECT", "TABLE") && !in.Is(i, "VALUES", "ROW") {
			continue
		}
		for i > body && in.IsAny(i-1, "(", "AS", "IGNORE", "REPLACE") {
			i--
		}
		return i
	}
	return len(in.Tokens)
}

// keyWords are the words that begin a key or a constraint rather than a column.
var keyWords = []string{"INDEX", "KEY", "FULLTEXT", "SPATIAL", "UNIQUE", "PRIMARY", "CONSTRAINT", "CHECK", "FOREIGN"}

func (in Input) tableItem(span lex.Span) TableItem {
	item, first := TableItem{Span: span}, span.From
	if in.IsAny(first, keyWords...) {
		item.Keyword = in.keyword(first)
	}
	switch item.Keyword {
	case "":
		item.Name = in.Identifier(first)
	case "KEY":
		item.Name = in.Identifier(first + 1)
	case "CONSTRAINT":
		item.Name, item.Constraint = in.Identifier(first+1), in.keyword(first+2)
	}
	for i := first; i < span.To; i++ {
		item.HasDefault = item.HasDefault || in.IsAny(i, "DEFAULT")
		if !in.Is(i, "(") {
			continue
		}
		parts, next, _ := in.List(i) // the list that holds the item is balanced
		if item.Parts == nil {
			item.Parts = in.Identifiers(parts)
		}
		i = max(i, next-1)
	}
	return item
}

package syntax

import (
	"cmp"

	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// Header is the start of a statement, up to the first name in it.
type Header struct {
	lex.Span
	// Input is the whole statement, which all spans of the tree refer to.
	Input Input
	// Verb is the first word, and Object the kind of thing that it acts on, or empty. Both are in upper
	// case. SCHEMA is given as DATABASE, and TABLES as TABLE.
	Verb, Object string
	// Keyword is the token of the Object.
	Keyword int
	// UnknownOptions says that words which this package does not know precede the Object.
	UnknownOptions       bool
	OrReplace, Temporary bool
	// IfExists and IfNotExists are empty unless the statement has those words.
	IfExists, IfNotExists lex.Span
	// Definer is nil without a DEFINER clause. DefinerClause is then the empty span where one would go.
	Definer       *Account
	DefinerClause lex.Span
}

// Head returns the header, which makes every type that embeds one a [Statement].
func (h *Header) Head() *Header { return h }

// Kind returns the verb and the object, such as "CREATE TABLE". It is empty if the header has options that
// are not understood, so that no rule about privileges applies to such a statement by mistake.
func (h *Header) Kind() string {
	if h.UnknownOptions || h.Object == "" {
		return ""
	}
	return h.Verb + " " + h.Object
}

var (
	verbs = []string{
		"CREATE", "ALTER", "DROP", "RENAME", "ANALYZE", "OPTIMIZE", "REPAIR", "CHECK", "CHECKSUM", "LOCK",
	}
	objects = []string{
		"DATABASE", "SCHEMA", "TABLE", "TABLES", "INDEX", "VIEW", "TRIGGER", "PROCEDURE", "FUNCTION", "EVENT",
		"USER", "ROLE", "TABLESPACE", "SERVER", "INSTANCE", "LOGFILE", "RESOURCE", "REFERENCE", "PREPARE",
	}
	synonyms = map[string]string{"SCHEMA": "DATABASE", "TABLES": "TABLE"}
)

func (in Input) header() Header {
	h := Header{Input: in, Verb: in.keyword(0), OrReplace: in.Is(1, "OR")}
	switch {
	case in.Is(0, "TRUNCATE"):
		h.Object, h.To = "TABLE", in.Skip(1, "TABLE")
		h.Keyword = h.To - 1
	case in.IsAny(0, verbs...):
		h.readObject()
	}
	if h.Object == "" {
		return h
	}
	h.IfNotExists = between(h.To, in.Skip(h.To, "IF", "NOT", "EXISTS"))
	h.IfExists = between(h.IfNotExists.To, in.Skip(h.IfNotExists.To, "IF", "EXISTS"))
	h.To = h.IfExists.To
	return h
}

// readObject reads from the verb up to and including the object's keyword.
func (h *Header) readObject() {
	in, i := h.Input, h.readOptions()
	for ; i < len(in.Tokens) && (!in.IsAny(i, objects...) || in.Is(i-1, "=")); i++ {
		h.UnknownOptions = true
		h.Temporary = h.Temporary || in.IsAny(i, "TEMPORARY")
	}
	if i >= len(in.Tokens) {
		return
	}
	word := in.keyword(i)
	h.Object, h.Keyword, h.To = cmp.Or(synonyms[word], word), i, i+1
	if h.Definer != nil {
		return
	}
	if in.Is(i-3, "SQL", "SECURITY") {
		i -= 3
	}
	h.DefinerClause = between(i, i)
}

// readOptions reads the known options after the verb, and returns the place after them.
func (h *Header) readOptions() int {
	for in, i := h.Input, 1; ; {
		switch {
		case in.Is(i, "DEFINER", "="):
			definer := in.account(i + 2)
			if h.Definer == nil {
				h.Definer, h.DefinerClause = &definer, between(i, definer.To)
			}
			i = definer.To
		case in.Is(i, "ALGORITHM", "="), in.Is(i, "SQL", "SECURITY"):
			i += 3
		case in.IsAny(i, "TEMPORARY"):
			h.Temporary = true
			i++
		case in.IsAny(i, "OR", "REPLACE", "UNIQUE", "FULLTEXT", "SPATIAL", "LOCAL", "NO_WRITE_TO_BINLOG"):
			i++
		default:
			return i
		}
	}
}

package syntax

import (
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// Effects is what some SQL may read or change of its session's state. It may list too much, but never too little.
type Effects struct {
	// Variables has the user variables that it names, and Assigned those that it may set. Both are in lower case.
	Variables, Assigned []string
	// Settings has the names that it assigns by SET and has not declared, in lower case.
	Settings []string
	// Functions has those of [sessionFunctions] that it calls, without their synonyms.
	Functions []string
	// TestedForNull has the names that IS NULL or ISNULL() is applied to, in lower case.
	TestedForNull []string
	// Temporary has the temporary tables that it creates or drops.
	Temporary []schema.Name
	// Transacts says that it may begin or end a transaction, describe the next one or use a savepoint.
	Transacts bool
	// ReadsGTIDs says that it reads gtid_executed or gtid_purged.
	ReadsGTIDs bool
	// Queries says that it may read a table without locks, and Writes that it may change one.
	Queries, Writes bool
}

// sessionFunctions maps each function that uses its session's state to the name under which [Effects] lists it.
var sessionFunctions = map[string]string{
	"USER": "USER", "SESSION_USER": "USER", "SYSTEM_USER": "USER", "CURRENT_USER": "CURRENT_USER",
	"CONNECTION_ID": "CONNECTION_ID", "LAST_INSERT_ID": "LAST_INSERT_ID", "IS_USED_LOCK": "IS_USED_LOCK",
	"GET_LOCK": "GET_LOCK", "RELEASE_LOCK": "GET_LOCK", "RELEASE_ALL_LOCKS": "GET_LOCK",
}

// Calls reports whether any of some functions is among [Effects.Functions].
func (e *Effects) Calls(functions ...string) bool {
	return slices.ContainsFunc(functions, func(name string) bool { return slices.Contains(e.Functions, name) })
}

// NamesClient reports whether the SQL calls a function that tells who the client is.
func (e *Effects) NamesClient() bool { return e.Calls("USER", "CURRENT_USER", "CONNECTION_ID") }

// SharesVariable reports whether the SQL assigns a user variable that other SQL uses, or the other way round.
func (e *Effects) SharesVariable(other Effects) bool {
	return slices.ContainsFunc(e.Assigned, func(name string) bool { return slices.Contains(other.Variables, name) }) ||
		slices.ContainsFunc(other.Assigned, func(name string) bool { return slices.Contains(e.Variables, name) })
}

// Add adds the effects of other SQL.
func (e *Effects) Add(more Effects) {
	e.Variables = appendNew(e.Variables, more.Variables...)
	e.Assigned = appendNew(e.Assigned, more.Assigned...)
	e.Settings = appendNew(e.Settings, more.Settings...)
	e.Functions = appendNew(e.Functions, more.Functions...)
	e.Temporary = appendNew(e.Temporary, more.Temporary...)
	e.TestedForNull = appendNew(e.TestedForNull, more.TestedForNull...)
	e.Transacts, e.ReadsGTIDs = e.Transacts || more.Transacts, e.ReadsGTIDs || more.ReadsGTIDs
	e.Queries, e.Writes = e.Queries || more.Queries, e.Writes || more.Writes
}

func appendNew[T comparable](list []T, items ...T) []T {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

// DefaultEffects returns the effects of a column's default.
func DefaultEffects(column *schema.Column) (e Effects) {
	if column.DefaultExpression != "" {
		expression, _ := Scan(column.DefaultExpression, "", lex.Mode{}) // the tokens before a fault still count
		e.read(expression, expression.From(0))
	}
	return e
}

// read adds the effects of a span that has no semicolon.
func (e *Effects) read(in Input, span lex.Span) {
	// writes says that a SET from here on assigns columns. fills says that a variable may receive a result.
	var writes, sets, fills bool
	for i := span.From; i < span.To; i++ {
		switch in.Kind(i) {
		case lex.UserVariable:
			e.readVariable(in, i, fills)
		case lex.SystemVariable:
			name := strings.TrimPrefix(in.settingName(i), "global.")
			e.ReadsGTIDs = e.ReadsGTIDs || name == "gtid_executed" || name == "gtid_purged"
		case lex.Word:
			e.readWord(in, i)
			writes = writes || in.IsAny(i, "UPDATE", "INSERT", "REPLACE") && !in.Is(i+1, "(") && !in.Is(i-1, "FOR")
			e.Writes = e.Writes || writes || in.Is(i, "DELETE")
			sets = sets || !writes && in.IsAny(i, "SET")
			fills = in.IsAny(i, "CALL", "INTO") || fills && !in.IsAny(i, "FROM", "VALUES", "SELECT", "SET")
		}
		if sets && in.IsAny(i-1, "SET", ",", "SESSION", "LOCAL") {
			e.readSetting(in, i)
		}
	}
}

func (e *Effects) readVariable(in Input, i int, fills bool) {
	name := strings.ToLower(in.Identifier(i))
	e.Variables = appendNew(e.Variables, name)
	compares := in.IsAny(i-1, "WHERE", "AND", "OR", "ON", "IF", "ELSEIF", "WHEN", "RETURN", "(")
	if fills || in.Is(i+1, ":=") || in.Is(i+1, "=") && !compares {
		e.Assigned = appendNew(e.Assigned, name)
	}
}

func (e *Effects) readWord(in Input, i int) {
	switch word := in.keyword(i); {
	case in.Is(i-1, "."):
	case word == "USER" && (!in.Is(i+1, "(", ")") || in.IsAny(i-1, "INTO", "INSERT", "REPLACE")): // a table's name
	case sessionFunctions[word] != "" && (in.Is(i+1, "(") || word == "CURRENT_USER"):
		e.Functions = appendNew(e.Functions, sessionFunctions[word])
	case word == "COMMIT", word == "ROLLBACK", word == "SAVEPOINT", in.Is(i, "START", "TRANSACTION"),
		in.Is(i, "SET", "TRANSACTION"), word == "TRUNCATE" && !in.Is(i+1, "("):
		e.Transacts = true
	case word == "IS" && in.Is(i+1, "NULL"):
		e.readNullTest(in, i-1)
	case word == "ISNULL" && in.Is(i+1, "("):
		e.readNullTest(in, in.Close(i+1))
	case word == "SELECT":
		e.Queries = e.Queries || in.IsPlainBlock(i)
	case word == "TEMPORARY" && in.IsAny(i+1, "TABLE", "TABLES"):
		for at := max(in.Skip(i+2, "IF", "EXISTS"), in.Skip(i+2, "IF", "NOT", "EXISTS")); ; at++ {
			name, next, err := in.TableName(at)
			if err != nil {
				return
			}
			e.Temporary, at = appendNew(e.Temporary, name), next
			if !in.Is(at, ",") {
				return
			}
		}
	}
}

// readNullTest reads an operand, given its last token.
func (e *Effects) readNullTest(in Input, last int) {
	for in.Is(last, ")") {
		last--
	}
	if in.IsName(last) {
		e.TestedForNull = appendNew(e.TestedForNull, strings.ToLower(in.Identifier(last)))
	}
}

// readSetting reads what may be the start of an assignment of SET.
func (e *Effects) readSetting(in Input, i int) {
	switch {
	case in.IsAny(i, "NAMES", "CHARSET") || in.Is(i, "CHARACTER", "SET"):
		// A program restores the other character sets when it ends.
		e.Settings = appendNew(e.Settings, "character_set_results")
	case in.Is(i, "TRANSACTION") && !in.Is(i-1, "SET"):
		e.Settings = appendNew(e.Settings, "transaction_isolation", "transaction_read_only")
	case (in.IsName(i) || in.Kind(i) == lex.SystemVariable) && in.IsAny(i+1, "=", ":="):
		e.Settings = appendNew(e.Settings, in.settingName(i))
	}
}

// settingName returns a variable's name in lower case, without the session's scope.
func (in Input) settingName(i int) string {
	return strings.TrimPrefix(strings.TrimPrefix(strings.ToLower(in.Name(i)), "session."), "local.")
}

// namesSetting reports whether a name is somewhere written so that only a system variable can be meant.
func (in Input) namesSetting(name string) bool {
	for i := range in.Tokens {
		if (in.Kind(i) == lex.SystemVariable || in.IsName(i) && in.IsAny(i-1, "SESSION", "LOCAL")) &&
			in.settingName(i) == name {
			return true
		}
	}
	return false
}

// readsCounts reports whether a span calls a function that describes the statement before.
func (in Input) readsCounts(span lex.Span) bool {
	for i := span.From; i < span.To; i++ {
		if in.IsAny(i, "ROW_COUNT", "FOUND_ROWS") && in.Is(i+1, "(") {
			return true
		}
	}
	return false
}

// declaredNames returns a program's parameters and local variables, in lower case.
func (in Input) declaredNames() (names []string) {
	body := in.ProgramBody()
	for i := range in.Tokens {
		if i < body && in.IsAny(i-1, "(", ",", "IN", "OUT", "INOUT") && in.IsName(i) {
			names = append(names, strings.ToLower(in.Name(i)))
		}
		for at := i; in.IsAny(i, "DECLARE") && (at == i || in.Is(at, ",")); at += 2 {
			names = append(names, strings.ToLower(in.Name(at+1)))
		}
	}
	return names
}

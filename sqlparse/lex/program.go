package lex

// blocks follows the compound statements in the definition of a stored program, to tell the
// semicolons inside its body from the one that ends it.
type blocks struct {
	depth int
	// next is the first token that has not been looked at.
	next int
}

// open is called at each semicolon, and reports whether that is inside a block.
func (b *blocks) open(t *Text) bool {
	i := b.next
	if i == 0 {
		i = t.ProgramBody()
		if i < 0 {
			return false
		}
	}
	b.next = len(t.Tokens) + 1
	// Each turn begins at the start of a statement, where alone these words open and close blocks.
	for i < len(t.Tokens) {
		switch {
		case t.Is(i+1, ":"):
			i += 2
		case t.IsAny(i, "BEGIN", "LOOP", "REPEAT"):
			b.depth, i = b.depth+1, i+1
		case t.IsAny(i, "IF", "CASE"):
			b.depth, i = b.depth+1, t.afterCondition(i+1, "THEN")
		case t.Is(i, "WHILE"):
			b.depth, i = b.depth+1, t.afterCondition(i+1, "DO")
		case t.IsAny(i, "ELSEIF", "WHEN"):
			i = t.afterCondition(i+1, "THEN")
		case t.Is(i, "ELSE"):
			i++
		case t.Is(i, "DECLARE") && t.Is(i+2, "HANDLER", "FOR"):
			i = t.afterHandledConditions(i + 4)
		case t.IsAny(i, "END", "UNTIL"):
			b.depth--
			return b.depth > 0
		default:
			return b.depth > 0
		}
	}
	return b.depth > 0
}

var characteristics = []string{
	"COMMENT", "LANGUAGE", "SQL", "NOT", "DETERMINISTIC", "CONTAINS", "NO", "READS", "MODIFIES", "DATA", "SECURITY",
	"DEFINER", "INVOKER",
}

// ProgramBody returns where the body of a procedure, function, trigger or event starts, or -1 if the
// statement defines none.
func (t *Text) ProgramBody() int {
	if !t.IsAny(0, "CREATE", "ALTER") {
		return -1
	}
	i := 1
	if t.Is(i, "DEFINER", "=") {
		i += 3
		if t.Is(i, "(", ")") {
			i += 2
		} else if t.Kind(i) == UserVariable {
			i++
		}
	}
	after := func(words ...string) int {
		if at := t.Find(i+2, words...); at >= 0 {
			return at + len(words)
		}
		return -1
	}
	switch {
	case t.Is(i, "EVENT"):
		return after("DO")
	case t.Is(i, "TRIGGER"):
		i = after("FOR", "EACH", "ROW")
		if t.IsAny(i, "FOLLOWS", "PRECEDES") {
			i += 2
		}
		return i
	case t.Is(i, "PROCEDURE"):
		i = after("(")
		if i < 0 {
			return -1
		}
		for i = t.Close(i-1) + 1; t.Kind(i) == String || t.IsAny(i, characteristics...); {
			i++
		}
		return i
	case t.Is(i, "FUNCTION"):
		// A function must return, so its body is a block or that statement.
		for i = after("RETURNS"); i >= 0 && i < len(t.Tokens); i++ {
			if t.IsAny(i, "BEGIN", "IF", "CASE", "LOOP", "WHILE", "REPEAT", "RETURN") {
				return i
			}
		}
	}
	return -1
}

// afterCondition returns the token after the word that ends a condition, which may hold CASE expressions.
func (t *Text) afterCondition(i int, word string) int {
	for cases := 0; i < len(t.Tokens); i++ {
		switch {
		case t.Is(i-1, "."):
		case t.Is(i, "CASE"):
			cases++
		case t.Is(i, "END") && cases > 0:
			cases--
		case t.Is(i, word) && cases == 0:
			return i + 1
		}
	}
	return i
}

func (t *Text) afterHandledConditions(i int) int {
	for ; ; i += 2 {
		if t.Is(i, "SQLSTATE", "VALUE") {
			i += 2
		} else if t.IsAny(i, "SQLSTATE", "NOT") {
			i++
		}
		if !t.Is(i+1, ",") {
			return i + 1
		}
	}
}

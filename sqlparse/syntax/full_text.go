package syntax

import "slices"

// FullTextParser returns the parser of the full-text index on some columns, or "" for the built-in one. The input is
// what SHOW CREATE TABLE gives.
func (in Input) FullTextParser(columns []string) string {
	for i := range in.Tokens {
		if !in.Is(i, "FULLTEXT", "KEY") {
			continue
		}
		opening := i + 3
		closing := in.Close(opening)
		same := closing-opening == 2*len(columns)
		for at := opening + 1; at < closing; at += 2 {
			same = same && slices.Contains(columns, in.Name(at))
		}
		switch {
		case same && in.Is(closing+1, "WITH", "PARSER"):
			return in.Name(closing + 3)
		case same:
			return ""
		}
	}
	return ""
}

package lex

// maxDigest bounds the work and the memory that a digest takes.
const maxDigest = 1024

// AppendDigest adds the statement as statistics show it: without comments, with ? for each literal, and
// with ... for the rest of a list of literals or of rows. Unlike a fingerprint, it says nothing of types.
func (t *Text) AppendDigest(dst []byte) []byte {
	limit := len(dst) + maxDigest
	for i := 0; i < len(t.Tokens); i++ {
		token := t.Tokens[i]
		if i > 0 && token.Start > t.Tokens[i-1].End {
			dst = append(dst, ' ')
		}
		if end := t.valueEnd(i); end == i {
			dst = append(dst, t.SQL[token.Start:token.End]...)
		} else if rest := t.listEnd(end); t.isSymbol(i-1, '(') && t.isSymbol(rest, ')') && t.opensList(i-1) {
			dst, i = append(dst, "...)"...), t.rowsEnd(rest+1)-1
		} else {
			dst, i = append(dst, '?'), end-1
		}
		if len(dst) > limit {
			return append(dst[:limit], "..."...)
		}
	}
	return dst
}

func (t *Text) isSymbol(i int, symbol byte) bool {
	return i >= 0 && i < len(t.Tokens) && t.Tokens[i].Kind == Symbol && t.SQL[t.Tokens[i].Start] == symbol
}

// valueEnd returns the end of the literal at i, with its sign, or i if there is none.
func (t *Text) valueEnd(i int) int {
	switch kind := t.Kind(i); {
	case kind.IsLiteral(), kind == Word && t.Is(i, "NULL") && t.startsValue(i):
		return i + 1
	case t.isSymbol(i, '-') && t.Kind(i+1).IsLiteral() && t.startsValue(i):
		return i + 2
	}
	return i
}

func (t *Text) startsValue(i int) bool { return t.Kind(i-1) == Symbol && !t.isSymbol(i-1, ')') }

// listEnd returns the end of the commas and literals from i on.
func (t *Text) listEnd(i int) int {
	for t.isSymbol(i, ',') && t.valueEnd(i+1) > i+1 {
		i = t.valueEnd(i + 1)
	}
	return i
}

func (t *Text) opensList(i int) bool { return t.IsAny(i-1, "IN", "VALUES", "VALUE", "(") }

// rowsEnd returns the end of the commas and rows of literals from i on.
func (t *Text) rowsEnd(i int) int {
	for t.isSymbol(i, ',') && t.isSymbol(i+1, '(') {
		end := t.listEnd(t.valueEnd(i + 2))
		if !t.isSymbol(end, ')') {
			break
		}
		i = end + 1
	}
	return i
}

package txncontrol

import "github.com/shoal-sql/shoal/sqlparse/lex"

// words reads a short statement from left to right.
type words struct {
	*lex.Text
	at int
}

// skip moves past the given keywords if they come next.
func (w *words) skip(keywords ...string) bool {
	found := w.Is(w.at, keywords...)
	if found {
		w.at += len(keywords)
	}
	return found
}

// end returns a syntax error unless all has been read.
func (w *words) end() error {
	if w.Kind(w.at) != lex.End {
		return w.SyntaxError(w.at)
	}
	return nil
}

// lastName reads the name that ends the statement.
func (w *words) lastName() (string, error) {
	if !w.IsName(w.at) {
		return "", w.SyntaxError(w.at)
	}
	w.at++
	return w.Name(w.at - 1), w.end()
}

package fulltext

// Expansion makes the second search of WITH QUERY EXPANSION. That has the first's text, and each further word of the
// rows that the first has found. It is for one goroutine.
type Expansion struct {
	index Index
	keys  *keyMaker
	has   map[string]bool
	text  []byte
}

// NewExpansion begins with the text of the first search.
func NewExpansion(index Index, text string) *Expansion {
	e := &Expansion{index: index, keys: index.newKeyMaker(), has: map[string]bool{}, text: []byte(text)}
	for _, word := range index.words(text) {
		e.has[e.keys.key(word)] = true
	}
	return e
}

// Add adds the words of a row.
func (e *Expansion) Add(row string) {
	for _, word := range e.index.words(row) {
		if key := e.keys.key(word); !e.has[key] {
			e.has[key], e.text = true, append(append(e.text, ' '), word...)
		}
	}
}

// Text returns the search, which is in natural language.
func (e *Expansion) Text() []byte { return e.text }

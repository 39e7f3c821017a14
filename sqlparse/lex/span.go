package lex

// Span is the tokens of a [Text] from From up to but excluding To. An empty span still has a position:
// it is the place before token From.
type Span struct{ From, To int }

// At returns the span of token i alone.
func At(i int) Span { return Span{i, i + 1} }

// Len returns the number of tokens.
func (s Span) Len() int { return s.To - s.From }

// Empty reports whether the span has no tokens.
func (s Span) Empty() bool { return s.To <= s.From }

// Contains reports whether token i is in the span.
func (s Span) Contains(i int) bool { return s.From <= i && i < s.To }

// All returns the span of the whole statement.
func (t *Text) All() Span { return Span{0, len(t.Tokens)} }

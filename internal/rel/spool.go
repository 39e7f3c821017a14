package rel

// Spool reads the rows of an uncorrelated query that runs only once, however many spools read it. The query is planned
// separately, so that no reader's conditions are pushed into it.
type Spool struct {
	derived
	Source *Query
	// Cols are this reader's own names for the source's columns.
	Cols []*Column
}

// NewSpool returns one reader of a query.
func NewSpool(source *Query, cols []*Column) *Spool {
	return &Spool{derived{Props{Cols: SetOf(cols...)}}, source, cols}
}

// Inputs implements Node.
func (*Spool) Inputs() []Node { return nil }

// Exprs implements Node.
func (*Spool) Exprs() []Expr { return nil }

// With implements Node.
func (s *Spool) With([]Node, []Expr) Node { return s }

// Describe implements Node.
func (s *Spool) Describe() string {
	return "Spool (" + List(s.Cols) + ") of (" + List(s.Source.Cols) + ")"
}

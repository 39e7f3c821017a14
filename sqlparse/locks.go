package sqlparse

// LockingClause is one FOR UPDATE or FOR SHARE.
type LockingClause struct {
	// Lock is the clause without OF, and Tables are the names after OF.
	Lock   string
	Tables []string
}

// lockingClausesAt reads the locking clauses from token i on, and returns the token after them.
func (s *Statement) lockingClausesAt(i int) (clauses []LockingClause, end int) {
	t := s.Text
	skip := func(words ...string) bool {
		found := t.Is(i, words...)
		if found {
			i += len(words)
		}
		return found
	}
	for {
		var clause LockingClause
		switch {
		case skip("FOR", "UPDATE"):
			clause.Lock = "FOR UPDATE"
		case skip("FOR", "SHARE"), skip("LOCK", "IN", "SHARE", "MODE"):
			clause.Lock = "FOR SHARE"
		default:
			return clauses, i
		}
		for more := skip("OF"); more && t.IsName(i); more = skip(",") {
			if t.Is(i+1, ".") && t.IsName(i+2) {
				i += 2
			}
			clause.Tables, i = append(clause.Tables, s.Name(i)), i+1
			skip(".", "*")
		}
		if skip("NOWAIT") {
			clause.Lock += " NOWAIT"
		} else if skip("SKIP", "LOCKED") {
			clause.Lock += " SKIP LOCKED"
		}
		clauses = append(clauses, clause)
	}
}

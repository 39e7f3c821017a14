package fulltext

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Search is the text of AGAINST. Once it has been weighed, goroutines may share it.
type Search struct {
	index   Index
	clauses []clause
	// terms has every word of the clauses.
	terms []term
	// order has the distinct keys of the terms, in the order in which InnoDB adds up their shares of a rank.
	order []string

	// indexed has the keys of the words that the index has, and rarity the inverse document frequency of each term.
	indexed map[string]bool
	rarity  map[string]float64
}

// clause is a word, a phrase or a group in parentheses.
type clause struct {
	// operator is one of + - > < ~, or 0.
	operator byte
	terms    []term
	// distance is the number after a phrase's @, or 0.
	distance int
	group    []clause
}

type term struct {
	word, key string
	isPrefix  bool
}

// Parse reads a search. It accepts any text, since the nodes report errors of syntax.
func Parse(index Index, text string, boolean bool) *Search {
	p := parser{Search: &Search{index: index}, keys: index.newKeyMaker(), rest: text}
	switch {
	case boolean:
		p.clauses = p.booleanClauses(0)
	case index.Ngram > 0:
		p.clauses = p.eachWord(0, text, false)
	default:
		p.clauses = p.naturalClauses()
	}
	p.addToOrder(p.clauses)
	return p.Search
}

func (s *Search) addToOrder(clauses []clause) {
	for _, c := range clauses {
		s.addToOrder(c.group)
		for _, t := range c.terms {
			if !slices.Contains(s.order, t.key) {
				s.order = append(s.order, t.key)
			}
		}
	}
}

type parser struct {
	*Search
	keys *keyMaker
	rest string
}

func (p *parser) naturalClauses() (clauses []clause) {
	parts := strings.Split(p.rest, `"`)
	for i, part := range parts {
		if isQuoted := i%2 == 1 && i < len(parts)-1; isQuoted {
			clauses = append(clauses, clause{terms: p.termsOf(part, false)})
		} else {
			clauses = append(clauses, p.eachWord(0, part, false)...)
		}
	}
	return clauses
}

// maxDepth is more than the nesting that InnoDB accepts.
const maxDepth = 64

// booleanClauses reads up to a closing parenthesis or the end.
func (p *parser) booleanClauses(depth int) (clauses []clause) {
	var operator byte
	for p.rest != "" {
		first := p.rest[0]
		word := p.takeUntil("\" \t\n*()+-<>~@%")
		if word == "" {
			p.rest = p.rest[1:]
		}
		switch {
		case word != "":
			clauses = append(clauses, p.wordClauses(operator, word, p.take("*"))...)
		case strings.IndexByte("+-<>~", first) >= 0:
			operator = first
			continue
		case first == '(' && depth < maxDepth:
			clauses = append(clauses, clause{operator: operator, group: p.booleanClauses(depth + 1)})
		case first == ')' && depth > 0:
			return inOrderOfEvaluation(clauses)
		case first == '"' && strings.Contains(p.rest, `"`):
			clauses = append(clauses, p.phrase(operator))
		default:
			continue
		}
		operator = 0
	}
	return inOrderOfEvaluation(clauses)
}

// inOrderOfEvaluation puts the required clauses after the optional ones, and the forbidden ones last.
func inOrderOfEvaluation(clauses []clause) []clause {
	slices.SortStableFunc(clauses, func(a, b clause) int {
		return cmp.Compare(strings.IndexByte("+-", a.operator), strings.IndexByte("+-", b.operator))
	})
	return clauses
}

func (p *parser) phrase(operator byte) clause {
	c := clause{operator: operator, terms: p.termsOf(p.takeUntil(`"`), false)}
	p.take(`"`)
	if p.take("@") {
		p.rest = strings.TrimLeft(p.rest, " ")
		c.distance, _ = strconv.Atoi(p.takeUntil(" \t\n()+-<>~\"")) // the nodes refuse anything but a number
	}
	return c
}

// wordClauses reads what stands between two spaces or operators.
func (p *parser) wordClauses(operator byte, text string, isPrefix bool) []clause {
	switch {
	case p.index.Ngram == 0:
		return p.eachWord(operator, text, isPrefix)
	case len([]rune(text)) < p.index.Ngram:
		return []clause{{operator: operator, terms: []term{p.term(strings.ToLower(text), isPrefix)}}}
	}
	return []clause{{operator: operator, terms: p.termsOf(text, false)}}
}

func (p *parser) eachWord(operator byte, text string, endsInPrefix bool) (clauses []clause) {
	for _, t := range p.termsOf(text, endsInPrefix) {
		clauses = append(clauses, clause{operator: operator, terms: []term{t}})
	}
	return clauses
}

func (p *parser) termsOf(text string, endsInPrefix bool) (terms []term) {
	words := p.index.words(text)
	for i, word := range words {
		terms = append(terms, p.term(word, endsInPrefix && i == len(words)-1))
	}
	return terms
}

func (p *parser) term(word string, isPrefix bool) term {
	t := term{word, p.keys.key(word), isPrefix}
	p.terms = append(p.terms, t)
	return t
}

func (p *parser) takeUntil(stops string) (taken string) {
	end := strings.IndexAny(p.rest, stops)
	if end < 0 {
		end = len(p.rest)
	}
	taken, p.rest = p.rest[:end], p.rest[end:]
	return taken
}

// take consumes a symbol if it comes next, apart from spaces.
func (p *parser) take(symbol string) bool {
	rest, found := strings.CutPrefix(strings.TrimLeft(p.rest, " "), symbol)
	if found {
		p.rest = rest
	}
	return found
}

// Table answers questions about all rows of a table.
type Table interface {
	// Count returns the number of rows, and the number that the index has for each word.
	Count(words []string) (rows int64, withWord []int64, err error)
	// EachWithPrefix passes on the text of each row that has a word with a prefix, one at a time.
	EachWithPrefix(prefix string, text func(string)) error
}

// Weigh gives the terms their weights.
func (s *Search) Weigh(table Table) error {
	keys, spellings := s.index.newKeyMaker(), map[string]string{}
	// meant has the keys of the words that each term stands for.
	meant := make([]map[string]bool, len(s.terms))
	for i, t := range s.terms {
		meant[i] = map[string]bool{}
		if !t.isPrefix {
			meant[i][t.key], spellings[t.key] = true, t.word
			continue
		}
		err := table.EachWithPrefix(t.word, func(text string) {
			for _, word := range s.index.words(text) {
				if keys.hasPrefix(word, t.key) {
					key := keys.key(word)
					meant[i][key], spellings[key] = true, strings.Clone(word)
				}
			}
		})
		if err != nil {
			return err
		}
	}
	var words []string
	places := map[string]int{}
	for key, word := range spellings {
		places[key], words = len(words), append(words, word)
	}
	rows, withWord, err := table.Count(words)
	if err != nil {
		return err
	}
	// As in InnoDB, the rows of a term count again each time that the search has it.
	found := map[string]int64{}
	s.indexed, s.rarity = map[string]bool{}, map[string]float64{}
	for i, t := range s.terms {
		for key := range meant[i] {
			found[t.key] += withWord[places[key]]
			s.indexed[key] = withWord[places[key]] > 0
		}
	}
	for key, count := range found {
		s.rarity[key] = rarity(rows, count)
	}
	return nil
}

func rarity(rows, withWord int64) float64 {
	const inEveryRow = 1.0001 // which keeps the rank of a match above zero
	switch withWord {
	case 0:
		return 0
	case rows:
		return math.Log10(inEveryRow)
	}
	return math.Log10(float64(max(rows, 1)) / float64(withWord))
}

package fulltext

import (
	"slices"
	"strings"
)

// Ranker ranks rows for a search that has been weighed. It is for one goroutine.
type Ranker struct {
	*Search
	keys *keyMaker

	// These describe the current row. columns has the keys of each column's words, and frequency how often the row has
	// each term.
	words     []string
	columns   [][]string
	counts    map[string]int
	frequency map[string]int
}

// NewRanker returns a ranker for the search.
func (s *Search) NewRanker() *Ranker {
	return &Ranker{Search: s, keys: s.index.newKeyMaker(), counts: map[string]int{}, frequency: map[string]int{}}
}

// match is how a row meets some clauses.
type match struct {
	found bool
	// bonus is the effect of the operators > < and ~, and terms has the keys of the terms that add to the rank.
	bonus float32
	terms []string
}

// Rank returns the relevance of a matching row. It rounds where InnoDB does.
func (r *Ranker) Rank(text string) float32 {
	r.read(text)
	m := r.matchAll(r.clauses, true)
	rank := m.bonus
	for _, key := range r.order {
		if slices.Contains(m.terms, key) {
			rank += float32(float64(r.frequency[key]) * r.rarity[key] * r.rarity[key])
		}
	}
	return rank
}

func (r *Ranker) read(text string) {
	clear(r.counts)
	clear(r.frequency)
	r.words, r.columns = r.words[:0], r.columns[:0]
	for column := range strings.SplitSeq(text, ColumnSeparator) {
		words := r.index.words(column)
		r.words = append(r.words, words...)
		for i, word := range words {
			words[i] = r.keys.key(word)
			if r.indexed[words[i]] {
				r.counts[words[i]]++
			}
		}
		r.columns = append(r.columns, words)
	}
}

// matchAll applies some clauses to the row. If a node has found that the row meets them, they cannot fail.
func (r *Ranker) matchAll(clauses []clause, isKnown bool) (all match) {
	afterRequired := false
	for _, c := range clauses {
		m := r.matchOne(c, isKnown && c.operator == '+')
		switch {
		case isKnown && c.operator == '-':
			continue
		case c.operator == '+' && (!m.found || afterRequired && !all.found), c.operator == '-' && m.found:
			return match{}
		case !m.found, c.operator == '~' && !all.found:
			continue
		case c.operator == '+':
			all.bonus, afterRequired = all.bonus+m.bonus, true
		case !all.found:
			all.bonus = m.bonus
		}
		switch c.operator {
		case '>':
			all.bonus++
		case '<', '~':
			all.bonus--
		}
		all.found, all.bonus, all.terms = true, min(max(all.bonus, -1), 1), append(all.terms, m.terms...)
	}
	return all
}

func (r *Ranker) matchOne(c clause, isKnown bool) (m match) {
	if c.group != nil {
		return r.matchAll(c.group, isKnown)
	}
	first := slices.IndexFunc(c.terms, func(t term) bool { return r.indexed[t.key] || t.isPrefix })
	if first < 0 {
		return match{found: isKnown}
	}
	for _, t := range c.terms {
		if !r.indexed[t.key] && !t.isPrefix {
			continue
		}
		count := r.count(t)
		if count == 0 && !isKnown {
			return match{}
		}
		if r.frequency[t.key] == 0 {
			r.frequency[t.key] = count
		}
		m.terms = append(m.terms, t.key)
	}
	m.found = isKnown || len(c.terms) == 1 || c.distance > 0 && r.hasNear(m.terms, c.distance) ||
		c.distance == 0 && r.hasPhrase(c.terms[first:])
	return m
}

// count returns how often the row has a term. Of the words with a prefix, InnoDB counts only the first in its index.
func (r *Ranker) count(t term) int {
	if !t.isPrefix {
		return r.counts[t.key]
	}
	first := ""
	for _, word := range r.words {
		if !r.keys.hasPrefix(word, t.key) {
			continue
		}
		if key := r.keys.key(word); r.indexed[key] && (first == "" || key < first) {
			first = key
		}
	}
	return r.counts[first]
}

func (r *Ranker) hasPhrase(phrase []term) bool {
	for _, keys := range r.columns {
		for i := 0; i+len(phrase) <= len(keys); i++ {
			if slices.EqualFunc(keys[i:i+len(phrase)], phrase, func(key string, t term) bool { return key == t.key }) {
				return true
			}
		}
	}
	return false
}

// hasNear reports whether the row has all of some terms within a number of words.
func (r *Ranker) hasNear(terms []string, distance int) bool {
	keys := slices.Concat(r.columns...)
	for i := range keys {
		window := keys[i:][:min(distance, len(keys)-i)]
		if !slices.ContainsFunc(terms, func(key string) bool { return !slices.Contains(window, key) }) {
			return true
		}
	}
	return false
}

// Package history checks what concurrent list-append transactions have seen against what one MySQL could show.
//
// Each key holds a list, a write appends a number that is used only once, and a read returns whole lists. So the final
// lists give the order of all writes to each key, and each read shows which writes it came after and before.
//
// On one MySQL every commit takes effect at one instant while its client waits, and every view is opened at one instant
// of the query that needs it. A history allows such instants if and only if the graph of "must come before" has no
// cycle. That rules out dirty, fractured, stale and non-repeatable reads, long forks, and effects without their causes.
package history

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
)

// Outcome is what a client was told of its transaction.
type Outcome uint8

// The outcomes.
const (
	Unknown Outcome = iota
	Committed
	RolledBack
)

// Span is the time from a request to its reply, as [History.Now] counts it.
type Span struct{ Start, End int }

// Commit is the end of a transaction that has appended one number to each of some keys.
type Commit struct {
	Span
	Number  int
	Keys    []int
	Outcome Outcome
}

// View is all that was read from one snapshot. Its span is that of the first query.
type View struct {
	Span
	Lists []List
}

// List is what one key held.
type List struct {
	Key     int
	Numbers []int
}

// History is safe for concurrent use.
type History struct {
	clock atomic.Int64

	mu      sync.Mutex
	commits []Commit
	views   []View
}

// Now returns a number that is greater than all earlier ones.
func (h *History) Now() int { return int(h.clock.Add(1)) }

// AddCommit records a transaction that has tried to write.
func (h *History) AddCommit(c Commit) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.commits = append(h.commits, c)
}

// AddView records a snapshot, unless nothing was read from it.
func (h *History) AddView(v View) {
	if len(v.Lists) == 0 {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.views = append(h.views, v)
}

// Check returns an anomaly, or nil. final has each key's list after all transactions have ended.
func (h *History) Check(final map[int][]int) error {
	g := newGraph(h.Now())
	writers, err := h.addCommits(g, final)
	if err != nil {
		return err
	}
	for _, v := range h.views {
		view := g.add(fmt.Sprintf("view %v of %s", v.Span, lastNumbers(v.Lists)), v.Span)
		for _, list := range v.Lists {
			all, seen := final[list.Key], len(list.Numbers)
			if seen > len(all) || !slices.Equal(list.Numbers, all[:seen]) {
				return fmt.Errorf("key %d was read as %v, but ends as %v", list.Key, list.Numbers, all)
			}
			if seen > 0 {
				g.link(writers[all[seen-1]], view)
			}
			if seen < len(all) {
				g.link(view, writers[all[seen]])
			}
		}
	}
	if cycle := g.cycle(); cycle != nil {
		return fmt.Errorf("each of these must come before the next, and the last before the first: %q", cycle)
	}
	return nil
}

// addCommits adds the transactions that took effect, and returns their vertices by their numbers.
func (h *History) addCommits(g *graph, final map[int][]int) (map[int]int, error) {
	writers, found := map[int]int{}, map[int]int{}
	for _, list := range final {
		for _, number := range list {
			found[number]++
		}
	}
	for _, c := range h.commits {
		whole, absent := found[c.Number] == len(c.Keys), found[c.Number] == 0
		if !whole && !absent || c.Outcome == Committed && absent || c.Outcome == RolledBack && whole {
			return nil, fmt.Errorf("%+v is in %d lists", c, found[c.Number])
		}
		if c.Outcome == Unknown {
			c.End = g.times - 1
		}
		if whole {
			writers[c.Number] = g.add(fmt.Sprintf("commit %v of %d to %v", c.Span, c.Number, c.Keys), c.Span)
		}
	}
	for _, list := range final {
		for i := 1; i < len(list); i++ {
			g.link(writers[list[i-1]], writers[list[i]])
		}
	}
	return writers, nil
}

func lastNumbers(lists []List) (text string) {
	for _, list := range lists {
		text += fmt.Sprintf("%d:%v ", list.Key, list.Numbers[max(len(list.Numbers)-1, 0):])
	}
	return text
}

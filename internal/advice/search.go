package advice

import (
	"maps"
	"slices"

	"github.com/shoal-sql/shoal/internal/schema"
)

// A call scores by its locality. A global index or a foreign key across nodes costs less than any call, so those decide
// only where the statements do not.
const (
	pointsPerCall = 1 << 10
	keyPenalty    = 2
	changePenalty = 1
)

var points = [...]int64{acrossNodes: 0, onEachNode: pointsPerCall, onOneNode: 4 * pointsPerCall}

// search improves a layout one step at a time. A step changes one table, or shards all the tables that are joined on
// some column by that column, since such a key helps only if they all have it.
type search struct {
	layout
	tables  []*schema.Table
	rows    map[*schema.Table]uint64
	allRows uint64
	options map[*schema.Table][]*schema.Table

	accesses   []*access
	accessesOf map[*schema.Table][]*access
	// joined groups the columns that statements or foreign keys equate.
	joined groups[tableColumn]
}

type tableColumn struct {
	table  *schema.Table
	column int
}

func newSearch(snapshot *schema.Snapshot, rows map[*schema.Table]uint64) *search {
	s := &search{
		layout: layout{snapshot, map[*schema.Table]*schema.Table{}}, tables: slices.SortedFunc(maps.Keys(rows), byName),
		rows: rows, options: map[*schema.Table][]*schema.Table{}, accessesOf: map[*schema.Table][]*access{},
		joined: groups[tableColumn]{},
	}
	for _, count := range rows {
		s.allRows += count
	}
	for _, t := range s.tables {
		s.options[t] = s.candidates(t)
		s.placed[t] = s.options[t][0]
		for _, key := range t.Parents {
			for i, column := range key.ParentColumns {
				s.joined.join(tableColumn{t, key.Columns[i]}, tableColumn{snapshot.Table(key.Parent), column})
			}
		}
	}
	return s
}

// add takes a statement into account if it uses one of the tables.
func (s *search) add(a *access) {
	counts := false
	for _, u := range a.uses {
		if list := s.accessesOf[u.table]; s.options[u.table] != nil && (list == nil || list[len(list)-1] != a) {
			s.accessesOf[u.table], counts = append(list, a), true
		}
	}
	if !counts {
		return
	}
	s.accesses = append(s.accesses, a)
	for f, g := range a.equal {
		s.joined.join(tableColumn{f.table, f.column}, tableColumn{g.table, g.column})
	}
}

func (s *search) run() {
	s.settle(s.tables)
	families := s.families()
	for improved := true; improved; {
		improved = false
		for _, family := range families {
			improved = s.try(family) || improved
		}
	}
	s.settle(s.tables)
}

// families returns the steps that shard several tables by columns that are joined.
func (s *search) families() (families []map[*schema.Table]*schema.Table) {
	type label struct {
		first tableColumn
		width int
	}
	at := map[label]int{}
	for _, t := range s.tables {
		for _, option := range s.options[t] {
			if option.Placement != schema.Sharded {
				continue
			}
			key := label{s.joined.find(tableColumn{t, option.ShardKey[0]}), len(option.ShardKey)}
			if _, known := at[key]; !known {
				at[key], families = len(families), append(families, map[*schema.Table]*schema.Table{})
			}
			families[at[key]][t] = option
		}
	}
	return slices.DeleteFunc(families, func(family map[*schema.Table]*schema.Table) bool { return len(family) < 2 })
}

// try takes a step, lets the tables around it adapt, and keeps the result if it is better.
func (s *search) try(step map[*schema.Table]*schema.Table) bool {
	before, score := maps.Clone(s.placed), s.score(s.tables, s.accesses)
	maps.Copy(s.placed, step)
	s.settle(slices.DeleteFunc(s.neighbours(step), func(t *schema.Table) bool { return step[t] != nil }))
	s.settle(s.neighbours(step))
	if s.score(s.tables, s.accesses) > score {
		return true
	}
	s.placed = before
	return false
}

// neighbours returns the tables of a step, and those that share a statement or a foreign key with one of them.
func (s *search) neighbours(step map[*schema.Table]*schema.Table) []*schema.Table {
	near := map[*schema.Table]bool{}
	for t := range step {
		near[t] = true
		for _, a := range s.accessesOf[t] {
			for _, u := range a.uses {
				near[u.table] = true
			}
		}
		for _, key := range slices.Concat(t.Parents, t.Children) {
			near[s.snapshot.Table(key.Parent)], near[s.snapshot.Table(key.Child)] = true, true
		}
	}
	return slices.DeleteFunc(slices.Clone(s.tables), func(t *schema.Table) bool { return !near[t] })
}

// settle gives each table in turn its best option, until none has a better one.
func (s *search) settle(tables []*schema.Table) {
	for changed := true; changed; {
		changed = false
		for _, t := range tables {
			best, most := s.placed[t], s.scoreAround(t)
			for _, option := range s.options[t] {
				s.placed[t] = option
				if score := s.scoreAround(t); score > most {
					best, most, changed = option, score, true
				}
			}
			s.placed[t] = best
		}
	}
}

// scoreAround returns the part of the score that depends on the placement of one table.
func (s *search) scoreAround(t *schema.Table) int64 {
	score := s.score([]*schema.Table{t}, s.accessesOf[t])
	for _, key := range t.Children {
		if child := s.snapshot.Table(key.Child); child != t && s.options[child] != nil && s.spans(key) {
			score -= keyPenalty
		}
	}
	return score
}

func (s *search) score(tables []*schema.Table, accesses []*access) (score int64) {
	for _, a := range accesses {
		score += int64(a.calls) * points[s.localityOf(a)]
	}
	for _, t := range tables {
		if !samePlacement(t, s.of(t)) {
			score -= changePenalty
		}
		for _, key := range t.UniqueKeys {
			if needsGlobalIndex(s.of(t), key) {
				score -= keyPenalty
			}
		}
		for _, key := range t.Parents {
			if s.spans(key) {
				score -= keyPenalty
			}
		}
	}
	return score
}

func (s *search) usage(accesses []*access) (u Usage) {
	for _, a := range accesses {
		u.Calls += a.calls
		if (layout{snapshot: s.snapshot}).localityOf(a) == onOneNode {
			u.OneNodeNow += a.calls
		}
		if s.localityOf(a) == onOneNode {
			u.OneNodeAfter += a.calls
		}
	}
	return u
}

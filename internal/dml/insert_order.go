package dml

import (
	"slices"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/types"
)

// The duplicates of a batch's rows are found before any row is stored, whereas in MySQL each row sees what the earlier
// ones did. This file finds the cases in which that makes a difference, and ends the batch before them.

// uniqueValue is a value of the unique key at a position.
type uniqueValue struct {
	key   int
	value string
}

// linkRepeats handles the rows that have a key of an earlier row of the batch, or the same duplicate.
func (b *rowBatch) linkRepeats() error {
	if len(b.rows) == 1 {
		return nil
	}
	if b.Replace && b.Conns.Segments() != nil && b.mayTakeReplacedKey() {
		return tooManyRows(len(b.rows) / 2)
	}
	// A node takes its rows in order. So if it makes the changes itself, which then leave all keys as they are, several
	// rows may go to one duplicate, and that may be an earlier row.
	mayShare := !b.Replace && !b.updatesInScratch()
	added, met, generatesIDs := map[uniqueValue]*row{}, map[string]bool{}, false
	for i, r := range b.rows {
		for _, d := range r.duplicates {
			identity := d.pick(b.identity).key()
			if met[identity] && !mayShare {
				return tooManyRows(i)
			}
			met[identity] = true
		}
		keys, earlier, sure := b.meetEarlier(r, added)
		if i > 0 && !sure || earlier != nil && !mayShare {
			return tooManyRows(i)
		}
		if earlier != nil {
			r.duplicates = []duplicate{*earlier}
		}
		// The id that a row brings may be one that an earlier row is about to be given.
		if hasDuplicates(r) && (b.goesAlone(r) || generatesIDs && !r.asksID) {
			return tooManyRows(i)
		}
		for i := 0; i < len(keys) && !b.collides(r); i++ {
			added[keys[i]] = r
		}
		generatesIDs = generatesIDs || r.asksID
	}
	return nil
}

// mayTakeReplacedKey reports whether a row may have a global key of another row's duplicate, without having searched
// for it. The two rows' nodes would accept that, but the cluster's binary log could not say which change comes first.
func (b *rowBatch) mayTakeReplacedKey() bool {
	for key, unique := range b.table.UniqueKeys {
		index, replaced, allCompared := b.indexOf(unique), map[uniqueValue]*row{}, true
		for _, r := range b.rows {
			for _, d := range r.duplicates {
				if index != nil && index.entry(d.image) != nil {
					value, comparable := b.comparableKey(d.image, key)
					replaced[value], allCompared = r, allCompared && comparable
				}
			}
		}
		if len(replaced) > 0 && slices.ContainsFunc(b.rows, func(r *row) bool {
			if key < r.searchedKeys || !b.mayCollideOn(r, key) {
				return false
			}
			value, comparable := b.comparableKey(r.image, key)
			return !comparable || !allCompared || replaced[value] != nil && replaced[value] != r
		}) {
			return true
		}
	}
	return false
}

// meetEarlier goes through the keys that MySQL would check for a row before it meets the row's duplicate. It returns
// their values up to the first that an earlier row has added, and that row. It is not sure of the outcome if a key
// before the deciding one could not be compared, or has not been searched for under a lock.
func (b *rowBatch) meetEarlier(r *row, added map[uniqueValue]*row) (keys []uniqueValue, earlier *duplicate, sure bool) {
	allSearched, allCompared := true, true
	for key := range b.table.UniqueKeys {
		if b.collides(r) && r.duplicates[0].key == key {
			break
		}
		if !b.mayCollideOn(r, key) {
			continue
		}
		value, comparable := b.comparableKey(r.image, key)
		other := added[value]
		if comparable && other != nil {
			return keys, &duplicate{other.image, key}, allSearched && allCompared
		}
		if comparable {
			keys = append(keys, value)
		}
		allSearched, allCompared = allSearched && key < r.searchedKeys, allCompared && comparable
	}
	// A row without duplicates is inserted in a way that fails if it has one.
	return keys, nil, allCompared || !hasDuplicates(r)
}

// goesAlone reports whether a row must be a batch of its own if it has a duplicate. The assignments may have effects
// that a repeated batch would double, or may give the row's generated id to the duplicate and so decide the next id.
func (in *inserter) goesAlone(r *row) bool {
	return in.upsert != nil && (in.upsert.hasEffects || in.CallsFunction || in.upsert.changesID && r.asksID)
}

// mayChangeDuplicates reports whether the updates of some rows' duplicates may give a later one of those rows another
// duplicate, on a key that MySQL checks first.
func (b *rowBatch) mayChangeDuplicates(rows []*row, changes []rowChange) bool {
	given, incomparable := map[uniqueValue]bool{}, make([]bool, len(b.table.UniqueKeys))
	for i, r := range rows {
		for key := range r.duplicates[0].key {
			value, comparable := b.comparableKey(r.image, key)
			if b.mayCollideOn(r, key) && (incomparable[key] || given[value] || !comparable && len(given) > 0) {
				return true
			}
		}
		c := changes[i]
		for key, unique := range b.table.UniqueKeys {
			if slices.ContainsFunc(unique.Parts, c.mayChange) {
				value, comparable := b.comparableKey(c.after, key)
				given[value], incomparable[key] = true, incomparable[key] || !comparable
			}
		}
	}
	return len(given) > 0 && isInCycle(b.Snapshot, b.table)
}

func (c rowChange) mayChange(part schema.KeyPart) bool {
	if part.Column < 0 {
		return c.changes()
	}
	return !sameField(c.before[part.Column], c.after[part.Column])
}

// comparableKey returns what is equal for rows with equal values of a unique key, if Shoal can tell.
func (l *layout) comparableKey(row image, key int) (uniqueValue, bool) {
	var text []byte
	unique := l.table.UniqueKeys[key]
	for i, part := range unique.Parts {
		var ok bool
		if index := l.indexOf(unique); index != nil {
			text, ok = appendKey(text, &index.Entries.Columns[i], row[index.fields[i]], types.EqualityKey)
		} else if part.IsWhole() {
			text, ok = appendKey(text, &l.table.Columns[part.Column], row[part.Column], types.EqualityKey)
		}
		if !ok {
			return uniqueValue{key: key}, false
		}
	}
	return uniqueValue{key, string(text)}, true
}

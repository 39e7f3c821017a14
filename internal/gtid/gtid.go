// Package gtid computes with sets of MySQL's global transaction identifiers.
package gtid

import (
	"fmt"
	"maps"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/google/uuid"
)

// Origin is the server or group that numbers some transactions.
type Origin struct {
	UUID uuid.UUID
	Tag  mysql.Tag
}

// ID names a transaction.
type ID struct {
	Origin Origin
	Number int64
}

func (id ID) String() string { return fmt.Sprint(id.Origin.UUID, ":", id.Number) }

// Set has sorted intervals for each origin, which neither touch nor are empty. Only [Set.Add] changes a set.
type Set map[Origin]mysql.IntervalSlice

// Parse reads a set as MySQL prints it.
func Parse(text string) (Set, error) {
	parsed, err := mysql.ParseMysqlGTIDSet(text)
	if err != nil {
		return nil, err
	}
	return setOf(parsed.(*mysql.MysqlGTIDSet)), nil
}

// Decode reads a set as a replica sends it.
func Decode(data []byte) (Set, error) {
	decoded, err := mysql.DecodeMysqlGTIDSet(data)
	if err != nil {
		return nil, err
	}
	return setOf(decoded), nil
}

func setOf(nested *mysql.MysqlGTIDSet) Set {
	s := Set{}
	for id, tags := range *nested {
		for tag, intervals := range tags {
			s.put(Origin{id, tag}, intervals)
		}
	}
	return s
}

func (s Set) put(origin Origin, intervals mysql.IntervalSlice) {
	intervals = slices.DeleteFunc(intervals, func(i mysql.Interval) bool { return i.Start >= i.Stop })
	if len(intervals) > 0 {
		s[origin] = intervals.Normalize()
	}
}

// MySQL returns the set in the form of the replication library.
func (s Set) MySQL() *mysql.MysqlGTIDSet {
	nested := mysql.NewMysqlGTIDSet()
	for origin, intervals := range s {
		if nested[origin.UUID] == nil {
			nested[origin.UUID] = map[mysql.Tag]mysql.IntervalSlice{}
		}
		nested[origin.UUID][origin.Tag] = slices.Clone(intervals)
	}
	return &nested
}

func (s Set) String() string { return s.MySQL().String() }

// Has reports whether the set has a transaction.
func (s Set) Has(id ID) bool {
	return s[id.Origin].Contain(mysql.IntervalSlice{{Start: id.Number, Stop: id.Number + 1}})
}

// Contains reports whether the set has all of another.
func (s Set) Contains(other Set) bool {
	for origin, intervals := range other {
		if !s[origin].Contain(intervals) {
			return false
		}
	}
	return true
}

// Count returns the number of transactions.
func (s Set) Count() (count int64) {
	for intervals := range maps.Values(s) {
		for _, i := range intervals {
			count += i.Stop - i.Start
		}
	}
	return count
}

// Add puts a transaction into the set.
func (s Set) Add(id ID) {
	intervals := s[id.Origin]
	if last := len(intervals) - 1; last >= 0 && intervals[last].Stop == id.Number {
		intervals[last].Stop++
		return
	}
	s.put(id.Origin, append(intervals, mysql.Interval{Start: id.Number, Stop: id.Number + 1}))
}

// Union returns a new set with the transactions of all the given ones.
func Union(sets ...Set) Set {
	union := Set{}
	for _, s := range sets {
		for origin, intervals := range s {
			union.put(origin, slices.Concat(union[origin], intervals))
		}
	}
	return union
}

// Without returns the transactions that another set lacks.
func (s Set) Without(other Set) Set {
	rest := Set{}
	for origin, intervals := range s {
		var kept mysql.IntervalSlice
		for _, i := range intervals {
			for _, hole := range other[origin] {
				if hole.Start < i.Stop && hole.Stop > i.Start {
					kept, i.Start = append(kept, mysql.Interval{Start: i.Start, Stop: hole.Start}), hole.Stop
				}
			}
			kept = append(kept, i)
		}
		rest.put(origin, kept)
	}
	return rest
}

// Within returns the transactions that another set has too.
func (s Set) Within(other Set) Set { return s.Without(s.Without(other)) }

// Shortened returns the set without the last count transactions of some intervals. applies gets the transaction that
// follows an interval.
func (s Set) Shortened(count int64, applies func(next ID) bool) Set {
	shortened := Set{}
	for origin, intervals := range s {
		intervals = slices.Clone(intervals)
		for at, i := range intervals {
			if applies(ID{origin, i.Stop}) {
				intervals[at].Stop -= min(count, i.Stop)
			}
		}
		shortened.put(origin, intervals)
	}
	return shortened
}

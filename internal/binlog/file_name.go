package binlog

import (
	"cmp"
	"encoding/base32"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"maps"
	"regexp"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/gtid"
)

// No file exists, and the order of unrelated transactions can differ between two readers. So an offset alone could not
// say where a reader is. For a reader that does not use GTIDs, each transaction with rows begins a new file, whose name
// holds the GTID set before it.

const (
	// namedPosition is where in its file the place is that a name stands for. An earlier position means the oldest
	// place that the nodes have kept, as if the file held the whole log.
	namedPosition = 256
	// longestName is the most that MySQL's programs take.
	longestName = 511
)

// plainName returns the name of a file for a reader that uses GTIDs. It stands for no place.
func plainName(number int) string { return fmt.Sprintf("shoal-bin.%06d", number) }

// fileName is a name that stands for a place.
type fileName struct {
	before gtid.Set
	// first is the file's first transaction, and size is its number of bytes. Both are zero if that is not known.
	first gtid.ID
	size  uint64
}

var (
	nameEncoding = base32.StdEncoding.WithPadding(base32.NoPadding)
	namePattern  = regexp.MustCompile(`^shoal-(?:bin\.\d+|\d+-([A-Z2-7]+)\.000001)$`)
)

// abbreviate shortens an origin to what tells it from the cluster's others.
func abbreviate(o gtid.Origin) uint64 {
	return uint64(crc32.ChecksumIEEE(append(o.UUID[:], o.Tag.String()...)))
}

// String begins with the number of transactions, so that later names sort after earlier ones.
func (f fileName) String() string {
	numbers := []uint64{f.size}
	if f.size > 0 {
		numbers = append(numbers, abbreviate(f.first.Origin), uint64(f.first.Number))
	}
	byAbbreviation := func(a, b gtid.Origin) int { return cmp.Compare(abbreviate(a), abbreviate(b)) }
	for _, origin := range slices.SortedFunc(maps.Keys(f.before), byAbbreviation) {
		numbers = append(numbers, abbreviate(origin), uint64(len(f.before[origin])))
		var last int64
		for _, i := range f.before[origin] {
			numbers, last = append(numbers, uint64(i.Start-last), uint64(i.Stop-i.Start)), i.Stop
		}
	}
	var data []byte
	for _, n := range numbers {
		data = binary.AppendUvarint(data, n)
	}
	return fmt.Sprintf("shoal-%014d-%s.000001", f.before.Count(), nameEncoding.EncodeToString(data))
}

// parseFileName reads the encoded part of a name. known has the origins that it may name.
func parseFileName(encoded string, known gtid.Set) (f fileName, ok bool) {
	data, err := nameEncoding.DecodeString(encoded)
	ok = err == nil
	number := func() uint64 {
		n, size := binary.Uvarint(data)
		ok, data = ok && size > 0, data[max(size, 0):]
		return n
	}
	origin := func() gtid.Origin {
		abbreviation := number()
		for candidate := range known {
			if abbreviate(candidate) == abbreviation {
				return candidate
			}
		}
		ok = false
		return gtid.Origin{}
	}
	if f = (fileName{before: gtid.Set{}, size: number()}); f.size > 0 {
		f.first = gtid.ID{Origin: origin(), Number: int64(number())}
	}
	for ok && len(data) > 0 {
		o, last := origin(), int64(0)
		for count := number(); ok && count > 0; count-- {
			start := last + int64(number())
			last = start + int64(number())
			f.before[o] = append(f.before[o], mysql.Interval{Start: start, Stop: last})
		}
	}
	f.before = gtid.Union(f.before)
	return f, ok
}

// locate returns the GTID set before a position in a file, or nil for the oldest place.
func locate(file string, position uint64, known gtid.Set) (gtid.Set, error) {
	match := namePattern.FindStringSubmatch(file)
	switch {
	case match == nil && file != "":
		return nil, errNoSuchFile
	case position < namedPosition:
		return nil, nil
	case match == nil || match[1] == "":
		return nil, errUnreadable("A position in %s stands for no place. Go on from a GTID set instead", file)
	}
	f, ok := parseFileName(match[1], known)
	switch {
	case !ok:
		return nil, errNoSuchFile
	case position == namedPosition || f.size == 0:
		return f.before, nil
	case position < namedPosition+f.size:
		return nil, errUnreadable("Position %d is within a transaction that begins at %d", position, namedPosition)
	}
	f.before.Add(f.first)
	return f.before, nil
}

var errNoSuchFile = errUnreadable("Could not find first log file name in binary log index file")

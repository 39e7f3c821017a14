package rowcopy

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// Tracking stands in for a key that the originals or the copies of a conversion lack. That side gets an invisible index
// for the length of the move. Its values may be NULL or repeat, so the rows that share one are always copied together.
// A tracking is stored as JSON.
type Tracking struct {
	Index string
	// Columns are ordinals in the originals, and CopyColumns in the copies. Each is nil if that side has a key. The
	// CopyColumns have the values by which the originals are found.
	Columns, CopyColumns []int
}

// These are InnoDB's limits for an index.
const maxIndexParts, maxIndexBytes = 16, 3072

// maxSharing is how many rows of a node may share a value of a tracking index. A write to one has all copied again.
const maxSharing = 100

// Track returns the tracking for a conversion, or nil if that needs none or can have none. origins holds the old
// ordinal of each new column or -1, and changesValues tells whether a new column may differ from its origin.
func Track(from, to *schema.Table, origins []int, changesValues func(column int) bool, index string) *Tracking {
	key, copyKey := sharedKey(from, from), sharedKey(to, to)
	isLost := func(column int) bool {
		at := slices.Index(origins, column)
		return at < 0 || changesValues(at)
	}
	isUnfit := func(column int) bool { return !canTrack(from, column, from.UsesTimeZone || to.UsesTimeZone) }
	all, t := firstNodes(len(from.Columns)), &Tracking{Index: index}
	var found []int
	switch {
	case key != nil && copyKey != nil:
		return nil
	case key != nil && !slices.ContainsFunc(key.ordinals, isLost):
		found = key.ordinals
	case copyKey == nil:
		t.Columns = fitIndex(from, slices.DeleteFunc(slices.DeleteFunc(all, isUnfit), isLost))
		found = t.Columns
	default:
		found = pick(origins, copyKey.ordinals)
		if slices.Contains(found, -1) || slices.ContainsFunc(found, isUnfit) {
			found = slices.DeleteFunc(all, isUnfit)
		}
		t.Columns = fitIndex(from, found)
		found = t.Columns
	}
	if len(found) == 0 {
		return nil
	}
	for i := 0; i < len(found) && copyKey == nil; i++ {
		t.CopyColumns = append(t.CopyColumns, slices.Index(origins, found[i]))
	}
	return t
}

// canTrack reports whether an index can have all of a column, and the binary log gives each value that a row takes.
func canTrack(table *schema.Table, ordinal int, usesTimeZone bool) bool {
	column, k := table.Columns[ordinal], keyOf(table, []int{ordinal})
	canBeNulledByCascade := !column.NotNull && slices.ContainsFunc(table.Parents, func(key schema.ForeignKey) bool {
		return key.HasAction() && slices.Contains(key.Columns, ordinal)
	})
	// MySQL reads no range of an ENUM from an index, and indexes no column of length 0.
	isIndexable := !column.Large && column.Type.Kind != types.Enum &&
		(column.Type.Kind != types.String || column.Type.Length > 0)
	return k.isLogged() && isIndexable && !canBeNulledByCascade && (!usesTimeZone || !k.hasTimestamp())
}

// fitIndex returns as many of some columns as one index can have. The more it has, the fewer rows share a value.
func fitIndex(table *schema.Table, ordinals []int) (fitting []int) {
	const longestNumber, longestCharacter = 32, 4
	room := maxIndexBytes
	for _, ordinal := range ordinals {
		size := longestNumber
		if t := table.Columns[ordinal].Type; t.Kind == types.String {
			size = int(t.Length) * longestCharacter
		}
		if size <= room && len(fitting) < maxIndexParts {
			fitting, room = append(fitting, ordinal), room-size
		}
	}
	return fitting
}

// AddSQL returns the statement that gives a table the index on some of its columns. The index is descending, because
// MySQL would let an ascending one replace an index that it has generated for a foreign key.
func (t *Tracking) AddSQL(table *schema.Table, ordinals []int) string {
	return fmt.Sprintf("ALTER TABLE %s ADD INDEX %s (%s DESC) INVISIBLE, LOCK = NONE",
		quote(table.Name), lex.QuoteName(t.Index), strings.Join(pick(columnNames(table), ordinals), " DESC, "))
}

// DropSQL returns the statement that takes the index from a table.
func (t *Tracking) DropSQL(table schema.Name) string {
	return "ALTER TABLE " + quote(table) + " DROP INDEX " + lex.QuoteName(t.Index)
}

// keys returns those of the originals and of the copies.
func (t *Tracking) keys(from, to *schema.Table) (originals, copies *key) {
	originals, copies = sharedKey(from, from), sharedKey(to, to)
	if t != nil && t.Columns != nil {
		originals = keyOf(from, t.Columns)
		originals.index, originals.isTracking = t.Index, true
	}
	if t != nil && t.CopyColumns != nil {
		copies = keyOf(to, t.CopyColumns)
		copies.index, copies.isTracking = t.Index, true
	}
	return originals, copies
}

// checkSharing fails if so many originals share a value of their key that the copies could not keep up with writers.
func (a *Applier) checkSharing(ctx context.Context, t *Transfer) error {
	if !t.key.isTracking {
		return nil
	}
	return shards.Each(t.sources, func(node int) error {
		sql := fmt.Sprintf("SELECT 1%s GROUP BY %s HAVING COUNT(*) > %d LIMIT 1",
			t.fromWhere(t.originals(), node, "TRUE"), t.key.list(), maxSharing)
		return scan(ctx, a.readers, node, sql, func(shards.Row) error {
			return sqlerr.Unsupported("moving the rows of %s while clients write, since it has no key and more than "+
				"%d rows are equal in (%s)", t.From.Table, maxSharing, t.key.list())
		})
	})
}

// checkKeepingUp is told how long each catching up takes. It fails if clients write a table without a key faster than
// its rows can be found, since the move would then never end.
func (a *Applier) checkKeepingUp(took time.Duration) error {
	const longRound, maxSlowRounds = 5 * time.Second, 3
	if a.slowRounds++; took < longRound || took < a.lastRound*9/10 {
		a.slowRounds = 0
	}
	a.lastRound = took
	for _, t := range a.transfers {
		if a.slowRounds > maxSlowRounds && t.converter != nil && t.converter.Tracking != nil {
			return sqlerr.Unsupported("moving the rows of %s, which has no key, while clients write it this fast",
				t.From.Table)
		}
	}
	return nil
}

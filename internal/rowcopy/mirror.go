package rowcopy

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/shards"
)

// Settings accept any definition or value that a node has printed, and leave foreign keys unchecked.
var Settings = shards.ServiceSettings.WithVariables(map[string]string{
	"sql_mode": "'NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES'", "time_zone": "'+00:00'", "foreign_key_checks": "0",
	"sql_select_limit": "18446744073709551615", "max_execution_time": "0", "explicit_defaults_for_timestamp": "1",
	// Whoever a statement waits for may be waiting for the job, which the node cannot know.
	"lock_wait_timeout": "20",
})

// rowSettings leave strings in their columns' own character sets, lock no gaps, and do not wait long for a client.
var rowSettings = Settings.WithVariables(map[string]string{
	"character_set_results": "NULL", "transaction_isolation": "'READ-COMMITTED'", "innodb_lock_wait_timeout": "1",
})

const (
	// chunkRows is how many rows of one node are read at a time.
	chunkRows = 10_000
	// catchUpEvery is how long changes are left to gather during a pass.
	catchUpEvery = 500 * time.Millisecond
)

// Mirror makes copies and keeps them up to date. One goroutine uses it.
type Mirror struct {
	// Rate, if set, returns how many rows a pass may deal with in a second.
	Rate func() int
	// Advance, if set, is told of the rows that a pass has dealt with, and how many of them it wrote.
	Advance func(ctx context.Context, rows, written int) error

	// A connection cannot take rows while it is sending some.
	readers, writers *shards.Conns
	nodes            int
	flows            []*Flow
	followers        map[int]*follower
	caughtUp         time.Time
	// busy says that clients were changing the rows when it last looked.
	busy bool
	// compareTime is what the last comparison of each flow took, without its rests.
	compareTime map[*Flow]time.Duration

	mu      sync.Mutex
	pending clues
	// obstacle is why rows were last postponed, and duplicates counts those of one round that had one.
	obstacle   error
	duplicates int
	// inexact counts the rounds in a row in which a flow's copies were not what was written.
	inexact map[*Flow]int
}

// NewMirror returns a mirror over the given number of nodes. It changes the settings of the connections.
func NewMirror(readers, writers *shards.Conns, nodes int) *Mirror {
	return &Mirror{
		readers: readers, writers: writers, nodes: nodes, followers: map[int]*follower{},
		compareTime: map[*Flow]time.Duration{}, pending: clues{}, inexact: map[*Flow]int{},
	}
}

func (m *Mirror) use() {
	m.readers.Use(rowSettings)
	m.writers.Use(rowSettings)
}

func (m *Mirror) all() []int {
	nodes := make([]int, m.nodes)
	for i := range nodes {
		nodes[i] = i
	}
	return nodes
}

// Follow starts to note the changes of some flows, which must have keys, until [Mirror.Close].
func (m *Mirror) Follow(ctx context.Context, cluster *shards.Cluster, snapshot *schema.Snapshot, flows []*Flow) error {
	m.use()
	m.flows = flows
	followed := map[int][]*Flow{}
	for _, f := range flows {
		for _, node := range f.Followed() {
			followed[node] = append(followed[node], f)
		}
	}
	for node, flows := range followed {
		f, err := follow(ctx, cluster, m.writers, node, snapshot, flows)
		if err != nil {
			return err
		}
		m.followers[node] = f
	}
	return m.gather(ctx)
}

// Close stops following.
func (m *Mirror) Close() {
	for _, f := range m.followers {
		f.close()
	}
}

func (m *Mirror) followed() []int { return slices.Sorted(maps.Keys(m.followers)) }

// Copy gives the targets the rows that they lack.
func (m *Mirror) Copy(ctx context.Context) error {
	m.use()
	for _, f := range m.flows {
		err := m.inChunks(ctx, f, true, func(chunk string) (rows, written int, err error) {
			present, err := m.checksums(ctx, f, f.copies(f.groups[0]), chunk, "0")
			if err != nil {
				return 0, 0, err
			}
			err = m.carry(ctx, f, chunk, false, func(batch []row) error {
				rows += len(batch)
				batch = slices.DeleteFunc(batch, func(r row) bool { _, there := present[r.key]; return there })
				written += len(batch)
				return m.store(ctx, f, batch)
			})
			return rows, written, err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Compare checks the copies of some flows against their originals by checksum. Any that differ are copied again, as
// changed ones are.
func (m *Mirror) Compare(ctx context.Context, flows []*Flow) error {
	m.use()
	err := m.gather(ctx)
	for i := 0; i < len(flows) && err == nil; i++ {
		err = m.compare(ctx, flows[i], true)
		if err == nil {
			err = m.compareEntries(ctx, flows[i])
		}
	}
	return err
}

func (m *Mirror) compare(ctx context.Context, f *Flow, paced bool) error {
	delete(m.pending, clue{flow: f})
	m.compareTime[f] = 0
	return m.inChunks(ctx, f, paced, func(chunk string) (rows, written int, err error) {
		defer func(start time.Time) { m.compareTime[f] += time.Since(start) }(time.Now())
		want, err := m.tally(ctx, f, f.originals(), chunk)
		for i := 0; i < len(f.groups) && err == nil; i++ {
			var got tally
			got, err = m.tally(ctx, f, f.copies(f.groups[i]), chunk)
			if err == nil && got != want {
				err = m.noteDifferences(ctx, f, f.groups[i], chunk)
			}
		}
		return int(want.rows), 0, err
	})
}

func (m *Mirror) noteDifferences(ctx context.Context, f *Flow, group []int, chunk string) error {
	want, err := m.checksums(ctx, f, f.originals(), chunk, f.shapes[0].checksum)
	if err != nil {
		return err
	}
	got, err := m.checksums(ctx, f, f.copies(group), chunk, f.shapes[0].checksum)
	for _, side := range []map[string]tally{want, got} {
		for key := range side {
			if want[key] != got[key] {
				m.pending.add(clue{flow: f, value: key})
			}
		}
	}
	return err
}

func (m *Mirror) checksums(ctx context.Context, f *Flow, e end, condition, checksum string) (map[string]tally, error) {
	sums := map[string]tally{}
	return sums, m.read(ctx, f, e, checksum+", "+f.key.outputs(), condition, func(fields [][]byte) error {
		key := f.key.value(fields[1:])
		sum := sums[key]
		sum.add(tally{1, number(fields[0])})
		sums[key] = sum
		return nil
	})
}

// compareEntries checks the entries against the copies that they were made for. Only the mirror writes either.
func (m *Mirror) compareEntries(ctx context.Context, f *Flow) error {
	for i := range f.shapes[1:] {
		rows, entries, err := tallyIndex(ctx, m.readers, &schema.Snapshot{}, m.all(), f.to, f.to.GlobalIndexes[i])
		if err != nil {
			return err
		} else if rows != entries {
			return errInexact(f)
		}
	}
	return nil
}

func errInexact(f *Flow) error {
	return sqlerr.Unsupported("moving the rows of %s, since a node does not store some value exactly as it was read",
		f.From.Table)
}

// inChunks calls visit with conditions that part all keys into ranges, in order. A paced pass keeps to
// the rate, and catches up now and then.
func (m *Mirror) inChunks(
	ctx context.Context, f *Flow, paced bool, visit func(chunk string) (rows, written int, err error),
) error {
	for low, more := "", true; more; {
		start := time.Now()
		high, err := m.chunkEnd(ctx, f, f.originals(), low)
		if err != nil {
			return err
		}
		rows, written, err := visit(f.key.between(low, high))
		if err == nil && paced {
			err = m.rest(ctx, start, rows, written)
		}
		if err == nil && paced && time.Since(m.caughtUp) > catchUpEvery {
			err = m.CatchUp(ctx)
		}
		if err != nil {
			return err
		}
		low, more = high, high != ""
	}
	return nil
}

// chunkEnd returns a key up to which no node has more than a chunk of rows after low, or nothing if all
// the rest will do. The nodes narrow it down in turn, since only they can compare keys.
func (m *Mirror) chunkEnd(ctx context.Context, f *Flow, e end, low string) (high string, err error) {
	size := chunkRows
	if m.Rate != nil {
		size = min(size, m.Rate()/10+1)
	}
	for i := 0; i < len(e.nodes) && err == nil; i++ {
		sql := "SELECT " + f.key.outputs() + " FROM " + e.table + f.key.hint() + " WHERE " + f.key.between(low, high) +
			" ORDER BY " + f.key.list() + " LIMIT 1 OFFSET " + strconv.Itoa(size-1)
		err = scan(ctx, m.readers, e.nodes[i], sql, func(fields [][]byte) error {
			high = f.key.value(fields)
			return nil
		})
	}
	return high, err
}

// rest reports a chunk and waits until the next is due. While clients are writing, it leaves the nodes
// alone for a third of the time.
func (m *Mirror) rest(ctx context.Context, start time.Time, rows, written int) error {
	var pause time.Duration
	if m.busy {
		pause = time.Since(start) / 2
	}
	if m.Rate != nil {
		pause = max(pause, time.Duration(rows)*time.Second/time.Duration(m.Rate())-time.Since(start))
	}
	if m.Advance != nil {
		if err := m.Advance(ctx, rows, written); err != nil {
			return err
		}
	}
	return Sleep(ctx, pause)
}

// Sleep waits for some time, unless ctx ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}

// Estimate returns about how many rows some flows have.
func (m *Mirror) Estimate(ctx context.Context, flows []*Flow) (int64, error) {
	m.use()
	var total float64
	for _, f := range flows {
		for _, node := range f.sources {
			plan, err := m.readers.Fetch(ctx, shards.On(node), "EXPLAIN FORMAT=TRADITIONAL SELECT * FROM "+f.source)
			m.readers.TakeWarnings()
			if err != nil {
				return 0, err
			}
			if at := slices.IndexFunc(plan.Columns, func(c wire.Column) bool { return c.Name == "rows" }); at >= 0 {
				total += float64(number(plan.Rows[0][at])) * f.share(node)
			}
		}
	}
	return int64(total), nil
}

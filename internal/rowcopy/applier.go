package rowcopy

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/shoal-sql/shoal/internal/poll"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/shards"
)

const (
	// chunkRows is how many rows of one node are read at a time.
	chunkRows = 10_000
	// catchUpEvery is how long dirty keys may pile up during a pass.
	catchUpEvery = 500 * time.Millisecond
)

// Applier makes copies and keeps them up to date. One goroutine uses it.
type Applier struct {
	// Rate, if set, returns how many rows a pass may deal with in a second.
	Rate func() int
	// Rest, if set, is called after each chunk of a pass, with the time that the chunk took. It may wait.
	Rest func(ctx context.Context, worked time.Duration) error
	// OnProgress, if set, is told of the rows that a pass has dealt with, and how many of them it wrote.
	OnProgress func(ctx context.Context, rows, written int) error

	// There are two sets of connections, because one cannot take rows while it is sending some.
	readers, writers *shards.Conns
	nodes            int
	// inUTC and inClientZone are the connections' settings. See [Applier.turnTo].
	inUTC, inClientZone *shards.Settings
	client              *shards.Settings
	// packetLimits has the max_allowed_packet of each node that has been used.
	packetLimits map[int]int

	transfers []*Transfer
	binlogs   map[int]*binlogReader
	caughtUp  time.Time
	// busy says that the last look at the logs found changes.
	busy bool
	// compareTime is how long the last comparison of each transfer took, without its throttling.
	compareTime map[*Transfer]time.Duration

	mu    sync.Mutex
	dirty dirtySet
	// postponedBy is the error for which rows were last left dirty. duplicates counts this round's collisions.
	postponedBy error
	duplicates  int
	// stale is about how many copies were out of date when the round began.
	stale int
	// lastRound is how long the last catching up took. slowRounds counts the long ones in a row that gained little.
	lastRound  time.Duration
	slowRounds int
	// isFinal says that nobody is changing the originals, so a row that cannot be converted will not be put right.
	isFinal bool
	// inexact counts the consecutive rounds in which a transfer's copies did not read back as they were written.
	inexact map[*Transfer]int
}

// NewApplier returns an applier over the given number of nodes, which has them compute expressions as they do for a
// client. It changes the settings of the connections.
func NewApplier(readers, writers *shards.Conns, nodes int, client *shards.Settings) *Applier {
	inClientZone := ComputingAs(client).WithVariables(forRows)
	return &Applier{
		readers: readers, writers: writers, nodes: nodes, client: client, binlogs: map[int]*binlogReader{},
		inClientZone: inClientZone, inUTC: inClientZone.WithVariables(map[string]string{"time_zone": ""}),
		packetLimits: map[int]int{},
		compareTime:  map[*Transfer]time.Duration{}, dirty: dirtySet{}, inexact: map[*Transfer]int{},
	}
}

func (a *Applier) all() []int { return firstNodes(a.nodes) }

// Watch collects the dirty keys of some transfers until [Applier.Close]. The transfers must have keys.
func (a *Applier) Watch(
	ctx context.Context, cluster *shards.Cluster, snapshot *schema.Snapshot, transfers []*Transfer,
) error {
	a.use(a.inUTC)
	a.transfers = transfers
	watched := map[int][]*Transfer{}
	for _, t := range transfers {
		for _, t := range append(t.parents(), t) {
			for _, node := range t.WatchedNodes() {
				watched[node] = append(watched[node], t)
			}
		}
		if err := a.beginConversion(ctx, t); err != nil {
			return err
		}
	}
	for node, transfers := range watched {
		reader, err := openBinlog(ctx, cluster, a.writers, node, snapshot, transfers)
		if err != nil {
			return err
		}
		a.binlogs[node] = reader
	}
	return a.collectDirty(ctx)
}

// Close stops the binlog readers.
func (a *Applier) Close() {
	for _, reader := range a.binlogs {
		reader.close()
	}
}

func (a *Applier) watched() []int { return slices.Sorted(maps.Keys(a.binlogs)) }

// Copy gives the targets the rows that they lack. A copy that an earlier applier has left is kept even if it is stale,
// so [Applier.Compare] must follow. A conversion must start with no copies.
func (a *Applier) Copy(ctx context.Context) error {
	for _, t := range a.transfers {
		err := a.inChunks(ctx, t, true, func(low, high string) (rows, written int, err error) {
			if t.converter != nil {
				rows, err = a.convert(ctx, t, selection{low: low, high: high, inPass: true})
				return rows, rows, err
			}
			chunk := t.key.between(low, high)
			present, err := a.checksums(ctx, t, t.mirrors()[0], chunk, "0")
			if err != nil {
				return 0, 0, err
			}
			err = a.readBatches(ctx, t, t.originals(), chunk, false, func(batch []row) error {
				rows += len(batch)
				batch = slices.DeleteFunc(batch, func(r row) bool { return present[r.key].rows > 0 })
				written += len(batch)
				return a.store(ctx, t, batch)
			})
			return rows, written, err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Compare checks the copies of some transfers against their originals by checksum, and marks the keys of those that
// differ as dirty.
func (a *Applier) Compare(ctx context.Context, transfers []*Transfer) error {
	a.use(a.inUTC)
	err := a.collectDirty(ctx)
	for i := 0; i < len(transfers) && err == nil; i++ {
		err = a.compare(ctx, transfers[i], true)
		if err == nil {
			err = a.compareEntries(ctx, transfers[i])
		}
	}
	return err
}

func (a *Applier) compare(ctx context.Context, t *Transfer, paced bool) error {
	delete(a.dirty, dirtyKey{transfer: t})
	start := time.Now()
	// A logged statement may have changed the table's definition.
	if err := checkColumns(ctx, a.readers, t.From, t.WatchedNodes()); err != nil {
		return err
	}
	if err := a.verifyOutdatedReferences(ctx, t); err != nil {
		return err
	}
	a.compareTime[t] = time.Since(start)
	return a.inChunks(ctx, t, paced, func(low, high string) (rows, written int, err error) {
		defer func(start time.Time) { a.compareTime[t] += time.Since(start) }(time.Now())
		chunk := t.key.between(low, high)
		want, err := a.summarize(ctx, t, t.originals(), chunk)
		for i, mirrors := 0, t.mirrors(); i < len(mirrors) && err == nil; i++ {
			var got summary
			got, err = a.summarize(ctx, t, mirrors[i], chunk)
			if err == nil && got != want {
				err = a.noteDifferences(ctx, t, mirrors[i], chunk)
			}
		}
		return int(want.rows), 0, err
	})
}

func (a *Applier) noteDifferences(ctx context.Context, t *Transfer, mirror side, chunk string) error {
	want, err := a.checksums(ctx, t, t.originals(), chunk, t.originals().checksum)
	if err != nil {
		return err
	}
	got, err := a.checksums(ctx, t, mirror, chunk, mirror.checksum)
	for _, side := range []map[string]summary{want, got} {
		for key := range side {
			if want[key] != got[key] {
				a.dirty.add(dirtyKey{transfer: t, value: key})
			}
		}
	}
	return err
}

func (a *Applier) checksums(
	ctx context.Context, t *Transfer, s side, condition, checksum string,
) (map[string]summary, error) {
	sums := map[string]summary{}
	err := a.read(ctx, t, s, checksum+", "+t.key.outputs(), condition, func(fields shards.Row) error {
		one := summary{rows: 1}
		err := fields.Scan(&one.checksum)
		key := t.key.value(fields[1:])
		one.add(sums[key])
		sums[key] = one
		return err
	})
	return sums, err
}

// compareEntries checks the entries against the copies that they were made for. Only the applier writes either.
func (a *Applier) compareEntries(ctx context.Context, t *Transfer) error {
	if err := a.turnTo(ctx, t); err != nil {
		return err
	}
	for i := range t.entryFormats() {
		rows, entries, err := summarizeIndex(ctx, a.readers, &schema.Snapshot{}, a.all(), t.to, t.to.GlobalIndexes[i])
		if err != nil {
			return err
		}
		if rows != entries {
			return errInexact(t)
		}
	}
	return nil
}

func hasStoredGenerated(table *schema.Table) bool {
	return slices.ContainsFunc(table.Columns, func(c schema.Column) bool { return c.Generated && !c.Virtual })
}

func errInexact(t *Transfer) error {
	if hasStoredGenerated(t.to) {
		return sqlerr.Unsupported("moving the rows of %s, since a value would change: if it is a generated one, "+
			"set time_zone and the other variables as they were when the rows were written", t.From.Table)
	}
	return sqlerr.Unsupported("moving the rows of %s, since a node does not store some value exactly as it was read",
		t.From.Table)
}

// inChunks calls visit with bounds that divide all keys into ranges, in order. A paced pass keeps to the rate, and
// catches up now and then.
func (a *Applier) inChunks(
	ctx context.Context, t *Transfer, paced bool, visit func(low, high string) (rows, written int, err error),
) error {
	for low, more := "", true; more; {
		start := time.Now()
		if err := a.turnTo(ctx, t); err != nil {
			return err
		}
		high, err := a.chunkEnd(ctx, t, t.originals(), low)
		if err != nil {
			return err
		}
		rows, written, err := visit(low, high)
		if err == nil && paced {
			err = a.throttle(ctx, start, rows, written)
		}
		if err == nil && paced && time.Since(a.caughtUp) > catchUpEvery {
			err = a.CatchUp(ctx)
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
func (a *Applier) chunkEnd(ctx context.Context, t *Transfer, s side, low string) (high string, err error) {
	size := chunkRows
	if a.Rate != nil {
		size = min(size, a.Rate()/10+1)
	}
	for i := 0; i < len(s.nodes) && err == nil; i++ {
		sql := "SELECT " + t.key.outputs() + " FROM " + s.table + t.key.hint() + " WHERE " + t.key.between(low, high) +
			" ORDER BY " + t.key.list() + " LIMIT 1 OFFSET " + strconv.Itoa(size-1)
		err = scan(ctx, a.readers, s.nodes[i], sql, func(fields shards.Row) error {
			high = t.key.value(fields)
			return nil
		})
	}
	return high, err
}

// throttle reports a chunk and waits until the next is due. While clients are writing, it leaves the nodes alone for a
// third of the time.
func (a *Applier) throttle(ctx context.Context, start time.Time, rows, written int) error {
	var pause time.Duration
	worked := time.Since(start)
	if a.busy {
		pause = worked / 2
	}
	if a.Rate != nil {
		pause = max(pause, time.Duration(rows)*time.Second/time.Duration(a.Rate())-worked)
	}
	if a.OnProgress != nil {
		if err := a.OnProgress(ctx, rows, written); err != nil {
			return err
		}
	}
	if err := poll.Sleep(ctx, pause); err != nil || a.Rest == nil {
		return err
	}
	return a.Rest(ctx, worked)
}

// Estimate returns about how many rows some transfers have.
func (a *Applier) Estimate(ctx context.Context, transfers []*Transfer) (int64, error) {
	a.use(a.inUTC)
	var total float64
	for _, t := range transfers {
		for _, node := range t.sources {
			plan, err := a.readers.Fetch(ctx, shards.On(node), "EXPLAIN FORMAT=TRADITIONAL SELECT * FROM "+t.sourceSQL)
			a.readers.TakeWarnings()
			if err != nil {
				return 0, err
			}
			at := slices.IndexFunc(plan.Columns, func(c wire.Column) bool { return c.Name == "rows" })
			if at < 0 {
				continue
			}
			var rows float64
			if err := plan.Rows[0][at:].Scan(&rows); err != nil {
				return 0, err
			}
			total += rows * t.share(node)
		}
	}
	return int64(total), nil
}

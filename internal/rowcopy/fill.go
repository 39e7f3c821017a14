package rowcopy

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/shoal-sql/shoal/shards"
)

// Fill copies the rows of a flow that nobody is changing and that has no copies yet, and returns
// their number. It fails unless the targets then hold exactly what was read.
func (m *Mirror) Fill(ctx context.Context, f *Flow) (uint64, error) {
	m.use()
	var want tally
	err := m.carry(ctx, f, "TRUE", true, func(rows []row) error {
		for _, r := range rows {
			want.add(tally{1, r.checksum})
		}
		if err := m.insert(ctx, f, rows, f.written(m.all())); err != nil || m.Advance == nil {
			return err
		}
		return m.Advance(ctx, len(rows), len(rows))
	})
	for i := 0; i < len(f.groups) && err == nil; i++ {
		var got tally
		got, err = m.tally(ctx, f, f.copies(f.groups[i]), "TRUE")
		if err == nil && got != want {
			err = errInexact(f)
		}
	}
	return want.rows, err
}

// Sweep deletes a flow's copies, a few at a time.
func (m *Mirror) Sweep(ctx context.Context, f *Flow) error {
	m.use()
	for _, entries := range f.shapes[1:] {
		if err := shards.Each(m.all(), func(node int) error {
			return m.write(ctx, node, "TRUNCATE "+quote(entries.table.Name))
		}); err != nil {
			return err
		}
	}
	for _, node := range f.targets() {
		sweep := m.sweepByKey
		if f.key == nil {
			sweep = m.sweepBlindly
		}
		for {
			clean, err := sweep(ctx, f, node)
			if clean {
				break
			} else if err != nil && !IsLockConflict(err) {
				return err
			}
		}
	}
	return nil
}

func (m *Mirror) sweepBlindly(ctx context.Context, f *Flow, node int) (clean bool, err error) {
	start := time.Now()
	deleted, err := m.writers.Fetch(ctx, shards.On(node), fmt.Sprint("DELETE", f.from(f.copies(nil), node, "TRUE"),
		" LIMIT ", chunkRows))
	if err != nil || deleted.OK.AffectedRows == 0 {
		return err == nil, err
	}
	return false, m.rest(ctx, start, int(deleted.OK.AffectedRows), 0)
}

// sweepByKey passes over the copies that a client has locked, since to wait could deadlock that client.
func (m *Mirror) sweepByKey(ctx context.Context, f *Flow, node int) (clean bool, err error) {
	copies, skipped := f.copies([]int{node}), false
	for low, more := "", true; more; {
		start := time.Now()
		high, err := m.chunkEnd(ctx, f, copies, low)
		if err != nil {
			return false, err
		}
		keys, err := m.keysOf(ctx, m.readers, f, node, f.key.between(low, high), "")
		for some := range slices.Chunk(keys, batchKeys) {
			if err == nil {
				var deleted int
				deleted, err = m.deleteUnlocked(ctx, f, node, some)
				skipped = skipped || deleted < len(some)
			}
		}
		if err == nil {
			err = m.rest(ctx, start, len(keys), 0)
		}
		if err != nil {
			return false, err
		}
		low, more = high, high != ""
	}
	if skipped {
		return false, Sleep(ctx, 100*time.Millisecond)
	}
	return true, nil
}

func (m *Mirror) keysOf(
	ctx context.Context, conns *shards.Conns, f *Flow, node int, condition, lock string,
) (keys []string, err error) {
	err = scan(ctx, conns, node, "SELECT "+f.key.outputs()+f.from(f.copies(nil), node, condition)+lock,
		func(fields [][]byte) error {
			keys = append(keys, f.key.value(fields))
			return nil
		})
	return keys, err
}

func (m *Mirror) deleteUnlocked(ctx context.Context, f *Flow, node int, keys []string) (deleted int, err error) {
	if err := m.write(ctx, node, "BEGIN"); err != nil {
		return 0, err
	}
	keys, err = m.keysOf(ctx, m.writers, f, node, f.key.among(keys), " FOR UPDATE SKIP LOCKED")
	copies := f.copies(nil)
	if err == nil && len(keys) > 0 {
		err = m.write(ctx, node, "DELETE "+copies.table+f.from(copies, node, f.key.among(keys)))
	}
	return len(keys), cmp.Or(err, m.write(context.WithoutCancel(ctx), node, "COMMIT"))
}

package rowcopy

import (
	"context"
	"fmt"
	"time"

	"github.com/shoal-sql/shoal/internal/poll"
	"github.com/shoal-sql/shoal/shards"
)

// Fill copies the rows of a transfer that nobody is changing and that has no copies yet, and returns
// their number. It fails unless the targets then hold exactly what was read.
func (a *Applier) Fill(ctx context.Context, t *Transfer) (uint64, error) {
	if err := a.turnTo(ctx, t); err != nil {
		return 0, err
	}
	var want summary
	err := a.readBatches(ctx, t, t.originals(), "TRUE", true, func(rows []row) error {
		for _, r := range rows {
			want.add(summary{1, r.checksum})
		}
		if err := a.insert(ctx, t, rows, t.written(a.all())); err != nil || a.OnProgress == nil {
			return err
		}
		return a.OnProgress(ctx, len(rows), len(rows))
	})
	for i := 0; i < len(t.targetGroups) && err == nil; i++ {
		var got summary
		got, err = a.summarize(ctx, t, t.copies(t.targetGroups[i]), "TRUE")
		if err == nil && got != want {
			err = errInexact(t)
		}
	}
	return want.rows, err
}

// DeleteCopies deletes a transfer's copies, a few at a time.
func (a *Applier) DeleteCopies(ctx context.Context, t *Transfer) error {
	if err := a.turnTo(ctx, t); err != nil {
		return err
	}
	for _, entries := range t.entryFormats() {
		if err := shards.Each(a.all(), func(node int) error {
			return a.write(ctx, node, "TRUNCATE "+quote(entries.table.Name))
		}); err != nil {
			return err
		}
	}
	for _, node := range t.targets() {
		deleteSome := a.deleteByKey
		if !t.HasKey(a.writers, a.inClientZone) {
			deleteSome = a.deleteWithoutKey
		}
		for {
			clean, err := deleteSome(ctx, t, node)
			if clean {
				break
			}
			if err != nil && !IsLockConflict(err) {
				return err
			}
		}
	}
	return nil
}

func (a *Applier) deleteWithoutKey(ctx context.Context, t *Transfer, node int) (clean bool, err error) {
	start := time.Now()
	deleted, err := a.writers.ExecAsCopy(ctx, shards.On(node),
		fmt.Sprint("DELETE", t.fromWhere(t.copies(nil), node, "TRUE"), " LIMIT ", chunkRows))
	if err != nil || deleted.OK.AffectedRows == 0 {
		return err == nil, err
	}
	return false, a.throttle(ctx, start, int(deleted.OK.AffectedRows), 0)
}

// deleteByKey skips the copies that a client has locked, since waiting for them could deadlock that client.
func (a *Applier) deleteByKey(ctx context.Context, t *Transfer, node int) (clean bool, err error) {
	copies, skipped := t.copies([]int{node}), false
	for low, more := "", true; more; {
		start := time.Now()
		high, err := a.chunkEnd(ctx, t, copies, low)
		if err != nil {
			return false, err
		}
		keys, err := a.keysOf(ctx, a.readers, t, node, t.key.between(low, high), "")
		if err != nil {
			return false, err
		}
		for _, some := range a.keyBatches(t.key, keys) {
			deleted, err := a.deleteUnlocked(ctx, t, node, some)
			if err != nil {
				return false, err
			}
			skipped = skipped || deleted < len(some)
		}
		if err := a.throttle(ctx, start, len(keys), 0); err != nil {
			return false, err
		}
		low, more = high, high != ""
	}
	if skipped {
		return false, poll.Sleep(ctx, 100*time.Millisecond)
	}
	return true, nil
}

func (a *Applier) keysOf(
	ctx context.Context, conns *shards.Conns, t *Transfer, node int, condition, lock string,
) (keys []string, err error) {
	err = scan(ctx, conns, node, "SELECT "+t.key.outputs()+t.fromWhere(t.copies(nil), node, condition)+lock,
		func(fields shards.Row) error {
			keys = append(keys, t.key.value(fields))
			return nil
		})
	return keys, err
}

func (a *Applier) deleteUnlocked(ctx context.Context, t *Transfer, node int, keys []string) (deleted int, err error) {
	if err := a.write(ctx, node, "BEGIN"); err != nil {
		return 0, err
	}
	keys, err = a.keysOf(ctx, a.writers, t, node, t.key.among(keys), " FOR UPDATE SKIP LOCKED")
	copies := t.copies(nil)
	if err == nil && len(keys) > 0 {
		err = a.write(ctx, node, "DELETE "+copies.table+t.fromWhere(copies, node, t.key.among(keys)))
	}
	return len(keys), a.writers.EndAsCopy(ctx, shards.On(node), err)
}

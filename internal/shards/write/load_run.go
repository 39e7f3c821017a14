package write

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/internal/functions"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/shards"
	"github.com/shoal-sql/shoal/internal/shards/statement"
	"github.com/shoal-sql/shoal/internal/wire"
)

const (
	// A batch ends at whichever of these comes first. They bound the memory of a load.
	batchBytes, batchRows = 4 << 20, 100_000
	readBytes             = 256 << 10
	// keptWarnings is MySQL's default max_error_count.
	keptWarnings = 1024
	// A load takes its locks on all nodes at once, so it is the one to give up in a deadlock across them.
	shortLockWait = ", innodb_lock_wait_timeout = CAST(LEAST(@@innodb_lock_wait_timeout, 5) AS UNSIGNED)"
)

// Run loads the file that open returns, which it asks for only once the statement has been vetted.
func (l *Load) Run(ctx context.Context, conns *shards.Conns, snapshot *schema.Snapshot, mode functions.SQLMode,
	open func(name string) (io.ReadCloser, error),
) (result Result, err error) {
	table, err := distributedTarget(snapshot, l.Target, l.text, l.set)
	if err != nil {
		return result, err
	}
	// An empty file gets MySQL's verdict on the statement, and the counts to which the nodes' are added.
	if result.OK, err = conns.Load(ctx, schema.Home, string(l.text.SQL), strings.NewReader("")); err != nil {
		return result, err
	}
	result.Warnings = conns.Warnings()
	var router *loadRouter
	if table != nil {
		if router, err = l.prepare(ctx, conns, table, mode); err != nil {
			return Result{}, err
		}
	}
	file, err := open(l.File)
	if err != nil {
		return Result{}, err
	}
	if table == nil {
		result.OK, err = conns.Load(ctx, schema.Home, string(l.text.SQL), file)
		result.Warnings = conns.Warnings()
	} else {
		err = (&loader{conns: conns, snapshot: snapshot, router: router, result: &result}).run(ctx, file)
	}
	return result, errors.Join(err, file.Close())
}

func (l *Load) prepare(ctx context.Context, conns *shards.Conns, table *schema.Table, mode functions.SQLMode) (*loadRouter, error) {
	if err := l.parseOptions(); err != nil {
		return nil, err
	}
	if l.charset == "" {
		charset, err := conns.Fetch(ctx, schema.Home, "SELECT CAST(@@character_set_database AS BINARY) LIMIT 1")
		if err != nil {
			return nil, err
		}
		l.charset = string(charset.Rows[0][0])
	}
	return newLoadRouter(l, table, mode)
}

// batch is consecutive rows of a file.
type batch struct {
	// first is the first row's number in the file, counting from 1.
	first   int
	data    []byte
	ends    []int
	buckets []int
}

// pick returns the rows whose bucket is wanted.
func (b *batch) pick(wanted func(bucket int) bool) (data []byte, numbers rowNumbers) {
	start := 0
	for i, end := range b.ends {
		if wanted(b.buckets[i]) {
			data, numbers = append(data, b.data[start:end]...), append(numbers, b.first+i)
		}
		start = end
	}
	return data, numbers
}

// loader sends a file to the nodes a batch at a time, in one transaction on each.
type loader struct {
	conns    *shards.Conns
	snapshot *schema.Snapshot
	router   *loadRouter
	result   *Result
}

func (ld *loader) run(ctx context.Context, file io.Reader) error {
	load := ld.router.load
	clock, err := StopClock(ctx, ld.conns)
	if err != nil {
		return err
	}
	t := transaction{conns: ld.conns, table: ld.router.table, nodes: allNodes(ld.snapshot), setup: clock + shortLockWait}
	rows := &rowReader{format: &load.format, source: file, buffer: make([]byte, 0, readBytes)}
	if err := rows.skip(load.skipLines); err != nil {
		return err
	}
	return t.run(ctx, func() error {
		for b := (&batch{first: 1}); ; {
			if err := ld.read(rows, b); err != nil || len(b.ends) == 0 {
				return err
			}
			if err := ld.router.place(ctx, ld.conns, b); err != nil {
				return err
			}
			if err := ld.send(ctx, t.nodes, b); err != nil {
				return err
			}
		}
	})
}

// read replaces the batch with the rows that follow it.
func (ld *loader) read(rows *rowReader, b *batch) error {
	*b = batch{first: b.first + len(b.ends), data: b.data[:0], ends: b.ends[:0], buckets: b.buckets[:0]}
	for len(b.data) < batchBytes && len(b.ends) < batchRows {
		row, fields, err := rows.next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		bucket, err := ld.router.bucket(fields)
		if err != nil {
			return err
		}
		b.data = append(b.data, row...)
		b.ends, b.buckets = append(b.ends, len(b.data)), append(b.buckets, bucket)
	}
	return nil
}

func (ld *loader) send(ctx context.Context, nodes []int, b *batch) error {
	load, table := ld.router.load, ld.router.table
	sql := load.sqlFor(load.text.Source(statement.Span{To: load.body}), table)
	replies, sent := make([]wire.OK, len(nodes)), make([]rowNumbers, len(nodes))
	err := each(nodes, func(node int) (err error) {
		var data []byte
		data, sent[node] = b.pick(func(bucket int) bool {
			return table.Placement == schema.Broadcast || ld.snapshot.Owners[bucket] == node
		})
		if len(data) == 0 {
			return nil
		}
		if replies[node], err = ld.conns.Load(ctx, node, sql, bytes.NewReader(data)); err != nil {
			return sent[node].translateError(err)
		}
		// The first count is that of the records, which includes those skipped as duplicates.
		if counts := infoCounts(replies[node].Info); len(counts) == 0 || counts[0] != uint64(len(sent[node])) {
			return errMiscounted
		}
		return nil
	})
	if err != nil {
		return err
	}
	if table.Placement == schema.Broadcast {
		if slices.ContainsFunc(replies, func(reply wire.OK) bool { return reply.AffectedRows != replies[schema.Home].AffectedRows }) {
			return copiesDisagree(table)
		}
		replies = replies[:1]
	}
	ld.count(replies, sent)
	return nil
}

// count adds the nodes' replies to a batch, and their warnings, to the result.
func (ld *loader) count(replies []wire.OK, sent []rowNumbers) {
	result, warnings := ld.result, ld.conns.Warnings()
	earlier := len(result.Warnings)
	for node, reply := range replies {
		Add(&result.OK, reply)
		listed := min(int(reply.Warnings), keptWarnings, len(warnings))
		result.addWarnings(sent[node].translateWarnings(warnings[:listed]))
		warnings = warnings[listed:]
	}
	result.setWarningCount()
	sortByRow(result.Warnings[earlier:])
	result.Warnings = result.Warnings[:min(len(result.Warnings), keptWarnings)]
}

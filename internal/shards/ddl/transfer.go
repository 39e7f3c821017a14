package ddl

import (
	"context"
	"fmt"
	"io"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/shards"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/sqlparse/lex"
	"github.com/shoal-sql/shoal/internal/wire"
)

// batchBytes bounds the rows that wait in Shoal for each node that is being read.
const batchBytes = 1 << 20

// readSettings leave strings in their columns' own character sets.
var readSettings = ownSettings.WithVariables(map[string]string{"character_set_results": "NULL"})

// tally sums up rows in a way that does not depend on their order.
type tally struct{ rows, checksum uint64 }

// transfer is a copy of rows from some nodes to those on which a table must have them.
type transfer struct {
	job     *job
	to      *schema.Table
	carried []carrier
	// query gives each row's bucket and checksum, and then the outputs of the carriers.
	query, insert string

	mu   sync.Mutex
	sent []tally
}

// transfer fills an empty table from a table expression that has its columns, and returns the number of
// rows. It fails unless every node then holds exactly what was read for it.
func (j *job) transfer(ctx context.Context, sources []int, from string, to *schema.Table) (rows uint64, err error) {
	t := &transfer{job: j, to: to, sent: make([]tally, len(j.snapshot.Nodes))}
	var names, outputs, prints, key []string
	for i, column := range to.Columns {
		if !column.Generated {
			c := carrierOf(&to.Columns[i])
			t.carried, names = append(t.carried, c), append(names, lex.QuoteName(column.Name))
			outputs, prints = append(outputs, c.output), append(prints, "IFNULL(CRC32("+c.print+"), -1)")
		}
	}
	for _, column := range to.ShardKey {
		key = append(key, lex.QuoteName(to.Columns[column].Name))
	}
	bucket, checksum := "0", "CRC32(CONCAT_WS(',', "+strings.Join(append(prints, "0"), ", ")+"))"
	if to.Placement == schema.Sharded {
		bucket = to.BucketSQL(key)
	}
	t.query = "SELECT " + strings.Join(append([]string{bucket, checksum}, outputs...), ", ") + " FROM " + from
	t.insert = "INSERT INTO " + quoteTable(to.Name) + " (" + strings.Join(names, ", ") + ") VALUES "

	// A connection cannot take rows while it is sending some.
	readers := j.catalog.NewConns()
	defer readers.Finish()
	readers.Use(readSettings)
	j.Conns.Use(ownSettings)
	group, reading := errgroup.WithContext(ctx)
	for _, node := range sources {
		group.Go(func() error { return t.read(ctx, reading, readers, node) })
	}
	if err := group.Wait(); err != nil {
		return 0, err
	}
	for _, node := range j.holders(to) {
		rows += t.sent[node].rows
	}
	return rows, t.verify(ctx, checksum)
}

// read sends on one node's rows. It reads under a context of its own, so that the failure of another
// reader does not kill a statement on the job's connections.
func (t *transfer) read(ctx, reading context.Context, readers *shards.Conns, node int) error {
	stream, err := readers.Query(reading, node, []byte(t.query))
	if err != nil {
		return err
	}
	defer stream.Close()
	b := batch{values: make([][]byte, len(t.sent)), tallies: make([]tally, len(t.sent))}
	fields := make([][]byte, len(stream.Columns()))
	for err == nil {
		_, err = stream.Read(1024, func(payload []byte) error {
			for i := range fields {
				var ok bool
				if fields[i], _, payload, ok = wire.NextField(payload); !ok {
					return wire.ErrMalformed
				}
			}
			if err := t.add(&b, fields); err != nil || b.bytes < batchBytes {
				return err
			}
			return t.flush(ctx, &b)
		})
	}
	if err != io.EOF { //nolint:errorlint // Read returns it bare.
		return err
	}
	return t.flush(ctx, &b)
}

// batch holds the rows that wait for each node, as a VALUES list. Those of a broadcast table wait at home.
type batch struct {
	values  [][]byte
	tallies []tally
	bytes   int
}

func (t *transfer) add(b *batch, fields [][]byte) (err error) {
	node := schema.Home
	if t.to.Placement == schema.Sharded {
		node = t.job.snapshot.Owners[number(fields[0])%schema.Buckets]
	}
	b.tallies[node].rows++
	b.tallies[node].checksum += number(fields[1])
	sql := b.values[node]
	sql = append(sql, ",("...)
	fields = fields[2:]
	for i, c := range t.carried {
		if i > 0 {
			sql = append(sql, ',')
		}
		if fields[i] == nil {
			sql = append(sql, "NULL"...)
		} else if sql, err = c.appendSQL(sql, fields[i]); err != nil {
			return err
		}
	}
	b.bytes += len(sql) - len(b.values[node])
	b.values[node] = append(sql, ')')
	return nil
}

func (t *transfer) flush(ctx context.Context, b *batch) error {
	j := t.job
	err := each(j.all(), func(node int) error {
		from := node
		if t.to.Placement == schema.Broadcast {
			from = schema.Home
		}
		if b.tallies[from].rows == 0 {
			return nil
		}
		t.mu.Lock()
		t.sent[node].rows += b.tallies[from].rows
		t.sent[node].checksum += b.tallies[from].checksum
		t.mu.Unlock()
		_, err := j.Conns.Fetch(ctx, node, t.insert+string(b.values[from][1:]))
		return err
	})
	j.Conns.Warnings()
	var rows uint64
	for node := range b.values {
		rows += b.tallies[node].rows
		b.values[node], b.tallies[node] = nil, tally{}
	}
	if b.bytes = 0; err != nil || rows == 0 {
		return err
	}
	return j.change.CountRows(ctx, j.stored, int(rows))
}

func (t *transfer) verify(ctx context.Context, checksum string) error {
	j := t.job
	return each(j.all(), func(node int) error {
		// The sum wraps as the tally's does.
		stored, err := j.Conns.Fetch(ctx, node, fmt.Sprintf("SELECT COUNT(*), SUM(%s) %% 18446744073709551616 FROM %s", checksum, quoteTable(t.to.Name)))
		if err == nil && t.sent[node] != (tally{number(stored.Rows[0][0]), number(stored.Rows[0][1])}) {
			return sqlerr.Unsupported("moving the rows of %s, since node %s does not store some value exactly as it was read",
				t.to.Table, j.snapshot.Nodes[node])
		}
		return err
	})
}

package rowcopy

import (
	"context"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// batchBytes bounds the rows that wait in Shoal, and batchKeys the keys in one statement.
const batchBytes, batchKeys = 1 << 20, 1000

// row is a row that has been read, with a part for each of the transfer's formats.
type row struct {
	key      string
	checksum uint64
	parts    []part
	// copyKey is the key of a converted row, and record its row for the ledger.
	copyKey string
	record  []byte
	// place is a converted row's position among those that are being stored.
	place int
}

// part is a row or one of its entries as SQL, with the node that gets it. values is nil if there is no such entry.
type part struct {
	node   int
	values []byte
}

// scan passes a query's rows to visit, which must not keep the fields.
func scan(ctx context.Context, conns *shards.Conns, node int, sql string, visit func(fields shards.Row) error) error {
	stream, err := conns.Query(ctx, shards.On(node), []byte(sql))
	if err != nil {
		return err
	}
	defer conns.TakeWarnings()
	defer stream.Close()
	fields := make([][]byte, len(stream.Columns()))
	for err == nil {
		_, err = stream.Read(1024, func(payload []byte) error {
			for i := range fields {
				var ok bool
				fields[i], _, payload, ok = wire.NextField(payload)
				if !ok {
					return wire.ErrMalformed
				}
			}
			return visit(fields)
		})
	}
	if err == io.EOF { //nolint:errorlint // Read returns it bare.
		return nil
	}
	return err
}

// read passes on some outputs of the transfer's rows that meet a condition, node after node.
func (a *Applier) read(
	ctx context.Context, t *Transfer, s side, outputs, condition string, visit func(fields shards.Row) error,
) error {
	for _, node := range s.nodes {
		if err := scan(ctx, a.readers, node, "SELECT "+outputs+t.fromWhere(s, node, condition), visit); err != nil {
			return err
		}
	}
	return nil
}

// summaryOf adds up the summaries that a query gives on some nodes.
func summaryOf(
	ctx context.Context, conns *shards.Conns, nodes []int, sql func(node int) string,
) (total summary, err error) {
	var mu sync.Mutex
	err = shards.Each(nodes, func(node int) error {
		return scan(ctx, conns, node, sql(node), func(fields shards.Row) error {
			var sum summary
			err := fields.Scan(&sum.rows, &sum.checksum)
			mu.Lock()
			defer mu.Unlock()
			total.add(sum)
			return err
		})
	})
	return total, err
}

func (a *Applier) summarize(ctx context.Context, t *Transfer, s side, condition string) (summary, error) {
	return summaryOf(ctx, a.readers, s.nodes, func(node int) string {
		return summarySQL(s.checksum) + t.fromWhere(s, node, condition)
	})
}

// readBatches reads the rows of a side that meet a condition, and passes them on in batches. Their checksums are
// computed only if summed is set.
func (a *Applier) readBatches(
	ctx context.Context, t *Transfer, from side, condition string, summed bool, deliver func([]row) error,
) error {
	outputs := []string{"0"}
	if summed {
		outputs[0] = from.checksum
	}
	for _, s := range t.formats {
		outputs = append(outputs, s.outputs)
	}
	if from.key != nil {
		outputs = append(outputs, from.key.outputs())
	}
	if t.converter != nil {
		outputs = append(outputs, lex.QuoteName(OriginColumn))
	}
	var batch []row
	bytes, instants := 0, a.writers.Dialect().Features().OffsetLiterals
	err := a.read(ctx, t, from, strings.Join(outputs, ", "), condition, func(fields shards.Row) error {
		r, err := t.decodeRow(fields, instants)
		if err != nil {
			return err
		}
		batch = append(batch, r)
		for _, p := range r.parts {
			bytes += len(p.values)
		}
		if bytes < batchBytes {
			return nil
		}
		full := batch
		batch, bytes = nil, 0
		return deliver(full)
	})
	if err == nil && len(batch) > 0 {
		err = deliver(batch)
	}
	return err
}

// decodeRow reads a row's checksum, its outputs for each format, and its key. instants says that the nodes read
// [types.InstantSQL].
func (t *Transfer) decodeRow(fields shards.Row, instants bool) (r row, err error) {
	if err := fields.Scan(&r.checksum); err != nil {
		return row{}, err
	}
	fields = fields[1:]
	r.parts = make([]part, len(t.formats))
	for i, s := range t.formats {
		r.parts[i], err = s.part(t.owners, fields, instants)
		if err != nil {
			return row{}, err
		}
		fields = fields[s.width():]
	}
	switch {
	case t.converter != nil:
		r.copyKey = t.copyKey.value(fields)
		r.key, r.record, err = t.converter.ledger.decode(fields[len(fields)-1], r.copyKey, instants)
	case t.key != nil:
		r.key = t.key.value(fields)
	}
	return r, err
}

// store writes rows. Any that collide with a stale copy or with a client's lock are left for later.
func (a *Applier) store(ctx context.Context, t *Transfer, rows []row) error {
	if t.hasEntries() {
		return a.storeOn(ctx, t, rows, a.all())
	}
	return shards.Each(t.targets(), func(node int) error {
		return a.storeOn(ctx, t, slices.DeleteFunc(slices.Clone(rows), func(r row) bool {
			return !r.parts[0].isFor(node)
		}), []int{node})
	})
}

func (p part) isFor(node int) bool {
	return p.values != nil && (p.node == node || p.node == everyNode)
}

func (a *Applier) storeOn(ctx context.Context, t *Transfer, rows []row, nodes []int) error {
	err := a.insert(ctx, t, rows, nodes)
	if sqlerr.Is(err, mysql.ER_DUP_ENTRY) && len(rows) > 1 {
		// Halve the batch until only the rows that collide are left.
		if err := a.storeOn(ctx, t, rows[:len(rows)/2], nodes); err != nil {
			return err
		}
		return a.storeOn(ctx, t, rows[len(rows)/2:], nodes)
	}
	if !sqlerr.Is(err, mysql.ER_DUP_ENTRY) && !IsLockConflict(err) {
		return err
	}
	keys := make([]string, len(rows))
	for i, r := range rows {
		keys[i] = r.key
		if t.converter != nil {
			t.converter.postponed[r.place].Store(true)
		}
	}
	return a.postpone(t, keys, err)
}

// IsLockConflict reports whether an error says only that someone else's lock was in the way.
func IsLockConflict(err error) bool {
	return sqlerr.Is(err, mysql.ER_LOCK_WAIT_TIMEOUT) || sqlerr.Is(err, mysql.ER_LOCK_DEADLOCK)
}

// insert gives some nodes their parts of rows, all or none. A row is never stored without its entries, since those
// are later found through it.
func (a *Applier) insert(ctx context.Context, t *Transfer, rows []row, nodes []int) error {
	inserts, atomic := map[int][]insertion{}, t.hasEntries()
	for _, node := range nodes {
		var err error
		inserts[node], err = a.insertions(t, rows, node)
		if err != nil {
			return err
		}
		atomic = atomic || len(inserts[node]) > 1
	}
	err := shards.Each(nodes, func(node int) (err error) {
		write := a.writeCopies
		if atomic {
			write, err = a.write, a.write(ctx, node, "BEGIN")
		}
		for i := 0; i < len(inserts[node]) && err == nil; i++ {
			err = t.rewordDuplicate(inserts[node][i].format, write(ctx, node, inserts[node][i].sql))
		}
		return err
	})
	if !atomic {
		return err
	}
	return shards.Each(nodes, func(node int) error { return a.writers.EndAsCopy(ctx, shards.On(node), err) })
}

// insertion is a statement that helps to store rows of a format.
type insertion struct {
	format *rowFormat
	sql    string
}

// insertions returns the statements that give a node its parts of rows.
func (a *Applier) insertions(t *Transfer, rows []row, node int) (all []insertion, err error) {
	for i, format := range t.formats {
		var values [][]byte
		for _, r := range rows {
			if r.parts[i].isFor(node) {
				values = append(values, r.parts[i].values)
			}
		}
		statements, fits := insertStatements(format.insert, values, a.packetLimits[node])
		if !fits {
			return nil, errRowTooLong(t, a.packetLimits[node])
		}
		for _, sql := range statements {
			all = append(all, insertion{format, sql})
		}
	}
	return all, nil
}

// rewordDuplicate reports a duplicate entry as one in the user's table.
func (t *Transfer) rewordDuplicate(s *rowFormat, err error) error {
	if s.index == "" || !sqlerr.Is(err, mysql.ER_DUP_ENTRY) {
		return err
	}
	return sqlerr.New(mysql.ER_DUP_ENTRY, "%s", strings.Replace(sqlerr.From(err).Message, s.table.Table+".PRIMARY",
		t.From.Table+"."+s.index, 1))
}

func (a *Applier) write(ctx context.Context, node int, sql string) error {
	result, err := a.writers.Fetch(ctx, shards.On(node), sql)
	if err == nil && result.OK.Warnings > 0 {
		a.writers.TakeWarnings()
	}
	return err
}

// writeCopies is like write, for a statement in autocommit whose rows clients' readers of the binary log must not see.
func (a *Applier) writeCopies(ctx context.Context, node int, sql string) error {
	defer a.writers.TakeWarnings()
	_, err := a.writers.ExecAsCopy(ctx, shards.On(node), sql)
	return err
}

// deleteKeys deletes the copies that have some values of the copies' key, and their entries.
func (a *Applier) deleteKeys(ctx context.Context, t *Transfer, keys []string) error {
	condition := t.copyKey.among(keys)
	for _, s := range t.entryFormats() {
		if err := a.deleteEntries(ctx, t, s, condition); err != nil {
			return err
		}
	}
	copies := t.copies(t.targets())
	return shards.Each(copies.nodes, func(node int) error {
		if t.copyKey.isTracking {
			// With FORCE INDEX for this new index, a node may scan the whole table.
			return a.writeCopies(ctx, node, "DELETE FROM "+copies.table+" WHERE "+condition)
		}
		return a.writeCopies(ctx, node, "DELETE "+copies.table+t.fromWhere(copies, node, condition))
	})
}

func (a *Applier) deleteEntries(ctx context.Context, t *Transfer, s *rowFormat, condition string) error {
	k, values := entryKey(s.table, s.keyParts), map[int][]string{}
	err := a.read(ctx, t, t.copies(t.targets()), s.outputs, condition, func(fields shards.Row) error {
		if s.hasNoEntry(fields) {
			return nil
		}
		node, err := s.node(t.owners, fields)
		values[node] = append(values[node], k.value(fields[1:]))
		return err
	})
	if err != nil {
		return err
	}
	name := quote(s.table.Name)
	for node, list := range values {
		for _, some := range a.keyBatches(k, list) {
			if err := a.write(ctx, node, "DELETE "+name+" FROM "+name+k.hint()+" WHERE "+k.among(some)); err != nil {
				return err
			}
		}
	}
	return nil
}

func entryKey(entries *schema.Table, parts int) *key {
	ordinals := make([]int, parts)
	for i := range ordinals {
		ordinals[i] = i
	}
	k := keyOf(entries, ordinals)
	k.index = "PRIMARY"
	return k
}

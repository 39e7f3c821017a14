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
)

// batchBytes bounds the rows that wait in Shoal, and batchKeys the keys in one statement.
const batchBytes, batchKeys = 1 << 20, 1000

// row is one on its way, with a part for each of the flow's shapes.
type row struct {
	key      string
	checksum uint64
	parts    []part
}

// part has no values if it is an entry that the row lacks.
type part struct {
	node   int
	values []byte
}

// scan passes a query's rows to visit, which must not keep the fields.
func scan(ctx context.Context, conns *shards.Conns, node int, sql string, visit func(fields [][]byte) error) error {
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

// read passes on some outputs of the flow's rows that meet a condition, node after node.
func (m *Mirror) read(
	ctx context.Context, f *Flow, e end, outputs, condition string, visit func(fields [][]byte) error,
) error {
	for _, node := range e.nodes {
		if err := scan(ctx, m.readers, node, "SELECT "+outputs+f.from(e, node, condition), visit); err != nil {
			return err
		}
	}
	return nil
}

// tallyOf adds up the tallies that a query gives on some nodes.
func tallyOf(
	ctx context.Context, conns *shards.Conns, nodes []int, sql func(node int) string,
) (total tally, err error) {
	var mu sync.Mutex
	err = shards.Each(nodes, func(node int) error {
		return scan(ctx, conns, node, sql(node), func(fields [][]byte) error {
			mu.Lock()
			defer mu.Unlock()
			total.add(tally{number(fields[0]), number(fields[1])})
			return nil
		})
	})
	return total, err
}

func (m *Mirror) tally(ctx context.Context, f *Flow, e end, condition string) (tally, error) {
	return tallyOf(ctx, m.readers, e.nodes, func(node int) string {
		return f.shapes[0].tallySQL() + f.from(e, node, condition)
	})
}

// carry reads the originals that meet a condition, and passes them on in batches. Their checksums are
// computed only if summed is set.
func (m *Mirror) carry(ctx context.Context, f *Flow, condition string, summed bool, deliver func([]row) error) error {
	outputs := []string{"0"}
	if summed {
		outputs[0] = f.shapes[0].checksum
	}
	for _, s := range f.shapes {
		outputs = append(outputs, s.outputs)
	}
	if f.key != nil {
		outputs = append(outputs, f.key.outputs())
	}
	var batch []row
	bytes := 0
	err := m.read(ctx, f, f.originals(), strings.Join(outputs, ", "), condition, func(fields [][]byte) (err error) {
		r := row{checksum: number(fields[0]), parts: make([]part, len(f.shapes))}
		fields = fields[1:]
		for i, s := range f.shapes {
			if !s.isVoid(fields) {
				r.parts[i].node = s.node(f.owners, fields)
				r.parts[i].values, err = s.values(fields)
				if err != nil {
					return err
				}
			}
			fields, bytes = fields[s.width():], bytes+len(r.parts[i].values)
		}
		if f.key != nil {
			r.key = f.key.value(fields)
		}
		batch = append(batch, r)
		if bytes >= batchBytes {
			err, batch, bytes = deliver(batch), nil, 0
		}
		return err
	})
	if err == nil && len(batch) > 0 {
		err = deliver(batch)
	}
	return err
}

// store writes rows. Any that collide with a stale copy or with a client's lock are left for later.
func (m *Mirror) store(ctx context.Context, f *Flow, rows []row) error {
	if len(f.shapes) > 1 {
		return m.storeOn(ctx, f, rows, m.all())
	}
	return shards.Each(f.targets(), func(node int) error {
		return m.storeOn(ctx, f, slices.DeleteFunc(slices.Clone(rows), func(r row) bool {
			return !r.parts[0].isFor(node)
		}), []int{node})
	})
}

func (p part) isFor(node int) bool {
	return p.values != nil && (p.node == node || p.node == everyNode)
}

func (m *Mirror) storeOn(ctx context.Context, f *Flow, rows []row, nodes []int) error {
	err := m.insert(ctx, f, rows, nodes)
	if sqlerr.Is(err, mysql.ER_DUP_ENTRY) && len(rows) > 1 {
		if err := m.storeOn(ctx, f, rows[:len(rows)/2], nodes); err != nil {
			return err
		}
		return m.storeOn(ctx, f, rows[len(rows)/2:], nodes)
	} else if !sqlerr.Is(err, mysql.ER_DUP_ENTRY) && !IsLockConflict(err) {
		return err
	}
	keys := make([]string, len(rows))
	for i, r := range rows {
		keys[i] = r.key
	}
	return m.postpone(f, keys, err)
}

// IsLockConflict reports whether an error says only that someone else's lock was in the way.
func IsLockConflict(err error) bool {
	return sqlerr.Is(err, mysql.ER_LOCK_WAIT_TIMEOUT) || sqlerr.Is(err, mysql.ER_LOCK_DEADLOCK)
}

// insert gives some nodes their parts of rows. A row is never stored without its entries, since those
// are later found through it.
func (m *Mirror) insert(ctx context.Context, f *Flow, rows []row, nodes []int) error {
	together := len(f.shapes) > 1
	err := shards.Each(nodes, func(node int) (err error) {
		if together {
			err = m.write(ctx, node, "BEGIN")
		}
		for i := 0; i < len(f.shapes) && err == nil; i++ {
			s := f.shapes[i]
			sql := []byte(s.insert)
			for _, r := range rows {
				if r.parts[i].isFor(node) {
					sql = append(append(sql, r.parts[i].values...), ',')
				}
			}
			if len(sql) > len(s.insert) {
				err = f.asUserKnowsIt(s, m.write(ctx, node, string(sql[:len(sql)-1])))
			}
		}
		return err
	})
	if !together {
		return err
	}
	ending := "COMMIT"
	if err != nil {
		ending = "ROLLBACK"
	}
	failure := shards.Each(nodes, func(node int) error { return m.write(context.WithoutCancel(ctx), node, ending) })
	if failure != nil {
		return failure
	}
	return err
}

// asUserKnowsIt reports a duplicate entry as one in the user's table.
func (f *Flow) asUserKnowsIt(s *shape, err error) error {
	if s.index == "" || !sqlerr.Is(err, mysql.ER_DUP_ENTRY) {
		return err
	}
	return sqlerr.New(mysql.ER_DUP_ENTRY, "%s", strings.Replace(sqlerr.From(err).Message, s.table.Table+".PRIMARY",
		f.From.Table+"."+s.index, 1))
}

func (m *Mirror) write(ctx context.Context, node int, sql string) error {
	result, err := m.writers.Fetch(ctx, shards.On(node), sql)
	if err == nil && result.OK.Warnings > 0 {
		m.writers.TakeWarnings()
	}
	return err
}

// erase deletes the copies that have some keys, and their entries.
func (m *Mirror) erase(ctx context.Context, f *Flow, keys []string) error {
	condition := f.key.among(keys)
	for _, s := range f.shapes[1:] {
		if err := m.eraseEntries(ctx, f, s, condition); err != nil {
			return err
		}
	}
	copies := f.copies(f.targets())
	return shards.Each(copies.nodes, func(node int) error {
		return m.write(ctx, node, "DELETE "+copies.table+f.from(copies, node, condition))
	})
}

func (m *Mirror) eraseEntries(ctx context.Context, f *Flow, s *shape, condition string) error {
	k, values := entryKey(s.table, s.keyParts), map[int][]string{}
	err := m.read(ctx, f, f.copies(f.targets()), s.outputs, condition, func(fields [][]byte) error {
		if node := s.node(f.owners, fields); !s.isVoid(fields) {
			values[node] = append(values[node], k.value(fields[1:]))
		}
		return nil
	})
	for node, list := range values {
		name := quote(s.table.Name)
		if err == nil {
			err = m.write(ctx, node, "DELETE "+name+" FROM "+name+k.hint()+" WHERE "+k.among(list))
		}
	}
	return err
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

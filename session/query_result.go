package session

import (
	"context"
	"strconv"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse"
	"github.com/shoal-sql/shoal/sqlparse/bind"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/vexec"
)

// result streams the engine's rows to the client.
type result struct {
	session *Session
	out     *wire.Client
	// columns wait for the first row, so that an early error is the whole reply.
	columns []wire.Column
	started bool
	// verbatim says that batches hold whole rows.
	verbatim bool

	window      vexec.Counter
	countAll    bool
	sent, found uint64
	row, field  []byte
}

func (s *Session) newResult(out *wire.Client, columns []wire.Column, bound *bind.Bound) *result {
	r := &result{
		session: s, out: out, columns: columns, countAll: bound.CountAll, window: vexec.Counter{
			Offset: bound.Offset, Count: bound.Count,
		},
	}
	if !bound.Limited {
		r.window.Count = s.state.selectLimit
	}
	return r
}

func (r *result) start() error {
	if r.started {
		return nil
	}
	r.started = true
	return r.out.WriteColumns(r.columns)
}

func (r *result) write(all *vexec.Batch) error {
	if err := r.start(); err != nil {
		return err
	}
	for _, v := range all.Cols {
		if r.session.state.results == 0 && v.Type.Collation.Foreign() {
			return sqlerr.Unsupported("unconverted results in the character set %s across nodes",
				v.Type.Collation.Charset())
		}
	}
	b := r.window.Take(all)
	r.found, r.sent = r.found+uint64(len(all.Rows)), r.sent+uint64(len(b.Rows))
	for _, i := range b.Rows {
		if err := r.out.WriteRow(r.encode(&b, i)); err != nil {
			return err
		}
	}
	if r.window.Count == 0 && !r.countAll {
		return vexec.ErrEnough
	}
	return nil
}

func (r *result) encode(b *vexec.Batch, i int32) []byte {
	if r.verbatim {
		return b.Cols[0].Bytes[i]
	}
	r.row = r.row[:0]
	for n, v := range b.Cols {
		r.appendField(v, i, r.columns[n])
	}
	return r.row
}

func (r *result) appendField(v *types.Vector, i int32, column wire.Column) {
	switch kind := v.Type.Kind; {
	case v.Nulls[i]:
		r.row = wire.AppendNull(r.row)
	case r.out.Binary && kind.Storage() == types.InFloats: // all its digits, not just those that text shows
		r.field = strconv.AppendFloat(r.field[:0], v.Floats[i], 'g', -1, 64)
		r.row = wire.AppendField(r.row, r.field)
	case kind == types.JSON || kind.IsText() && types.Collation(column.Collation) != types.Binary:
		r.row = wire.AppendField(r.row, types.Transcode(v.Bytes[i], v.Type.Collation, r.session.state.results))
	default:
		r.field = v.AppendText(r.field[:0], i)
		r.row = wire.AppendField(r.row, r.field)
	}
}

func (r *result) end(skipped uint64) error {
	if err := r.start(); err != nil {
		return err
	}
	if r.countAll {
		return r.session.endRows(r.out, r.found)
	}
	return r.session.endRows(r.out, skipped+r.sent) // MySQL counts the rows that OFFSET skipped as found
}

// relayQuery has a node answer a statement, and counts the rows that its OFFSET skipped as found.
func (s *Session) relayQuery(ctx context.Context, node int, p *plan, text *lex.Text, out *wire.Client) error {
	err := s.relay(ctx, shards.On(node), text.SQL, out)
	offset := sqlparse.FinalOffset(text)
	if err != nil || offset == 0 || p.traits.Writes {
		return err
	} else if s.foundRows > 0 {
		s.foundRows += offset
		return nil
	}
	// Only the node knows how many there were to skip. The client has had its reply, so a failure
	// is for its next statement to meet.
	if result, err := s.conns.Fetch(ctx, shards.On(node), "SELECT FOUND_ROWS() LIMIT 1"); err == nil {
		s.foundRows, _ = strconv.ParseUint(string(result.Rows[0][0]), 10, 64)
	}
	return nil
}

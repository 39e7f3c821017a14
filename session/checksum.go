package session

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/shoal-sql/shoal/internal/mdl"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/shards/txn"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

func init() { handle((*Session).checksum, "CHECKSUM") }

// checksum runs CHECKSUM TABLE. MySQL adds up a CRC-32 for each row, so the nodes' sums add up to its own.
func (s *Session) checksum(ctx context.Context, text *lex.Text, out *wire.Client) error {
	var names []schema.Name
	var spelled []string
	for at := 1; at >= 0; at = text.Find(at+1, ",") {
		name, next, err := s.statement(text).TableName(at + 1)
		if err != nil {
			return err
		}
		if !s.isTemporary(name) {
			if err := s.engine.Catalog.Discover(ctx, name); err != nil {
				return err
			}
		}
		names, spelled = append(names, name), append(spelled, string(text.Append(nil, at+1, next)))
	}
	snapshot, err := s.hold(ctx, mdl.Read, names...)
	if err != nil {
		return err
	}
	isSharded := func(name schema.Name) bool {
		t := snapshot.Table(name)
		return t != nil && t.Placement == schema.Sharded
	}
	read := txn.Read{
		Nodes: []int{schema.SingleOwner}, Plain: true, Mode: s.snapshotMode(), Options: txn.OptionsOf(s.state.relay),
	}
	if slices.ContainsFunc(names, isSharded) {
		if snapshot.Moving {
			return sqlerr.Unsupported("CHECKSUM TABLE while rows are being moved")
		}
		for node := 1; node < len(snapshot.Nodes); node++ {
			read.Nodes = append(read.Nodes, node)
		}
	}
	if err := s.tx.BeforeRead(ctx, read); err != nil {
		return err
	}
	shown, err := s.conns.Fetch(ctx, shards.SingleTables, string(text.SQL))
	if err != nil {
		return err
	}
	for i, row := range shown.Rows {
		if row[1] == nil || !isSharded(names[i]) {
			continue
		}
		sum := uint32(unsigned(row[1]))
		for _, node := range read.Nodes[1:] {
			part, err := s.conns.Fetch(ctx, shards.On(node), "CHECKSUM TABLE "+spelled[i])
			if err != nil {
				return err
			} else if part.Rows[0][1] == nil {
				return fmt.Errorf("node %s gave no checksum for %s", snapshot.Nodes[node], names[i])
			}
			sum += uint32(unsigned(part.Rows[0][1]))
		}
		row[1] = strconv.AppendUint(nil, uint64(sum), 10)
	}
	return s.replyFetched(out, shown)
}

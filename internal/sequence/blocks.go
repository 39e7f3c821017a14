package sequence

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/shoal-sql/shoal/internal/catalog"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// forgottenAfter is how long a block that nobody renews stays in the catalog.
const forgottenAfter = 24 * time.Hour

// storedBlock is a row of shoal.catalog_id_blocks.
type storedBlock struct {
	Range
	owner string
	// left is the rest of the reservation, which is negative once that has run out.
	left    time.Duration
	revoked bool
}

// storedSequence is what the catalog says of a table's ids.
type storedSequence struct {
	// frontier is the least id that has never been in a block.
	frontier uint64
	blocks   []storedBlock
}

const selectSequences = `SELECT table_schema, table_name, next_id, checked, holder, first_id, end_id,
		TIMESTAMPDIFF(MICROSECOND, UTC_TIMESTAMP(6), expires_at), revoked
	FROM shoal.catalog_sequences LEFT JOIN shoal.catalog_id_blocks USING (table_schema, table_name) WHERE `

func (s *Sequence) read(ctx context.Context, db catalog.Store, table *schema.Table) (storedSequence, error) {
	stored, err := readAll(ctx, db, s.catalog.Snapshot(), []*schema.Table{table}, nil)
	return stored[0], err
}

// readAll returns the stored state of each table, even after an error. Until that has been checked against a table's
// rows, it reads their greatest id too. isUnused may be nil.
func readAll(
	ctx context.Context, db catalog.Store, snapshot *schema.Snapshot, tables []*schema.Table,
	isUnused func(*schema.Table) bool,
) ([]storedSequence, error) {
	stored, places := make([]storedSequence, len(tables)), map[schema.Name]int{}
	var conditions []string
	for i, table := range tables {
		name := snapshot.Fold(table.Name)
		places[name], conditions = i, append(conditions, catalog.Scope(name).Where())
	}
	rows, err := db.Query(ctx, selectSequences+strings.Join(conditions, " OR "))
	if err != nil {
		return stored, err
	}
	checked := make([]bool, len(tables))
	for _, row := range rows {
		i := places[schema.Name{Database: row.Text(0), Table: row.Text(1)}]
		var b storedBlock
		var microseconds int64
		err := row[2:].Scan(&stored[i].frontier, &checked[i], &b.owner, &b.From, &b.To, &microseconds, &b.revoked)
		if err != nil {
			return stored, err
		}
		if b.owner != "" {
			b.left = time.Duration(microseconds) * time.Microsecond
			stored[i].blocks = append(stored[i].blocks, b)
		}
	}
	var selects []string
	for i, table := range tables {
		stored[i].frontier = max(stored[i].frontier, 1)
		if !checked[i] && (isUnused == nil || !isUnused(table)) {
			// The column may hold negative numbers.
			selects = append(selects, fmt.Sprintf("SELECT %d, CAST(GREATEST(MAX(%s), 0) AS UNSIGNED) FROM %s.%s", i,
				lex.QuoteName(idColumn(table).Name), lex.QuoteName(table.Database), lex.QuoteName(table.Table)))
		}
	}
	if selects == nil {
		return stored, nil
	}
	return stored, passGreatest(ctx, db, len(snapshot.Nodes), strings.Join(selects, " UNION ALL "), stored)
}

// passGreatest runs a query on all nodes, whose rows have a place in stored and an id. It moves each frontier past
// those.
func passGreatest(ctx context.Context, db catalog.Store, nodeCount int, sql string, stored []storedSequence) error {
	nodes, byNode := make([]int, nodeCount), make([][]shards.Row, nodeCount)
	for node := range nodes {
		nodes[node] = node
	}
	err := shards.Each(nodes, func(node int) (err error) {
		byNode[node], err = db.On(node).Query(ctx, sql)
		return err
	})
	if err != nil {
		return err
	}
	for _, row := range slices.Concat(byNode...) {
		var i int
		var greatest uint64
		if err := row.Scan(&i, &greatest); err != nil {
			return err
		}
		stored[i].frontier = max(stored[i].frontier, Add(greatest, 1))
	}
	return nil
}

// blockOf returns an owner's block, if it still has one.
func (stored storedSequence) blockOf(owner string) (Range, bool) {
	at := slices.IndexFunc(stored.blocks, func(b storedBlock) bool { return b.owner == owner && !b.revoked })
	if at < 0 {
		return Range{}, false
	}
	return stored.blocks[at].Range, true
}

// nextBlock returns an owner's block with room for count ids from least on, given that its counter is at next. The old
// block is kept if it has room or can grow at the frontier.
func (stored storedSequence) nextBlock(owner string, next, least, count, ahead uint64) (block Range, kept bool) {
	block, kept = stored.blockOf(owner)
	if kept && Add(max(next, least), count) <= block.To {
		return block, true
	}
	kept = kept && block.To == stored.frontier
	if !kept {
		block.From, next = stored.frontier, stored.frontier
	}
	block.To = Add(Add(max(next, least), count), ahead)
	return block, kept
}

// revocation is what becomes of the other proxies' blocks when some explicit ids are stored.
type revocation struct {
	statements []string
	// remaining are the blocks that stay valid.
	remaining []Range
	// wait is the time until the revoked blocks' reservations have run out.
	wait time.Duration
}

// revoke revokes the other owners' blocks that hold one of the explicit ids, and deletes those that are of no more use.
func (s *Sequence) revoke(stored storedSequence, explicit []uint64) (r revocation) {
	for _, other := range stored.blocks {
		where := " WHERE " + catalog.Scope(s.name).Where() + " AND holder = " + types.TextSQL(other.owner)
		hit := slices.ContainsFunc(explicit, other.has)
		switch {
		case other.owner == s.owner:
		case other.left < -forgottenAfter || other.left < 0 && (hit || other.revoked):
			r.statements = append(r.statements, "DELETE FROM shoal.catalog_id_blocks"+where)
		case hit:
			r.statements = append(r.statements, "UPDATE shoal.catalog_id_blocks SET revoked = TRUE"+where)
			r.wait = max(r.wait, other.left)
		default:
			r.remaining = append(r.remaining, other.Range)
		}
	}
	return r
}

// renew renews the reservation of the block, which it extends or replaces so that it has count unused ids from least
// on. When it returns, no other proxy will generate one of the explicit ids.
func (s *Sequence) renew(ctx context.Context, table *schema.Table, least, count uint64, explicit []uint64) error {
	db, in, asked := s.catalog.NewStore(), catalog.Scope(s.name), time.Now()
	defer db.Close() // which rolls back after an error
	lockRow := "INSERT INTO shoal.catalog_sequences VALUES (" + in.Values() + ", 1, FALSE) " +
		"ON DUPLICATE KEY UPDATE next_id = next_id"
	if err := db.Exec(ctx, "BEGIN", lockRow); err != nil {
		return err
	}
	stored, err := s.read(ctx, db, table)
	if err != nil {
		return err
	}
	block, kept := stored.nextBlock(s.owner, s.counter(), least, count, blockSize(idColumn(table)))
	frontier, revoked := max(stored.frontier, block.To), s.revoke(stored, explicit)
	reserve := []string{
		fmt.Sprintf("UPDATE shoal.catalog_sequences SET next_id = %d, checked = TRUE WHERE %s", frontier, in.Where()),
		fmt.Sprintf("REPLACE INTO shoal.catalog_id_blocks "+
			"VALUES (%s, %s, %d, %d, UTC_TIMESTAMP(6) + INTERVAL %d MICROSECOND, FALSE)",
			in.Values(), types.TextSQL(s.owner), block.From, block.To, blockTTL.Microseconds()),
	}
	if err := db.Exec(ctx, slices.Concat(reserve, revoked.statements, []string{"COMMIT"})...); err != nil {
		return err
	}
	db.Close()
	s.mu.Lock()
	s.block, s.counted = block, table
	if !kept {
		s.next, s.passed = block.From, 0
	}
	s.mu.Unlock()
	s.table = nil // an interrupted wait must be followed by another renewal
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(revoked.wait):
	}
	s.table, s.expires = table, asked.Add(blockTTL)
	s.frontier, s.others = frontier, revoked.remaining
	return nil
}

func (s *Sequence) counter() uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.next
}

// Set makes a table's ids go on from next, or from past the greatest in the table if that is more. The change must have
// blocked the table's writers. Set may be repeated.
func Set(ctx context.Context, change *catalog.Change, name schema.Name, next uint64) error {
	change.Touch(name)
	in := change.Scope(name)
	insert := fmt.Sprintf("INSERT INTO shoal.catalog_sequences VALUES (%s, %d, FALSE)", in.Values(), next)
	return change.Store().Commit(ctx, append(deleteSQL(in), insert)...)
}

// Drop is like [Set], but makes the ids start again past the greatest in the table.
func Drop(ctx context.Context, change *catalog.Change, name schema.Name) error {
	change.Touch(name)
	return change.Store().Commit(ctx, deleteSQL(change.Scope(name))...)
}

func deleteSQL(in catalog.Scope) []string {
	return []string{
		"DELETE FROM shoal.catalog_sequences WHERE " + in.Where(),
		"DELETE FROM shoal.catalog_id_blocks WHERE " + in.Where(),
	}
}

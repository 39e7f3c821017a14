package catalog

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

func init() {
	homeTables = append(homeTables,
		`CREATE TABLE IF NOT EXISTS shoal.catalog_sequences (
			table_schema VARBINARY(256) NOT NULL,
			table_name VARBINARY(256) NOT NULL,
			next_id BIGINT UNSIGNED NOT NULL,
			checked BOOL NOT NULL,
			PRIMARY KEY (table_schema, table_name)
		) ENGINE = InnoDB`,
		`CREATE TABLE IF NOT EXISTS shoal.catalog_id_blocks (
			table_schema VARBINARY(256) NOT NULL,
			table_name VARBINARY(256) NOT NULL,
			holder VARBINARY(64) NOT NULL,
			first_id BIGINT UNSIGNED NOT NULL,
			end_id BIGINT UNSIGNED NOT NULL,
			expires_at DATETIME(6) NOT NULL,
			revoked BOOL NOT NULL,
			PRIMARY KEY (table_schema, table_name, holder)
		) ENGINE = InnoDB`)
}

// forgottenAfter is how long a block that nobody renews stays in the catalog.
const forgottenAfter = 24 * time.Hour

// storedBlock is a row of catalog_id_blocks.
type storedBlock struct {
	IDs
	holder string
	// left is the rest of the lease, which is negative once that has run out.
	left    time.Duration
	revoked bool
}

// storedSequence is what the catalog says of a table's ids.
type storedSequence struct {
	// frontier is the least id that has never been leased.
	frontier uint64
	blocks   []storedBlock
}

func parseID(text string) uint64 {
	id, _ := strconv.ParseUint(text, 10, 64)
	return id
}

func (s scope) key() string { return literal(s.Database) + ", " + literal(s.Table) }

func (db store) readSequence(
	ctx context.Context, snapshot *schema.Snapshot, table *schema.Table,
) (stored storedSequence, err error) {
	in := scope(snapshot.Fold(table.Name))
	rows, err := db.query(ctx, "SELECT next_id, checked, holder, first_id, end_id, TIMESTAMPDIFF(MICROSECOND, "+
		"UTC_TIMESTAMP(6), expires_at), revoked "+
		"FROM shoal.catalog_sequences LEFT JOIN shoal.catalog_id_blocks USING (table_schema, table_name) WHERE "+
		in.where())
	if err != nil {
		return stored, err
	}
	for _, r := range rows {
		stored.frontier = parseID(r.text(0))
		if r[2] != nil {
			stored.blocks = append(stored.blocks,
				storedBlock{
					IDs{parseID(r.text(3)), parseID(r.text(4))}, r.text(2), time.Duration(r.int(5)) * time.Microsecond,
					r.int(6) != 0,
				})
		}
	}
	if len(rows) > 0 && rows[0].int(1) != 0 {
		return stored, nil
	}
	for node := range snapshot.Nodes {
		greatest, err := db.on(node).query(ctx, fmt.Sprintf("SELECT MAX(%s) + 0 FROM %s.%s",
			lex.QuoteName(idColumn(table).Name), lex.QuoteName(table.Database), lex.QuoteName(table.Table)))
		if err != nil {
			return stored, err
		}
		stored.frontier = max(stored.frontier, AddIDs(parseID(greatest[0].text(0)), 1))
	}
	return stored, nil
}

// own returns the holder's block, if it still has one.
func (stored storedSequence) own(holder string) (IDs, bool) {
	at := slices.IndexFunc(stored.blocks, func(b storedBlock) bool { return b.holder == holder && !b.revoked })
	if at < 0 {
		return IDs{}, false
	}
	return stored.blocks[at].IDs, true
}

// lease renews the block, extended or replaced so that it has count unused ids from least on. It
// revokes the other blocks that have one of the explicit ids, and waits until their holders know.
func (s *Sequence) lease(ctx context.Context, table *schema.Table, least, count uint64, explicit []uint64) error {
	db, in, asked := newStore(s.catalog.cluster), scope(s.name), time.Now()
	defer db.conns.Finish() // which rolls back after an error
	if err := db.exec(ctx, "BEGIN",
		"INSERT INTO shoal.catalog_sequences VALUES ("+in.key()+
			", 1, FALSE) ON DUPLICATE KEY UPDATE next_id = next_id"); err != nil {
		return err
	}
	stored, err := db.readSequence(ctx, s.catalog.Snapshot(), table)
	if err != nil {
		return err
	}
	s.mu.Lock()
	next := s.next
	s.mu.Unlock()
	block, kept := stored.own(s.holder)
	needed := AddIDs(max(next, least), count)
	if !kept || needed > block.To {
		kept = kept && block.To == stored.frontier
		if !kept {
			block.From, next = stored.frontier, stored.frontier
		}
		block.To = AddIDs(AddIDs(max(next, least), count), blockSize(idColumn(table)))
	}
	frontier := max(stored.frontier, block.To)
	statements := []string{
		fmt.Sprintf("UPDATE shoal.catalog_sequences SET next_id = %d, checked = TRUE WHERE %s", frontier, in.where()),
		fmt.Sprintf("REPLACE INTO shoal.catalog_id_blocks VALUES (%s, %s, %d, %d, "+
			"UTC_TIMESTAMP(6) + INTERVAL %d MICROSECOND, FALSE)",
			in.key(), literal(s.holder), block.From, block.To, blockLease.Microseconds()),
	}
	var others []IDs
	var wait time.Duration
	for _, other := range stored.blocks {
		where := " WHERE " + in.where() + " AND holder = " + literal(other.holder)
		switch hit := slices.ContainsFunc(explicit, other.has); {
		case other.holder == s.holder:
		case other.left < -forgottenAfter || other.left < 0 && (hit || other.revoked):
			statements = append(statements, "DELETE FROM shoal.catalog_id_blocks"+where)
		case hit:
			statements, wait = append(statements, "UPDATE shoal.catalog_id_blocks SET revoked = TRUE"+where),
				max(wait, other.left)
		default:
			others = append(others, other.IDs)
		}
	}
	if err := db.exec(ctx, append(statements, "COMMIT")...); err != nil {
		return err
	}
	db.conns.Finish()
	s.mu.Lock()
	s.block = block
	if !kept {
		s.next, s.passed = block.From, 0
	}
	s.mu.Unlock()
	s.table = nil // until the wait is over, the revoked blocks are not safe to forget
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(wait):
	}
	s.table, s.expires, s.frontier, s.others = table, asked.Add(blockLease), frontier, others
	return nil
}

// NextID returns the id that a table would get next, for display. With several proxies it is one that
// none has leased.
func (c *Catalog) NextID(ctx context.Context, table *schema.Table) (uint64, error) {
	db := newStore(c.cluster)
	defer db.conns.Finish()
	stored, err := db.readSequence(ctx, c.Snapshot(), table)
	s := c.Sequence(table.Name)
	if block, ok := stored.own(s.holder); !ok || block.To != stored.frontier {
		return min(stored.frontier, GreatestID(idColumn(table))), err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return min(s.next, GreatestID(idColumn(table))), err
}

// SetSequence makes a table's ids go on from next, or from past the greatest in the table if that is
// more. Like the other changes of a sequence, it needs writers to be excluded, and may be repeated.
func (c *Change) SetSequence(ctx context.Context, name schema.Name, next uint64) error {
	c.Touch(name)
	in := c.scope(name)
	return c.db.commit(ctx, append(deleteSequence(in),
		fmt.Sprintf("INSERT INTO shoal.catalog_sequences VALUES (%s, %d, FALSE)", in.key(), next))...)
}

// DropSequence makes a table's ids start again, past the greatest in the table.
func (c *Change) DropSequence(ctx context.Context, name schema.Name) error {
	c.Touch(name)
	return c.db.commit(ctx, deleteSequence(c.scope(name))...)
}

func deleteSequence(in scope) []string {
	return []string{
		"DELETE FROM shoal.catalog_sequences WHERE " + in.where(),
		"DELETE FROM shoal.catalog_id_blocks WHERE " + in.where(),
	}
}

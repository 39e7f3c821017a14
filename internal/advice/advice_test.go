package advice

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/types"
)

// shop is a database of single tables whose columns are indexed integers. The first column is the primary key.
type shop struct {
	snapshot *schema.Snapshot
	rows     map[*schema.Table]uint64
}

func newShop() *shop {
	s := &shop{&schema.Snapshot{Tables: map[schema.Name]*schema.Table{}}, map[*schema.Table]uint64{}}
	s.add("buyer", 20_000, "id", "country")
	s.add("sale", 200_000, "id", "buyer", "state")
	s.add("country", 200, "id")
	s.add("setting", 10, "id", "value")
	s.table("sale").Columns[2].Stats.Distinct = 4
	s.table("buyer").Columns[1].Stats = schema.ColumnStats{
		Distinct: 200, Distribution: schema.Distribution{Common: map[uint64]float64{1: 0.6}},
	}
	return s
}

func (s *shop) table(name string) *schema.Table {
	return s.snapshot.Table(schema.Name{Database: "shop", Table: name})
}

func (s *shop) add(name string, rows uint64, columns ...string) {
	t := &schema.Table{Name: schema.Name{Database: "shop", Table: name}, Rows: int64(rows)}
	for i, column := range columns {
		t.Columns = append(t.Columns, schema.Column{Name: column, Type: types.Type{Kind: types.Int}, NotNull: true})
		t.Indexes = append(t.Indexes, schema.Index{Name: column, Columns: []int{i}, Unique: i == 0})
	}
	t.UniqueKeys = []schema.UniqueKey{{Name: "PRIMARY", Parts: []schema.KeyPart{{}}}}
	s.snapshot.Tables[t.Name], s.rows[t] = t, rows
}

func (s *shop) advise(calls map[string]uint64) (Advice, string) {
	var seen []Statement
	for digest, count := range calls {
		seen = append(seen, Statement{"shop", digest, count})
	}
	advice := Advise(s.snapshot, "shop", s.rows, seen)
	var placements []string
	for _, p := range advice.Proposals {
		placements = append(placements, p.Current.Table+" "+Placement(p.Proposed))
	}
	return advice, strings.Join(placements, "; ")
}

func TestWithoutStatementsLargeTablesGetTheirPrimaryKeys(t *testing.T) {
	advice, placements := newShop().advise(nil)
	assert.Equal(t, "buyer sharded by id; country single; sale sharded by id; setting single", placements)
	assert.Equal(t, "ALTER TABLE `shop`.`buyer` PARTITION BY KEY(`id`)", advice.Proposals[0].SQL())
	assert.Empty(t, advice.Proposals[1].SQL())
}

func TestJoinedTablesShareAKey(t *testing.T) {
	advice, placements := newShop().advise(map[string]uint64{
		"SELECT * FROM sale s JOIN buyer b ON b.id = s.buyer JOIN country c ON c.id = b.country WHERE b.id = ?": 70,
		"SELECT * FROM sale WHERE id = ?":           10,
		"SELECT * FROM buyer WHERE id IN (...)":     5,
		"UPDATE setting SET value = ? WHERE id = ?": 15,
		"SELECT id, buyer, sta...":                  3,
		"SET autocommit = ?":                        99,
	})
	assert.Equal(t, "buyer sharded by id; country broadcast; sale sharded by buyer; setting single", placements)
	assert.Equal(t, Usage{Calls: 100, OneNodeNow: 100, OneNodeAfter: 85}, advice.Usage)
	assert.EqualValues(t, 3, advice.Unread)
	assert.Equal(t, "It is large. The key PRIMARY needs a global index.", advice.Proposals[2].Reason)
}

func TestWritesCountAgainstGlobalIndexesAndCopies(t *testing.T) {
	_, placements := newShop().advise(map[string]uint64{
		"SELECT * FROM sale WHERE buyer = ?": 10, "INSERT INTO sale VALUES (...)": 50,
		"SELECT * FROM buyer, setting WHERE buyer.id = ?": 10, "UPDATE setting SET value = value + ?": 50,
	})
	assert.Equal(t, "buyer sharded by id; country single; sale sharded by id; setting single", placements)
}

func TestAKeyMustSpreadTheRows(t *testing.T) {
	_, placements := newShop().advise(map[string]uint64{
		"SELECT * FROM sale WHERE state = ?": 100, "SELECT * FROM buyer WHERE country = ?": 100,
	})
	assert.Equal(t, "buyer sharded by id; country single; sale sharded by id; setting single", placements)
}

func TestWhereAStatementRuns(t *testing.T) {
	s := newShop()
	s.table("buyer").Placement, s.table("buyer").ShardKey = schema.Sharded, []int{0}
	s.table("sale").Placement, s.table("sale").ShardKey = schema.Sharded, []int{1}
	s.table("country").Placement = schema.Broadcast
	for digest, want := range map[string]locality{
		"SELECT * FROM buyer WHERE (id = ? AND country > ?)":                                     onOneNode,
		"SELECT * FROM buyer WHERE id = ? OR country = ?":                                        onEachNode,
		"SELECT * FROM buyer WHERE id = country + ?":                                             onEachNode,
		"SELECT (SELECT MAX(id) FROM sale WHERE buyer = b.id) FROM buyer b WHERE ? = id":         onOneNode,
		"SELECT * FROM buyer b WHERE EXISTS (SELECT ? FROM sale WHERE buyer = b.id) LIMIT ?":     onEachNode,
		"SELECT * FROM buyer JOIN sale USING (id)":                                               acrossNodes,
		"SELECT * FROM buyer a, buyer b WHERE a.id = ? AND b.id = ?":                             acrossNodes,
		"SELECT * FROM country, setting":                                                         onOneNode,
		"SELECT * FROM buyer, setting WHERE buyer.id = ?":                                        acrossNodes,
		"UPDATE sale SET state = ? WHERE buyer = ?":                                              onOneNode,
		"UPDATE sale SET buyer = ? WHERE buyer = ?":                                              acrossNodes,
		"DELETE b FROM buyer b JOIN country c ON c.id = b.country WHERE b.id = ?":                onOneNode,
		"DELETE FROM country WHERE id = ?":                                                       acrossNodes,
		"INSERT INTO buyer (id, country) VALUES (...) ON DUPLICATE KEY UPDATE country = country": onOneNode,
		"INSERT INTO sale VALUES (...)":                                                          acrossNodes,
	} {
		a, ok := readAccess(s.snapshot, Statement{Database: "shop", Digest: digest})
		assert.True(t, ok, digest)
		assert.Equal(t, want, layout{snapshot: s.snapshot}.localityOf(a), digest)
	}
}

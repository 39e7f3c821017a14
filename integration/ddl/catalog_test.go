package ddl

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/harness"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/types"
)

func TestASecondProxyWritesByTheCatalog(t *testing.T) {
	s := harness.NewStorageTwin(t)
	second := harness.Connect(t, harness.StartProxy(t, harness.Nodes()[:1]).Address, s.Database)
	s.Check("CREATE TABLE t (id INT, n INT) PARTITION BY KEY(id)")
	for _, c := range []*harness.Conn{second, s.MySQL} {
		c.Exec("INSERT INTO t VALUES " + harness.EightRows)
	}
	s.CheckRows("t")
}

func TestNoWriteMeetsAnUnownedRowWhileBucketsMove(t *testing.T) {
	s := harness.NewStorageTwin(t)
	s.Check("CREATE TABLE safe (id INT PRIMARY KEY, n INT) PARTITION BY KEY(id)",
		"CREATE TABLE risky (id INT PRIMARY KEY, n INT) PARTITION BY KEY(n)",
		"CREATE TABLE parent (id INT PRIMARY KEY, n INT) BROADCAST", "INSERT INTO parent VALUES "+harness.EightRows,
		"CREATE TABLE child (id INT PRIMARY KEY, n INT, FOREIGN KEY (id) REFERENCES parent (id)) PARTITION BY KEY(id)")
	safe := s.Table("safe")
	s.Nodes[0].Exec("UPDATE shoal.catalog_state SET moving = TRUE")
	t.Cleanup(func() { s.Nodes[0].Exec("UPDATE shoal.catalog_state SET moving = FALSE") })
	moving := harness.Connect(t, harness.StartProxy(t, harness.Nodes()[:1]).Address, s.Database)
	for _, node := range s.Nodes {
		node.Exec("INSERT INTO safe VALUES "+harness.EightRows, "INSERT INTO child VALUES "+harness.EightRows)
	}
	s.MySQL.Exec("INSERT INTO safe VALUES " + harness.EightRows)
	// Every node has a stale copy with each id, and with each parent.
	strew := func() {
		for i, node := range s.Nodes {
			node.Exec("INSERT IGNORE INTO risky SELECT id, (SELECT MIN(id) FROM safe WHERE NOT " +
				s.Snapshot.OwnedSQL(safe, harness.KeyOperands(safe), i) + ") FROM safe")
			node.Exec("DELETE FROM child WHERE " + s.Snapshot.OwnedSQL(safe, harness.KeyOperands(safe), i))
		}
	}
	for _, sql := range []string{
		"INSERT INTO risky VALUES (1, 1), (2, 2)", "INSERT IGNORE INTO risky VALUES (2, 3), (3, 3)",
		"REPLACE INTO risky VALUES (1, 4), (4, 1)",
		"INSERT INTO risky VALUES (5, 5), (4, 6) ON DUPLICATE KEY UPDATE n = n + 1",
		"UPDATE risky SET id = 6 WHERE id = 5", "UPDATE risky SET n = n + 1",
		"INSERT INTO risky VALUES (6, 1)", "DELETE FROM parent WHERE id < 4", "UPDATE parent SET id = id + 10",
	} {
		strew()
		(&harness.Twin{T: t, Shoal: moving, MySQL: s.MySQL}).Check(sql, "SELECT * FROM risky",
			"SELECT * FROM risky WHERE id = 4", "SELECT * FROM parent", "CHECK TABLE risky")
	}
	moving.Exec("ANALYZE TABLE safe")
	assert.EqualValues(t, 8, s.Table("safe").Rows)
}

func TestAnalyzeCountsAcrossShards(t *testing.T) {
	const rows = 30_000
	var file strings.Builder
	for id := range rows {
		note := []string{"red", "RED", "blue", `\N`}[id%4]
		fmt.Fprintf(&file, "%d\t%d\t%d\t%s\t2020-01-%02d\t%d.25\n", id, id%20_000, id%500, note, 1+id%10, id%3-1)
	}
	s := harness.NewStorageTwin(t)
	s.Check("CREATE TABLE t (id INT PRIMARY KEY, wide INT, narrow INT, note VARCHAR(9), day DATE, price DECIMAL(5,2)) PARTITION BY KEY(id)",
		"CREATE TABLE copied (id INT, n INT) BROADCAST", "INSERT INTO copied VALUES "+harness.EightRows,
		harness.LoadSQL(t, file.String(), "INTO TABLE t"),
		"CREATE TABLE odd (j JSON, g POINT, b BIT(9), f FLOAT, e ENUM('a'), y YEAR, c TIME, x BLOB)",
		"INSERT INTO odd VALUES ('[1]', POINT(1,1), 300, 1.5, 'a', 2020, '-1:00', 'x')")
	assert.EqualValues(t, -1, s.Table("t").Rows)
	s.Check("ANALYZE TABLE t, missing, copied, odd", "ANALYZE LOCAL TABLE copied UPDATE HISTOGRAM ON id, n")

	table := s.Table("t")
	assert.EqualValues(t, rows, table.Rows)
	for i, distinct := range []float64{rows, 20_000, 500, 2, 10, 3} {
		assert.InEpsilon(t, distinct, table.Columns[i].Stats.Distinct, 0.05, table.Columns[i].Name)
	}
	assert.EqualValues(t, rows/4, table.Columns[3].Stats.Nulls)
	assert.InDelta(t, 9, table.Columns[4].Stats.Max-table.Columns[4].Stats.Min, 0)
	price := table.Columns[5].Stats
	assert.Equal(t, schema.ColumnStats{Distinct: 3, Min: -1.25, Max: 1.25, Distribution: price.Distribution}, price)
	assert.Len(t, price.Common, 3)
	assert.EqualValues(t, 8, s.Table("copied").Rows)
	odd := s.Table("odd")
	for _, column := range odd.Columns {
		assert.EqualValues(t, 1, column.Stats.Distinct, column.Name)
	}
	assert.InDelta(t, 300, odd.Columns[2].Stats.Max, 0)
}

func TestSnapshotDescribesColumnsAndIndexes(t *testing.T) {
	s := harness.NewStorageTwin(t)
	s.Check(`CREATE TABLE t (id MEDIUMINT UNSIGNED AUTO_INCREMENT, z INT(4) ZEROFILL, c CHAR(3) CHARACTER SET latin1 NOT NULL,
		e ENUM('it''s', 'a\\b,') INVISIBLE, f FLOAT, at DATETIME(3) DEFAULT NOW(3), g INT AS (z + 1), body TEXT,
		KEY a_prefix (z, body(3), c), UNIQUE KEY code (c), PRIMARY KEY (id), KEY hidden (f) INVISIBLE) CHARSET utf8mb4 PARTITION BY KEY(id)`)
	table := s.Table("t")
	assert.Equal(t, []schema.Column{
		{
			Name: "id", Type: types.Type{Kind: types.Uint, Length: 8}, NotNull: true, AutoIncrement: true,
			Unsigned: true, Bits: 24,
		},
		{
			Name: "z", Type: types.Type{Kind: types.Uint, Length: 4, Traits: types.ZeroFill}, Unsigned: true, Bits: 32,
			DefaultsToNull: true,
		},
		{Name: "c", NotNull: true, Type: types.Type{
			Kind: types.String, Length: 3, Collation: types.Latin1SwedishCI, Coercibility: types.Implicit,
			Traits: types.FixedLength,
		}},
		{Name: "e", Invisible: true, DefaultsToNull: true, Type: types.Type{
			Kind: types.Enum, Length: 4, Collation: types.Utf8mb4Default, Coercibility: types.Implicit,
			Members: &[]string{"it's", `a\b,`},
		}},
		{Name: "f", Type: types.Type{Kind: types.Float, Length: 12, Scale: types.FloatingScale}, DefaultsToNull: true},
		{Name: "at", Type: types.Type{Kind: types.DateTime, Scale: 3}, DefaultExpression: "CURRENT_TIMESTAMP(3)"},
		{Name: "g", Type: types.Type{Kind: types.Int, Length: 10}, Generated: true, Virtual: true, Bits: 32},
		{
			Name: "body", Type: types.StringType(65535, types.Utf8mb4Default, types.Implicit), Large: true,
			DefaultsToNull: true,
		},
	}, table.Columns)
	assert.Equal(t, []schema.Index{
		{Name: "PRIMARY", Columns: []int{0}, Unique: true}, {Name: "a_prefix", Columns: []int{1}},
		{Name: "code", Columns: []int{2}, Unique: true},
	}, table.Indexes)
	code := []schema.KeyPart{{Column: 2}}
	assert.Equal(t, []schema.UniqueKey{
		{Name: "PRIMARY", Parts: []schema.KeyPart{{Column: 0}}}, {Name: "code", Parts: code},
	}, table.UniqueKeys)
	require.Len(t, table.GlobalIndexes, 1)
	assert.Equal(t, code, table.GlobalIndexes[0].Parts)
	assert.Equal(t, table.Columns[2].Type, table.GlobalIndexes[0].Entries.Columns[0].Type)
	assert.Equal(t, []int{0}, table.GlobalIndexes[0].Entries.ShardKey)
}

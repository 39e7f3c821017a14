package integration

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/internal/catalog"
	"github.com/shoal-sql/shoal/internal/localnodes"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/types"
)

// One story, because its two servers are slow to start: a MySQL with data becomes a cluster's home.
func TestCatalogFromFirstStartToNewerVersion(t *testing.T) {
	set, err := localnodes.Start(t.Context(), t.TempDir(), 2)
	require.NoError(t, err)
	t.Cleanup(set.Kill)
	nodes := addresses(set)
	home, other := connect(t, nodes[0], ""), connect(t, nodes[1], "")
	home.exec("CREATE DATABASE old CHARACTER SET latin1", "USE old", "CREATE TABLE z (id INT PRIMARY KEY)",
		"INSERT INTO z VALUES (1)",
		"CREATE TABLE child (id INT, FOREIGN KEY (id) REFERENCES z (id))", "CREATE VIEW a AS SELECT * FROM z")
	refused := func(nodes []string, options catalog.Options, message string) {
		t.Helper()
		_, err := openCatalog(t, nodes, options)
		require.ErrorContains(t, err, message)
	}
	secret := catalog.Options{RootPassword: "secret"}

	refused(nodes, catalog.Options{}, "SHOAL_ROOT_PASSWORD")
	assert.Empty(t, home.rows("SHOW DATABASES LIKE 'shoal'"))
	refused([]string{nodes[0], rig.nodes[1]}, secret, "already belongs to the cluster whose home node is")
	other.exec("CREATE DATABASE old", "CREATE TABLE old.mine (id INT)")
	refused(nodes, secret, `it has tables in the database "old"`)
	other.exec("DROP DATABASE old")
	alias := strings.Replace(nodes[1], "127.0.0.1", "localhost", 1)
	refused([]string{nodes[0], nodes[1], alias}, secret, "are the same MySQL server")

	first, err := openCatalog(t, nodes, secret)
	require.NoError(t, err)
	assert.Equal(t, schema.Single, first.Snapshot().Table(schema.Name{Database: "old", Table: "z"}).Placement)
	assert.Equal(t, home.rows("SHOW FULL TABLES FROM old"), other.rows("SHOW FULL TABLES FROM old"))
	assert.Equal(t, home.rows("SHOW CREATE DATABASE old"), other.rows("SHOW CREATE DATABASE old"))
	assert.Equal(t, "1", home.value("SELECT COUNT(*) FROM old.z"))
	assert.Equal(t, "0", other.value("SELECT COUNT(*) FROM old.z"))

	again, err := openCatalog(t, nodes[:1], catalog.Options{RootPassword: "ignored"})
	require.NoError(t, err)
	assert.Equal(t, first.Snapshot(), again.Snapshot())
	assert.Equal(t, nodes, again.Snapshot().Nodes)
	assert.True(t, catalog.VerifyPassword(again.Accounts().All()[0].PasswordHash, "secret"))
	assert.NotContains(t, home.value("SELECT password_hash FROM shoal.catalog_accounts"), "secret")

	moved, err := openCatalog(t, []string{nodes[0], alias}, secret)
	require.NoError(t, err)
	assert.Equal(t, []string{nodes[0], alias}, moved.Snapshot().Nodes)
	refused([]string{nodes[0], rig.reference}, secret, "shoal.add_node")
	refused([]string{nodes[1], nodes[0]}, secret, "whose home node is "+nodes[0])

	home.exec("UPDATE shoal.catalog_state SET hash_version = 2")
	refused(nodes, secret, "hash version 2")
	home.exec("UPDATE shoal.catalog_state SET hash_version = 1, format_version = 2")
	refused(nodes, secret, "format version 2")
}

func TestASecondProxyWritesByTheCatalog(t *testing.T) {
	s := newStored(t)
	second := connect(t, startProxy(t, rig.nodes[:1]).address, s.database)
	s.check("CREATE TABLE t (id INT, n INT) PARTITION BY KEY(id)")
	for _, c := range []*connection{second, s.mysql} {
		c.exec("INSERT INTO t VALUES " + eightRows)
	}
	s.checkRows("t")
}

func TestNoWriteMeetsAnUnownedRowWhileBucketsMove(t *testing.T) {
	s := newStored(t)
	s.check("CREATE TABLE safe (id INT PRIMARY KEY, n INT) PARTITION BY KEY(id)",
		"CREATE TABLE risky (id INT PRIMARY KEY, n INT) PARTITION BY KEY(n)",
		"CREATE TABLE parent (id INT PRIMARY KEY, n INT) BROADCAST", "INSERT INTO parent VALUES "+eightRows,
		"CREATE TABLE child (id INT PRIMARY KEY, n INT, FOREIGN KEY (id) REFERENCES parent (id)) PARTITION BY KEY(id)")
	safe := s.table("safe")
	s.nodes[0].exec("UPDATE shoal.catalog_state SET moving = TRUE")
	t.Cleanup(func() { s.nodes[0].exec("UPDATE shoal.catalog_state SET moving = FALSE") })
	moving := connect(t, startProxy(t, rig.nodes[:1]).address, s.database)
	for _, node := range s.nodes {
		node.exec("INSERT INTO safe VALUES "+eightRows, "INSERT INTO child VALUES "+eightRows)
	}
	s.mysql.exec("INSERT INTO safe VALUES " + eightRows)
	// Every node has a stale copy with each id, and with each parent.
	strew := func() {
		for i, node := range s.nodes {
			node.exec("INSERT IGNORE INTO risky SELECT id, (SELECT MIN(id) FROM safe WHERE NOT " +
				s.snapshot.OwnedSQL(safe, keyOperands(safe), i) + ") FROM safe")
			node.exec("DELETE FROM child WHERE " + s.snapshot.OwnedSQL(safe, keyOperands(safe), i))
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
		(&twin{t: t, shoal: moving, mysql: s.mysql}).check(sql, "SELECT * FROM risky",
			"SELECT * FROM risky WHERE id = 4", "SELECT * FROM parent", "CHECK TABLE risky")
	}
	moving.exec("ANALYZE TABLE safe")
	assert.EqualValues(t, 8, s.table("safe").Rows)
}

func TestAnalyzeCountsAcrossShards(t *testing.T) {
	const rows = 30_000
	var file strings.Builder
	for id := range rows {
		note := []string{"red", "RED", "blue", `\N`}[id%4]
		fmt.Fprintf(&file, "%d\t%d\t%d\t%s\t2020-01-%02d\t%d.25\n", id, id%20_000, id%500, note, 1+id%10, id%3-1)
	}
	s := newStored(t)
	s.check("CREATE TABLE t (id INT PRIMARY KEY, wide INT, narrow INT, note VARCHAR(9), day DATE, price DECIMAL(5,2)) PARTITION BY KEY(id)",
		"CREATE TABLE copied (id INT, n INT) BROADCAST", "INSERT INTO copied VALUES "+eightRows,
		loadSQL(t, file.String(), "INTO TABLE t"),
		"CREATE TABLE odd (j JSON, g POINT, b BIT(9), f FLOAT, e ENUM('a'), y YEAR, c TIME, x BLOB)",
		"INSERT INTO odd VALUES ('[1]', POINT(1,1), 300, 1.5, 'a', 2020, '-1:00', 'x')")
	assert.EqualValues(t, -1, s.table("t").Rows)
	s.check("ANALYZE TABLE t, missing, copied, odd", "ANALYZE LOCAL TABLE copied UPDATE HISTOGRAM ON id, n")

	table := s.table("t")
	assert.EqualValues(t, rows, table.Rows)
	for i, distinct := range []float64{rows, 20_000, 500, 2, 10, 3} {
		assert.InEpsilon(t, distinct, table.Columns[i].Stats.Distinct, 0.05, table.Columns[i].Name)
	}
	assert.EqualValues(t, rows/4, table.Columns[3].Stats.Nulls)
	assert.InDelta(t, 9, table.Columns[4].Stats.Max-table.Columns[4].Stats.Min, 0)
	price := table.Columns[5].Stats
	assert.Equal(t, schema.ColumnStats{Distinct: 3, Min: -1.25, Max: 1.25, Distribution: price.Distribution}, price)
	assert.Len(t, price.Common, 3)
	assert.EqualValues(t, 8, s.table("copied").Rows)
	odd := s.table("odd")
	for _, column := range odd.Columns {
		assert.EqualValues(t, 1, column.Stats.Distinct, column.Name)
	}
	assert.InDelta(t, 300, odd.Columns[2].Stats.Max, 0)
}

func TestSnapshotDescribesColumnsAndIndexes(t *testing.T) {
	s := newStored(t)
	s.check(`CREATE TABLE t (id MEDIUMINT UNSIGNED AUTO_INCREMENT, z INT(4) ZEROFILL, c CHAR(3) CHARACTER SET latin1 NOT NULL,
		e ENUM('it''s', 'a\\b,') INVISIBLE, f FLOAT, at DATETIME(3) DEFAULT NOW(3), g INT AS (z + 1), body TEXT,
		KEY a_prefix (z, body(3), c), UNIQUE KEY code (c), PRIMARY KEY (id), KEY hidden (f) INVISIBLE) CHARSET utf8mb4 PARTITION BY KEY(id)`)
	table := s.table("t")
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
		{Name: "g", Type: types.Type{Kind: types.Int, Length: 10}, Generated: true, Bits: 32},
		{
			Name: "body", Type: types.StringType(65535, types.Utf8mb4Default, types.Implicit), Large: true,
			DefaultsToNull: true,
		},
	}, table.Columns)
	assert.Equal(t, []schema.Index{
		{Name: "PRIMARY", Columns: []int{0}, Unique: true}, {Name: "a_prefix", Columns: []int{1}}, {
			Name: "code", Columns: []int{2}, Unique: true,
		},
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

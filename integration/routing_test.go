package integration

import (
	"fmt"
	"slices"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAPointQueryIsRelayedAsWritten(t *testing.T) {
	w := newWatched(t)
	w.createBuyers()
	for id := 1; id <= 8; id++ {
		sql := fmt.Sprintf("select  name, town+1 /* as written */ FROM buyer\twhere id=%d", id)
		owner := w.owners("buyer", fmt.Sprint("id = ", id))[0]
		var got answer
		sent := w.requests("buyer", func() { got = w.shoal.exec(sql) })
		require.Len(t, sent, 1, "nothing is described, and no other node is asked")
		assert.Equal(t, request{owner, sent[0].thread, "Query", sql}, sent[0])
		assert.Equal(t, w.nodes[owner].exec(sql), got, "the reply is the node's own")
	}
}

func TestOneShapeIsRoutedAnewForEachRun(t *testing.T) {
	w := newWatched(t)
	w.createBuyers()
	spreads := map[int]bool{}
	for id := 2; id <= 14; id++ {
		condition := fmt.Sprintf("id IN (1, %d)", id)
		owners := w.owners("buyer", condition)
		spreads[len(owners)] = true
		assert.Equal(t, owners, nodesOf(w.queries("buyer", "SELECT COUNT(*), MAX(name) FROM buyer WHERE "+condition)),
			condition)
	}
	assert.Len(t, spreads, 2, "some pairs share a node, and some do not")
}

func TestAPlanIsKeptUntilTheSchemaChanges(t *testing.T) {
	w := newWatched(t)
	w.createBuyers()
	// Planning is what makes the home node describe a statement.
	plans := func(sql string) bool {
		return slices.ContainsFunc(w.requests("buyer", func() { w.check(sql) }), func(r request) bool {
			return r.command == "Prepare"
		})
	}
	assert.True(t, plans("SELECT * FROM buyer WHERE town = 1 ORDER BY id"))
	assert.False(t, plans("SELECT * FROM buyer WHERE town = 2 ORDER BY id"))
	for _, change := range [][]string{
		{"ALTER TABLE buyer ADD COLUMN age INT DEFAULT 7"},
		{"ALTER TABLE buyer MODIFY town DECIMAL(4,1)"},
		{"RENAME TABLE buyer TO former", "RENAME TABLE sale TO buyer"},
		{"DROP TABLE buyer"},
		{"CREATE TABLE buyer (town INT, id INT) PARTITION BY KEY(town)", "INSERT INTO buyer VALUES " + eightRows},
		{"DROP TABLE buyer", "CREATE TABLE buyer (town INT, id INT)", "INSERT INTO buyer VALUES " + eightRows},
	} {
		w.check(change...)
		for n := range 5 {
			w.check(fmt.Sprintf("SELECT * FROM buyer WHERE town = %d ORDER BY id", n),
				fmt.Sprint("SELECT * FROM buyer WHERE id = ", n))
		}
	}
}

func TestAPlanIsNotSharedAcrossSettings(t *testing.T) {
	w, other := newTwin(t), newTwin(t)
	w.createBuyers()
	other.check("CREATE TABLE buyer (town INT, id INT, name CHAR(3)) PARTITION BY KEY(town)",
		insertRows("buyer", 9, func(i int) string { return fmt.Sprintf("%d, %d, 'é'", i, i%3) }))
	queries := []string{
		"SELECT * FROM buyer WHERE id = 2",
		`SELECT MAX("town"), MAX(id) || MIN(id), NOT MAX(id) BETWEEN 50 AND 60, CAST(MIN(id) AS UNSIGNED) - 5 FROM buyer`,
		`SELECT MAX("town"), MAX(id) || MIN(id), NOT MAX(id) BETWEEN 50 AND 60 FROM buyer`,
		`SELECT MAX(id) / 7, CONCAT(MAX(id), 'a\n'), CHAR_LENGTH(CONCAT(MAX(id), 'é')), CONCAT(MAX(id), 'a') = CONCAT(MAX(id), 'A') FROM buyer`,
		"SELECT name, COUNT(*) FROM buyer GROUP BY id HAVING COUNT(*) > 50",
		"SELECT MAX(name), HEX(AES_ENCRYPT(MAX(id), 'key')) FROM buyer",
	}
	for _, setting := range []string{
		"sql_mode = DEFAULT", "sql_mode = 'ANSI_QUOTES'", "sql_mode = 'PIPES_AS_CONCAT,HIGH_NOT_PRECEDENCE'",
		"sql_mode = 'NO_BACKSLASH_ESCAPES,NO_UNSIGNED_SUBTRACTION'", "sql_mode = DEFAULT", "NAMES latin1",
		"NAMES utf8mb4 COLLATE utf8mb4_bin",
		"character_set_results = latin1", "div_precision_increment = 9", "block_encryption_mode = 'aes-256-ecb'",
	} {
		for _, side := range []*twin{w, other} {
			side.check("SET " + setting)
			side.check(queries...)
		}
	}
}

func TestAStatementHasOneConnectionToEachNode(t *testing.T) {
	w := newWatched(t)
	w.createBuyers()
	for _, sql := range []string{
		"SELECT b.name, s.total FROM buyer b JOIN sale s ON s.buyer_id = b.id JOIN buyer t ON t.id = b.town",
		"SELECT id, IF(town > 1, (SELECT s.id FROM sale s WHERE s.total > b.id ORDER BY s.id LIMIT 1), 0) FROM buyer b ORDER BY id",
		"SELECT id FROM buyer UNION ALL SELECT total FROM sale UNION ALL SELECT COUNT(*) FROM sale",
	} {
		sent := w.queries("buyer|sale", sql)
		require.Greater(t, len(sent), shardCount, sql)
		threads := map[int]string{}
		for _, r := range sent {
			if threads[r.node] == "" {
				threads[r.node] = r.thread
			}
			assert.Equal(t, threads[r.node], r.thread, "%s on node %d", sql, r.node)
		}
	}
}

func TestUnownedRowsAreSkippedWhileBucketsMove(t *testing.T) {
	s := newStored(t)
	s.createBuyers()
	s.check("CREATE TABLE card (buyer_id INT, n INT) PARTITION BY KEY(buyer_id)", "INSERT INTO card VALUES "+eightRows)
	const strayTown = "999"
	for _, node := range s.nodes {
		node.exec("INSERT IGNORE"+insertRows("buyer", 40, func(i int) string {
			return fmt.Sprint(i, ", 'stray', ", strayTown)
		})[len("INSERT"):],
			"INSERT IGNORE"+
				insertRows("sale", 120, func(i int) string { return fmt.Sprint(i, ", 1, 1000") })[len("INSERT"):])
	}
	strays := s.gather("SELECT * FROM buyer WHERE town = " + strayTown)
	require.Len(t, strays, 40*(shardCount-1))
	s.nodes[0].exec("UPDATE shoal.catalog_state SET moving = TRUE")
	t.Cleanup(func() { s.nodes[0].exec("UPDATE shoal.catalog_state SET moving = FALSE") })
	moving := &twin{
		t: t, database: s.database, shoal: connect(t, startProxy(t, rig.nodes[:1]).address, s.database), mysql: s.mysql,
	}

	moving.check("SELECT * FROM buyer", "SELECT * FROM buyer WHERE id = 7",
		"SELECT * FROM buyer WHERE id IN (1, 2, 3) OR id = 9",
		"SELECT * FROM buyer WHERE id IN (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12)",
		"SELECT * FROM buyer WHERE id = '7x'",
		"SELECT COUNT(*) FROM buyer", "SELECT town, COUNT(*) FROM buyer GROUP BY town",
		"SELECT * FROM sale ORDER BY total DESC, id LIMIT 3",
		"SELECT * FROM buyer b JOIN sale s ON s.buyer_id = b.id",
		"SELECT * FROM sale s JOIN buyer b ON s.buyer_id = b.id WHERE s.id = 5",
		"SELECT * FROM card c LEFT JOIN buyer b ON b.id = c.buyer_id",
		"SELECT * FROM buyer b LEFT JOIN card c ON b.id = c.buyer_id",
		"SELECT * FROM buyer b JOIN sale s ON s.id = b.id",
		"SELECT id FROM buyer WHERE id NOT IN (SELECT id FROM sale WHERE total > 20)",
		"SELECT id, (SELECT SUM(total) FROM sale WHERE buyer_id = b.id) FROM buyer b",
		"SELECT id, (SELECT name FROM buyer WHERE id = s.total) FROM sale s",
		"UPDATE buyer SET name = CONCAT(name, '!')",
		"UPDATE buyer SET name = 'x' WHERE town = 1 OR town > 3 ORDER BY id",
		"UPDATE buyer b SET b.name = 'y' WHERE b.id IN (1, 2, 3, 4) -- to the end of the line",
		"UPDATE buyer SET name = 'z' WHERE id = 5",
		"DELETE FROM buyer WHERE town > 2", "SELECT * FROM buyer", "DELETE FROM buyer", "SELECT COUNT(*) FROM buyer")
	assert.ElementsMatch(t, strays, s.gather("SELECT * FROM buyer"))
}

func TestALostNodeFailsAResultThatHasBegun(t *testing.T) {
	s := newWideTable(t)
	s.shoal.send(mysql.COM_QUERY, "SELECT id, pad FROM wide")
	const lost = 2
	var scans [][]string
	waitUntil(t, "the node sends", func() bool {
		scans = s.nodes[lost].rows(
			"SELECT id FROM information_schema.processlist WHERE info LIKE '%`wide`%' AND id <> CONNECTION_ID()")
		return len(scans) > 0
	})
	s.nodes[lost].exec("KILL " + scans[0][0])
	got := s.shoal.receive()
	require.NotNil(t, got.err, "%d rows passed for the whole", len(got.rows))
	assert.Contains(t, got.err.Message, rig.nodes[lost])
	assert.Equal(t, fmt.Sprint(wideRows), s.shoal.value("SELECT COUNT(*) FROM wide"))
}

func TestAWriteOfOneRowIsOneRequest(t *testing.T) {
	w := newWatched(t)
	w.check("CREATE TABLE lone (id INT AUTO_INCREMENT PRIMARY KEY, n INT, at TIMESTAMP DEFAULT NOW(), KEY (n)) PARTITION BY KEY(id)",
		"INSERT INTO lone (n) VALUES (0)")
	for _, sql := range []string{
		"INSERT INTO lone (n) VALUES (1)", "INSERT INTO lone (id, n) VALUES (7, 1)",
		"INSERT INTO lone (id, n) VALUES (7, 1) ON DUPLICATE KEY UPDATE n = 2",
		"REPLACE INTO lone (id) VALUES (7)", "UPDATE lone SET n = n + 1 WHERE id = 7", "DELETE FROM lone WHERE id = 7",
	} {
		sent := w.requests("lone|shoal_bench|LAST_INSERT_ID|SAVEPOINT", func() { w.shoal.exec(sql) })
		assert.Len(t, sent, 1, sql)
	}
	assert.Equal(t, "  on: "+rig.nodes[w.owners("lone", "id = 1")[0]],
		w.shoal.rows("EXPLAIN INSERT INTO lone (id) VALUES (1)")[1][0])
}

func TestATransactionLeavesItsConnectionsReadyForTheNext(t *testing.T) {
	w := newWatched(t)
	w.createBuyers()
	transactions := func() {
		w.shoal.exec("BEGIN", "SELECT COUNT(*) FROM buyer", "COMMIT", "BEGIN",
			"UPDATE buyer SET town = town + 1", "COMMIT",
			"BEGIN", "UPDATE buyer SET town = 0", "ROLLBACK", "SELECT COUNT(*) FROM buyer")
	}
	transactions()
	// A connection that was reset would be given its database again.
	assert.Empty(t, w.requests(w.shoal.value("SELECT DATABASE()")+"$", transactions))
}

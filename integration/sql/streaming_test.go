package sql

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/assert"

	"github.com/shoal-sql/shoal/integration/harness"
	"github.com/shoal-sql/shoal/internal/wire"
)

const wideRows, wideBytes = 100_000, 4000

// newWideTable makes a table that is quick to fill but, with its virtual column, far too large for
// the buffers between a node and a client.
func newWideTable(t *testing.T) *harness.StorageTwin {
	s := harness.NewStorageTwin(t)
	s.Shoal.Exec("CREATE TABLE wide (id INT PRIMARY KEY) PARTITION BY KEY(id)",
		harness.InsertRows("wide", wideRows, strconv.Itoa),
		fmt.Sprintf("ALTER TABLE wide ADD pad VARCHAR(%d) AS (REPEAT('x', %[1]d))", wideBytes))
	return s
}

// pulled returns the bytes that the nodes send from the start of an action until they fall silent.
func pulled(t *testing.T, s *harness.StorageTwin, action func()) int {
	const pollBytes, quietPolls = 10_000, 20
	start := s.Counter("Bytes_sent")
	action()
	last, quiet := start, 0
	harness.WaitUntil(t, "the nodes stop sending", func() bool {
		now := s.Counter("Bytes_sent")
		quiet++
		if now-last > pollBytes {
			quiet = 0
		}
		last = now
		return quiet == quietPolls
	})
	return last - start
}

func TestNodesSendOnlyWhatIsTaken(t *testing.T) {
	const whole = wideRows * wideBytes
	s := newWideTable(t)
	for sql, most := range map[string]int{
		"SELECT id, pad FROM wide LIMIT 5":             whole / 100,
		"SELECT id, pad FROM wide ORDER BY id LIMIT 5": whole / 100,
		// The nodes cannot apply these limits, since the condition is Shoal's to evaluate.
		"SELECT id, pad FROM wide WHERE BENCHMARK(1, id) = 0 LIMIT 5":             whole / 2,
		"SELECT id, pad FROM wide WHERE BENCHMARK(1, id) = 0 ORDER BY id LIMIT 5": whole / 2,
	} {
		assert.Less(t, pulled(t, s, func() { assert.Len(t, s.Shoal.Rows(sql), 5) }), most, sql)
	}
	for _, sql := range []string{"SELECT id, pad FROM wide", "SELECT id, pad FROM wide ORDER BY id"} {
		idle := s.Client()
		assert.Less(t, pulled(t, s, func() {
			idle.Send(mysql.COM_QUERY, sql)
			harness.WaitUntil(t, "the reply starts", func() bool { return wire.Readable(idle.Socket) })
		}), whole/2, "%s for a client that does not read", sql)
		assert.NoError(t, idle.Socket.Close())
	}
}

func TestManyBatchesAgreeWithMySQL(t *testing.T) {
	w := harness.NewTwin(t)
	orNull := func(i, every, value int) string {
		if i%every == 0 {
			return "NULL"
		}
		return strconv.Itoa(value)
	}
	w.Check("CREATE TABLE a (id INT PRIMARY KEY, k INT, word VARCHAR(12), price DECIMAL(9,2)) PARTITION BY KEY(id)",
		"CREATE TABLE b (id INT PRIMARY KEY, k INT, word VARCHAR(12), KEY (k), KEY (word)) PARTITION BY KEY(id)",
		harness.InsertRows("a", 20_000, func(i int) string {
			return fmt.Sprintf("%d, %s, '%c%d', %d.%02d", i, orNull(i, 97, i*31%9001), "wW"[i%2], i*7%5003,
				i*17%1000, i%100)
		}),
		harness.InsertRows("b", 9000, func(i int) string {
			return fmt.Sprintf("%d, %s, 'w%d'", i, orNull(i, 89, i*13%6007), i%7001)
		}))
	for range 2 {
		w.Check("SELECT a.id, b.id, a.word FROM a JOIN b ON a.k = b.k",
			"SELECT a.id, b.id FROM a LEFT JOIN b ON a.word = b.word AND a.id > b.id",
			"SELECT a.id, b.word FROM a JOIN b ON b.id = a.k WHERE a.price < 300",
			"SELECT id FROM a WHERE k IN (SELECT k FROM b)",
			"SELECT id FROM a WHERE k NOT IN (SELECT k FROM b WHERE k IS NOT NULL)",
			"SELECT id FROM a WHERE k NOT IN (SELECT k FROM b)",
			"SELECT id, word FROM a ORDER BY word DESC, id",
			"SELECT a.id, b.id FROM a JOIN b ON a.k = b.k ORDER BY a.price, b.id DESC, a.id",
			"SELECT a.id, b.id FROM a JOIN b ON a.k = b.k ORDER BY b.word, a.id, b.id LIMIT 3000, 2500",
			"SELECT k, COUNT(*), SUM(price), AVG(price), COUNT(DISTINCT word) FROM a GROUP BY k",
			"SELECT LOWER(b.word), COUNT(DISTINCT a.k), SUM(a.price), MAX(a.id) FROM a JOIN b ON a.k = b.k GROUP BY 1",
			"SELECT k FROM a UNION SELECT k + 5000 FROM b",
			"ANALYZE TABLE a, b")
	}
}

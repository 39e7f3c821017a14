package sql

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/harness"
)

func bigTwin(t *testing.T, proxy string) *harness.Twin {
	w := harness.NewTwinAt(t, proxy)
	var rows []string
	for id := range 6000 {
		rows = append(rows, fmt.Sprintf("(%d, NULLIF(%d, 7), MD5(%d), %d.%02d * POW(10, %d), %de-3)", id, id*7919%1500,
			id%4000, id%97, id%100, id%25, id))
	}
	w.Check("CREATE TABLE t (id INT PRIMARY KEY, g INT, tag VARCHAR(40), d DECIMAL(50,2), f DOUBLE) PARTITION BY KEY(id)",
		"INSERT INTO t VALUES "+strings.Join(rows, ","), "SET group_concat_max_len = 1000000")
	return w
}

var spillingQueries = []string{
	"SELECT id, d, f, RANK() OVER (ORDER BY g) AS r FROM t ORDER BY tag DESC, r, id",
	"SELECT * FROM (SELECT tag, COUNT(*) n, SUM(d) s FROM t GROUP BY tag) x ORDER BY n, tag LIMIT 2500, 700",
	"SELECT g, COUNT(DISTINCT tag), MIN(tag), AVG(d), GROUP_CONCAT(DISTINCT tag ORDER BY tag DESC) FROM t GROUP BY g",
	"SELECT COUNT(DISTINCT tag), SUM(DISTINCT d), MD5(GROUP_CONCAT(id ORDER BY tag, id)) FROM t",
	"SELECT DISTINCT tag, g FROM t",
	"SELECT a.id, b.id, b.d FROM t a JOIN t b ON a.tag = b.tag AND a.id <> b.id",
	"SELECT a.id, b.id FROM t a LEFT JOIN t b ON a.g = b.g + 700 AND b.f > 3",
	"SELECT id FROM t WHERE g NOT IN (SELECT g + 600 FROM t WHERE g > 0)",
	"SELECT id FROM t WHERE g NOT IN (SELECT g + 600 FROM t)",
	"SELECT id FROM t a WHERE EXISTS (SELECT 1 FROM t b WHERE b.g <=> a.g + 900 AND b.id > a.id)",
	"SELECT id, LAG(tag, 2) OVER w, SUM(d) OVER (w RANGE 2000 PRECEDING), NTILE(3) OVER w FROM t WINDOW w AS (PARTITION BY g % 100 ORDER BY id)",
	"SELECT tag FROM t EXCEPT SELECT tag FROM t WHERE g < 500",
}

func TestQueriesThatSpillAnswerTheSame(t *testing.T) {
	w := bigTwin(t, harness.SharedProxy().Address)
	for _, memory := range []string{"1024", "200 * 1024"} {
		w.Shoal.Exec("SET shoal_query_memory = " + memory)
		w.Check(spillingQueries...)
	}
	require.Equal(t, "204800", w.Shoal.Value("SELECT @@shoal_query_memory"))
	w.Shoal.Fails(mysql.ER_WRONG_VALUE_FOR_VAR, "SET shoal_query_memory = -1")
}

func TestADiskThatFailsCostsOnlyTheQuery(t *testing.T) {
	folder := t.TempDir()
	proxy, err := harness.LaunchProxy(t, []string{"TMPDIR=" + folder}, harness.ServeArguments(harness.Nodes())...)
	require.NoError(t, err)
	w := bigTwin(t, proxy.Address)
	w.Shoal.Exec("SET shoal_query_memory = 4096")
	w.Check(spillingQueries[0])
	require.NoError(t, os.Remove(folder), "no file may be left")
	for _, sql := range spillingQueries[:7] {
		w.Shoal.Fails(mysql.ER_ERROR_ON_WRITE, sql)
	}
	w.Shoal.Exec("SET shoal_query_memory = DEFAULT")
	w.Check(spillingQueries[0])
}

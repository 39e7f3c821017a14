package sql

import (
	"fmt"
	"strings"
	"testing"

	"github.com/shoal-sql/shoal/integration/harness"
)

// Lists of different lengths share a plan, whichever of them it was made for.
func TestInListsOfManyLengths(t *testing.T) {
	w := harness.NewTwin(t)
	w.Check("CREATE TABLE t (id INT PRIMARY KEY, name VARCHAR(9) UNIQUE, n INT) PARTITION BY KEY(id)",
		harness.InsertRows("t", 40, func(i int) string { return fmt.Sprintf("%d, 'n%d', %d", i, i, i%5) }))
	for _, length := range []int{11, 16, 9, 8, 32, 17, 12} {
		list := func(format string) string {
			items := make([]string, length)
			for i := range items {
				items[i] = fmt.Sprintf(format, 2*i+length%3)
			}
			return "(" + strings.Join(items, ", ") + ")"
		}
		numbers := list("%d")
		w.Check("SELECT id FROM t WHERE id IN "+numbers+" AND n <> 3 ORDER BY id LIMIT 2, 20",
			"SELECT id FROM t WHERE name IN "+list("'n%d'")+" AND id NOT IN "+numbers+" OR n = 1",
			"SELECT * FROM t WHERE name IN "+list("'n%d'"),
			"SELECT id IN "+numbers+", SUM(n) IN "+numbers+" FROM t GROUP BY id",
			"SELECT n FROM t GROUP BY n HAVING SUM(id) - 160 IN "+numbers,
			"SELECT (SELECT COUNT(*) FROM t WHERE id IN "+numbers+")",
			"SELECT COUNT(*) FROM t WHERE 20 IN "+numbers,
			"SELECT id FROM t WHERE id IN "+list("'%dx'"),
			"UPDATE t SET n = n + 1 WHERE id IN "+numbers)
	}
}

package sql

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/harness"
)

func TestAParameterThatIsTheShardKeyGoesToOneNode(t *testing.T) {
	w := harness.NewLoggedTwin(t)
	w.CreateBuyers()
	for id := 1; id <= 4; id++ {
		owner := w.Owners("buyer", "id = "+w.MySQL.Value(fmt.Sprint("SELECT buyer_id FROM sale WHERE id = ", id)))
		for _, subquery := range []string{
			"(SELECT name FROM buyer WHERE id = s.buyer_id)",
			"IF(total > 0, (SELECT MAX(name) FROM buyer WHERE id = s.buyer_id AND town < s.total), '')",
			"(SELECT name FROM buyer WHERE id = s.buyer_id + 0 ORDER BY town LIMIT 1)",
		} {
			sql := fmt.Sprintf("SELECT %s FROM sale s WHERE id = %d", subquery, id)
			assert.Equal(t, owner, harness.NodesOf(w.Queries("buyer", sql)), sql)
		}
	}
}

func TestEqualOuterValuesShareARun(t *testing.T) {
	w := harness.NewLoggedTwin(t)
	w.CreateBuyers()
	const towns = 5
	sent := w.Queries("sale",
		"SELECT id, IF(id > 0, (SELECT id FROM sale WHERE total > b.town ORDER BY total, id LIMIT 1), 0) FROM buyer b")
	assert.LessOrEqual(t, len(sent), towns*harness.NodeCount)
}

func TestManyOuterRowsTakeFewStatements(t *testing.T) {
	const outerRows, most = 10_000, 1000
	s := harness.NewStorageTwin(t)
	s.Check("CREATE TABLE o (id INT PRIMARY KEY, v INT) PARTITION BY KEY(id)",
		"CREATE TABLE i (id INT PRIMARY KEY, k INT, n INT) PARTITION BY KEY(id)",
		harness.InsertRows("o", outerRows, func(i int) string { return fmt.Sprint(i, ",", i*7%10_007) }),
		harness.InsertRows("i", 200, func(i int) string { return fmt.Sprint(i, ",", i/2*97, ",", i%11) }))
	var queries []string
	for _, subquery := range []string{
		"(SELECT COUNT(*) FROM i WHERE i.k = o.v)",
		"(SELECT n FROM i WHERE i.id = o.v)",
		"(SELECT n FROM i WHERE i.k = o.v AND i.id % 2 = 0)",
		"(SELECT SUM(n) FROM i WHERE i.k < o.v)",
		"EXISTS (SELECT 1 FROM i WHERE i.k > o.v AND i.n = 3)",
		"o.id % 11 IN (SELECT n FROM i WHERE i.k = o.v)",
		"(SELECT id FROM i WHERE i.k = o.v ORDER BY n, id LIMIT 1)",
		"(SELECT id FROM i WHERE i.k > o.v ORDER BY k, id LIMIT 1)",
		"IF(id % 3 > 0, (SELECT MAX(n) FROM i WHERE i.k = o.v), -1)",
		"(SELECT COUNT(*) FROM i WHERE i.k = o.v AND i.n < (SELECT MAX(j.n) FROM i j WHERE j.k = i.k AND j.id < o.id))",
		"(SELECT (SELECT MIN(j.id) FROM i j WHERE j.n = i.n AND j.k > o.id) FROM i WHERE i.k = o.v ORDER BY id LIMIT 1)",
	} {
		queries = append(queries, "SELECT id, "+subquery+" FROM o")
	}
	queries = append(queries, "SELECT id FROM o WHERE NOT EXISTS (SELECT 1 FROM i WHERE i.k BETWEEN o.v AND o.v + 50)",
		"SELECT o.id, l.id FROM o, LATERAL (SELECT id FROM i WHERE i.k = o.v ORDER BY id DESC LIMIT 1) l")
	s.MySQL.Exec("ALTER TABLE i ADD KEY (k), ADD KEY (n)") // only to spare the reference time
	want := map[string]harness.Answer{}
	for _, sql := range queries {
		want[sql] = s.MySQL.Exec(sql)
	}
	for _, change := range []string{"DO 0", "ANALYZE TABLE o, i", "ALTER TABLE i ADD KEY (k)"} {
		s.Shoal.Exec(change)
		for _, sql := range queries {
			before := s.Counter("Com_select")
			require.Empty(t, harness.Difference(sql, s.Shoal.Ask(sql), want[sql]), "%s after %s", sql, change)
			assert.Less(t, s.Counter("Com_select")-before, most, "%s after %s", sql, change)
		}
	}
}

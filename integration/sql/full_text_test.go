package sql

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/harness"
)

// searchMaker makes random text, and random searches for it.
type searchMaker struct {
	*rand.Rand
	words []string
}

func (m searchMaker) word() string { return m.words[min(m.IntN(len(m.words)), m.IntN(len(m.words)))] }

func (m searchMaker) text(most int) string {
	var text strings.Builder
	for range 1 + m.IntN(most) {
		text.WriteString(m.word() + []string{" ", " ", " ", ", ", ". "}[m.IntN(5)])
	}
	return strings.TrimRight(text.String(), " ,.")
}

func (m searchMaker) boolean(depth int) string {
	clauses := make([]string, 1+m.IntN(3))
	for i := range clauses {
		clause := m.word()
		switch kind := m.IntN(10); {
		case kind == 0 && depth == 0:
			clause = "(" + m.boolean(1) + ")"
		case kind == 1:
			clause = `"` + clause + " " + m.word() + `"`
		case kind == 2:
			clause += "*"
		}
		clauses[i] = []string{"", "", "", "", "+", "+", "-", ">", "<", "~"}[m.IntN(10)] + clause
	}
	return strings.Join(clauses, " ")
}

func ranksByID(t *testing.T, rows [][]string) map[string]float64 {
	ranks := map[string]float64{}
	for _, row := range rows {
		rank, err := strconv.ParseFloat(row[1], 64)
		require.NoError(t, err)
		ranks[row[0]] = rank
	}
	return ranks
}

func TestRelevanceIsThatOfOneMySQL(t *testing.T) {
	latin := strings.Fields("plum Plum tart the café cafe pear of jam_2 2024 Straße ox bread soup")
	for name, c := range map[string]struct {
		collation, parser string
		words             []string
	}{
		"default": {"utf8mb4_0900_ai_ci", "", append(latin, "суп", "Суп", "汤圆汤")},
		"binary":  {"utf8mb4_bin", "", latin},
		"latin1":  {"latin1_swedish_ci", "", latin},
		"ngram":   {"utf8mb4_0900_ai_ci", "WITH PARSER ngram", strings.Fields("数据库 管理 数据 系统管理 开发 库存 汤圆")},
	} {
		t.Run(name, func(t *testing.T) {
			w, m := harness.NewTwin(t), searchMaker{rand.New(rand.NewPCG(1, 2)), c.words}
			rows := make([]string, 40)
			for i := range rows {
				rows[i] = fmt.Sprintf("(%d, '%s', NULLIF('%s', 'plum'))", i, m.text(2), m.text(6))
			}
			w.Check("CREATE TABLE t (id INT PRIMARY KEY, a VARCHAR(99), b TEXT, FULLTEXT (a, b) "+c.parser+") COLLATE "+
				c.collation+" STATS_AUTO_RECALC = 0 PARTITION BY KEY (id)",
				"INSERT INTO t VALUES "+strings.Join(rows, ", "))
			for i := range 45 {
				against := "'" + m.text(3) + "'"
				if i%3 > 0 {
					against = "'" + m.boolean(0) + "' IN BOOLEAN MODE"
				}
				sql := fmt.Sprintf("SELECT id, MATCH (a, b) AGAINST (%s) FROM t WHERE MATCH (a, b) AGAINST (%[1]s)",
					against)
				want, got := w.MySQL.Rows(sql), w.Shoal.Rows(sql)
				if i%3 == 0 {
					require.Equal(t, want, got, sql)
				} else { // the order in which InnoDB adds the words' shares depends on the other rows
					require.InDeltaMapValues(t, ranksByID(t, want), ranksByID(t, got), 1e-6, sql)
				}
			}
		})
	}
}

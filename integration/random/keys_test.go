package random

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/harness"
	"github.com/shoal-sql/shoal/internal/schema"
)

var (
	keySeed   = flag.Uint64("key-seed", 1, "the first seed of TestRandomForeignKeys")
	keyRounds = flag.Uint64("key-rounds", 10, "how many schemas TestRandomForeignKeys tries")
)

// TestRandomForeignKeys runs random writes on a few tables with random placements, which foreign keys and triggers tie
// together. It keeps to statements whose outcome on one MySQL does not depend on the plan.
func TestRandomForeignKeys(t *testing.T) {
	const statements = 70
	for seed := *keySeed; seed < *keySeed+*keyRounds; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s, g := harness.NewStorageTwin(t), newKeyGenerator(seed)
			history := g.setUp()
			s.ExecOnBoth(history...)
			for n := 0; n < statements && !t.Failed(); n++ {
				sql := g.statement()
				history = append(history, sql)
				compareWrite(s, sql)
				for _, table := range g.tables {
					s.Check("SELECT * FROM " + table.name)
				}
				s.Check("SELECT * FROM fired")
			}
			s.Check("COMMIT")
			s.Table("")
			for _, table := range g.tables {
				s.CheckTable(s.Snapshot.Table(schema.Name{Database: s.Database, Table: table.name}))
			}
			require.False(t, t.Failed(), "after\n%s;", strings.Join(history, ";\n"))
		})
	}
}

// compareWrite also compares the info text, and the messages about foreign keys where one row decides them.
func compareWrite(s *harness.StorageTwin, sql string) {
	got, want := s.Shoal.Ask(sql), s.MySQL.Ask(sql)
	assert.Empty(s.T, harness.Difference(sql, got, want))
	assert.Equal(s.T, want.OK.Warnings, got.OK.Warnings)
	assert.Equal(s.T, want.OK.Info, got.OK.Info)
	if strings.HasPrefix(sql, "INSERT") && !strings.Contains(sql, "UPDATE") {
		assert.Equal(s.T, want.Err, got.Err)
	}
}

// keyTable has the columns id, a, b, s and n. No key has n.
type keyTable struct {
	name, placement string
	// generatesIDs is AUTO_INCREMENT, and unique lists the columns of each unique key.
	generatesIDs bool
	unique       []string
}

// keyGenerator makes a schema and statements for it.
type keyGenerator struct {
	writeGenerator
	tables []keyTable
}

func newKeyGenerator(seed uint64) *keyGenerator {
	g := &keyGenerator{writeGenerator: writeGenerator{rand.New(rand.NewPCG(seed, 6))}}
	for i := range 1 + g.IntN(4) {
		table := keyTable{name: fmt.Sprint("t", i), placement: g.of("PARTITION BY KEY(id)", "PARTITION BY KEY(id)",
			"PARTITION BY KEY(id)", "PARTITION BY KEY(a)", "PARTITION BY KEY(s)", "PARTITION BY KEY(a, b)",
			"BROADCAST", "")}
		// The ids of a single table may have other gaps than on one MySQL.
		table.generatesIDs = table.placement != "" && g.IntN(4) == 0
		table.unique = strings.Split(g.of("id", "id", "id;a", "id;s", "id;a, b", "id;s;a, b"), ";")
		g.tables = append(g.tables, table)
	}
	return g
}

// setUp returns the statements that create and fill the tables. As in a dump, a child may come before its parent.
func (g *keyGenerator) setUp() []string {
	statements := []string{"SET foreign_key_checks = 0"}
	for _, table := range g.tables {
		statements = append(statements, g.definition(table))
	}
	for _, table := range g.tables {
		var rows []string
		for id := 8; id > 0; id-- {
			rows = append(rows, fmt.Sprintf("(%d, %s, %s, %s, 0)", id, g.value("a"), g.value("b"), g.value("s")))
		}
		statements = append(statements, "INSERT IGNORE INTO "+table.name+" VALUES "+strings.Join(rows, ", "))
	}
	statements = append(statements, g.triggers()...)
	// InnoDB may count the id of a skipped row after all when it opens the table once more, so that is done now.
	for _, table := range g.tables {
		statements = append(statements,
			"DO "+strings.Repeat("(SELECT MAX(n) FROM "+table.name+"), ", 8)+"0")
	}
	return append(statements, "SET foreign_key_checks = 1",
		g.of("DO 0", "DO 0", "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED"))
}

func (g *keyGenerator) definition(table keyTable) string {
	items := []string{"id INT PRIMARY KEY", "a INT", "b INT", g.of("s VARCHAR(2)", "s VARCHAR(4)"), "n INT"}
	if table.generatesIDs {
		items[0] += " AUTO_INCREMENT"
	}
	for _, columns := range table.unique[1:] {
		items = append(items, "UNIQUE ("+columns+")")
	}
	for range g.IntN(3) + g.IntN(2) {
		items = append(items, g.foreignKey(table))
	}
	return "CREATE TABLE " + table.name + " (" + strings.Join(items, ", ") + ") " + table.placement
}

func (g *keyGenerator) foreignKey(child keyTable) string {
	parent := g.tables[g.IntN(len(g.tables))]
	referred := g.of(parent.unique...)
	columns, actions := referred, []string{
		"RESTRICT", "NO ACTION", "CASCADE", "CASCADE", "CASCADE", "SET NULL", "SET NULL",
	}
	switch referred {
	case "id", "a":
		columns = g.of("a", "a", "a", "b", "b", "id")
	case "a, b":
		columns = g.of("a, b", "b, a")
	}
	if parent.name == child.name && columns == referred {
		return g.foreignKey(child) // MySQL wants another index for each side
	}
	if columns == "id" {
		actions = slices.DeleteFunc(actions, func(action string) bool { return action == "SET NULL" })
	}
	return fmt.Sprintf("FOREIGN KEY (%s) REFERENCES %s (%s) ON DELETE %s ON UPDATE %s", columns, parent.name, referred,
		g.of(actions...), g.of(actions...))
}

func (g *keyGenerator) value(column string) string {
	switch n := 1 + g.IntN(9); {
	case column == "id":
		return fmt.Sprint(1 + g.IntN(14))
	case g.IntN(4) == 0:
		return "NULL"
	case column == "s":
		return g.of("'a'", "'A'", "'b'", "'é'", "'e'", "'c'", "'dd'", "'f'")
	default:
		return g.of(fmt.Sprint(n), fmt.Sprint(n), fmt.Sprint(n), fmt.Sprint(1+n%3), fmt.Sprint(n-1, " + 1"))
	}
}

// condition reads only what no cascade to the same table changes, since MySQL's plan decides if it would see that.
func (g *keyGenerator) condition() string {
	n := 1 + g.IntN(10)
	return g.of(fmt.Sprint("id = ", n), fmt.Sprint("id = ", n), fmt.Sprint("id = ", n), fmt.Sprint("id > ", n),
		fmt.Sprintf("id IN (%d, %d, %d)", n, n+1, n+4), "id % 3 = 0")
}

func (g *keyGenerator) assignments(more ...string) string {
	one := func() string {
		column := g.of("id", "a", "b", "s")
		return g.of(append(more, column+" = "+g.value(column), column+" = "+g.value(column), "id = id + 1",
			"id = id - 1",
			"a = a + 1", "b = id", "s = UPPER(s)", "s = CONCAT(LEFT(s, 2), 'x')", "n = n + 1")...)
	}
	if g.IntN(3) == 0 {
		return one() + ", " + one()
	}
	return one()
}

func (g *keyGenerator) statement() string {
	table := g.tables[g.IntN(len(g.tables))]
	ignore, order := g.of("", "", "IGNORE "), " ORDER BY id"+g.of("", " DESC")
	switch g.IntN(20) {
	case 0:
		return g.of("BEGIN", "BEGIN", "COMMIT", "ROLLBACK")
	case 1:
		return "INSERT " + ignore + "INTO " + table.name + " SELECT id + 3, b, a, s, n FROM " + g.tables[0].name +
			" WHERE id < 9 AND " + g.condition() + order
	case 2, 3, 4, 5, 6, 7:
		return "UPDATE " + ignore + table.name + " SET " + g.assignments() + " WHERE " + g.condition() + order
	case 8, 9:
		condition := g.condition()
		if strings.Contains(condition, "%") {
			order = "" // if MySQL sorts the rows, it stops at the first that a cascade has deleted
		}
		return "DELETE " + ignore + "FROM " + table.name + " WHERE " + condition + order + g.of("", "", " LIMIT 2")
	}
	return g.insert(table)
}

func (g *keyGenerator) insert(table keyTable) string {
	head, tail := g.of("INSERT", "INSERT", "INSERT IGNORE", "INSERT IGNORE", "REPLACE"), ""
	if head != "REPLACE" && g.IntN(4) == 0 {
		tail = " ON DUPLICATE KEY UPDATE " + g.assignments("a = VALUES(a)", "s = VALUES(s)")
	}
	rows := make([]string, 1+g.IntN(2)*g.IntN(6))
	for i := range rows {
		id := g.value("id")
		if table.generatesIDs && g.IntN(4) == 0 {
			id = "NULL"
		}
		rows[i] = fmt.Sprintf("(%s, %s, %s, %s, %d)", id, g.value("a"), g.value("b"), g.value("s"), g.IntN(3))
	}
	return head + " INTO " + table.name + " VALUES " + strings.Join(rows, ", ") + tail
}

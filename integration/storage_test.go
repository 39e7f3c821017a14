package integration

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/internal/catalog"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

func newCluster(t testing.TB, addresses []string) *shards.Cluster {
	var nodes []shards.Node
	for _, address := range addresses {
		nodes = append(nodes, shards.Node{Address: address, User: "root"})
	}
	cluster := shards.NewCluster(nodes, shards.Options{})
	t.Cleanup(cluster.Close)
	return cluster
}

// openCatalog opens the catalog of some nodes in this process, as a starting proxy does. Only what
// it has read can be used.
func openCatalog(t testing.TB, addresses []string, options catalog.Options) (*catalog.Catalog, error) {
	cluster := newCluster(t, addresses)
	defer cluster.Close()
	return catalog.Open(t.Context(), cluster, options)
}

// stored looks at what the nodes hold in a twin's database.
type stored struct {
	*twin
	nodes    []*connection
	snapshot *schema.Snapshot
}

func newStored(t testing.TB) *stored {
	s := &stored{twin: newTwin(t)}
	for i := range rig.nodes {
		s.nodes = append(s.nodes, s.node(i))
	}
	return s
}

// table returns what the stored catalog says of a table now, or nil.
func (s *stored) table(name string) *schema.Table {
	s.t.Helper()
	c, err := openCatalog(s.t, rig.nodes[:1], catalog.Options{})
	require.NoError(s.t, err)
	s.snapshot = c.Snapshot()
	return s.snapshot.Table(schema.Name{Database: s.database, Table: name})
}

func keyOperands(table *schema.Table) []string {
	var operands []string
	for _, column := range table.ShardKey {
		operands = append(operands, lex.QuoteName(table.Columns[column].Name))
	}
	return operands
}

// gather returns the rows that a query gives on all nodes together.
func (s *stored) gather(sql string) (rows [][]string) {
	s.t.Helper()
	for _, node := range s.nodes {
		rows = append(rows, node.rows(sql)...)
	}
	return rows
}

// checkRows checks that a table has the reference's rows, and each of them where it belongs.
func (s *stored) checkRows(name string) {
	s.t.Helper()
	table := s.table(name)
	require.NotNil(s.t, table, name)
	s.checkTable(table)
}

func (s *stored) checkTable(table *schema.Table) {
	s.t.Helper()
	name, all := table.Table, "SELECT * FROM "+lex.QuoteName(table.Table)
	want := s.mysql.rows(all)
	if table.Placement == schema.Broadcast {
		assert.ElementsMatch(s.t, want, s.sameOnAll(all), name)
		return
	}
	assert.ElementsMatch(s.t, want, s.gather(all), name)
	s.checkOwners(table)
	s.checkEntries(table)
}

// checkEntries checks that each global index has an entry for each key in the table, and no other.
func (s *stored) checkEntries(table *schema.Table) {
	s.t.Helper()
	for _, index := range table.GlobalIndexes {
		var parts []string
		for _, part := range index.Parts {
			switch {
			case part.Column < 0:
				parts = append(parts, "("+part.Expression+")")
			case part.Prefix > 0:
				parts = append(parts, fmt.Sprintf("LEFT(%s, %d)", lex.QuoteName(table.Columns[part.Column].Name),
					part.Prefix))
			default:
				parts = append(parts, lex.QuoteName(table.Columns[part.Column].Name))
			}
		}
		keys := fmt.Sprintf("SELECT %s, %s FROM %s WHERE %s IS NOT NULL", strings.Join(parts, ", "),
			strings.Join(keyOperands(table), ", "),
			qualifiedName(table), strings.Join(parts, " IS NOT NULL AND "))
		assert.ElementsMatch(s.t, s.gather(keys), s.gather("SELECT * FROM "+qualifiedName(index.Entries)),
			"entries of %s.%s", table.Table, index.Name)
		s.checkOwners(index.Entries)
	}
}

func qualifiedName(table *schema.Table) string {
	return lex.QuoteName(table.Database) + "." + lex.QuoteName(table.Table)
}

func (s *stored) checkOwners(table *schema.Table) {
	s.t.Helper()
	for i, node := range s.nodes {
		owned := fmt.Sprint(i == schema.Home)
		if table.Placement == schema.Sharded {
			owned = s.snapshot.OwnedSQL(table, keyOperands(table), i)
		}
		assert.Empty(s.t, node.rows("SELECT * FROM "+qualifiedName(table)+" WHERE "+owned+" IS NOT TRUE"),
			"rows of %s that node %d does not own", table.Table, i)
	}
}

// sameOnAll returns the rows of a query that must give the same ones on every node.
func (s *stored) sameOnAll(sql string) [][]string {
	s.t.Helper()
	rows := s.nodes[schema.Home].rows(sql)
	for i, node := range s.nodes {
		assert.ElementsMatch(s.t, rows, node.rows(sql), "%s on node %d", sql, i)
	}
	return rows
}

// checkExactly is like check, but also compares the info text, the error's message and the warnings.
func (s *stored) checkExactly(statements ...string) {
	s.t.Helper()
	for _, sql := range statements {
		got, want := s.shoal.ask(sql), s.mysql.ask(unsharded(sql))
		assert.Empty(s.t, difference(sql, got, want), "%.300s", sql)
		assert.Equal(s.t, want.ok.Info, got.ok.Info, "%.300s", sql)
		assert.Equal(s.t, want.ok.Warnings, got.ok.Warnings, "%.300s", sql)
		assert.Equal(s.t, want.err, got.err, "%.300s", sql)
		if want.err == nil {
			assert.ElementsMatch(s.t, s.mysql.rows("SHOW WARNINGS"), s.shoal.rows("SHOW WARNINGS"), "%.300s", sql)
		}
	}
}

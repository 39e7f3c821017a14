package harness

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// StorageTwin looks at what the nodes hold in a twin's database.
type StorageTwin struct {
	*Twin
	Nodes    []*Conn
	Snapshot *schema.Snapshot
}

// NewStorageTwin returns a twin with a direct connection to each node.
func NewStorageTwin(t testing.TB) *StorageTwin {
	s := &StorageTwin{Twin: NewTwin(t)}
	for i := range Nodes() {
		s.Nodes = append(s.Nodes, s.Node(i))
	}
	return s
}

// Table returns what the stored catalog says of a table now, or nil.
func (s *StorageTwin) Table(name string) *schema.Table {
	s.T.Helper()
	s.Snapshot = readSnapshot(s.T)
	return s.Snapshot.Table(schema.Name{Database: s.Database, Table: name})
}

// KeyOperands returns the quoted names of the shard key's columns.
func KeyOperands(table *schema.Table) []string {
	var operands []string
	for _, column := range table.ShardKey {
		operands = append(operands, lex.QuoteName(table.Columns[column].Name))
	}
	return operands
}

// Gather returns the rows that a query gives on all nodes together.
func (s *StorageTwin) Gather(sql string) (rows [][]string) {
	s.T.Helper()
	for _, node := range s.Nodes {
		rows = append(rows, node.Rows(sql)...)
	}
	return rows
}

// CheckRows checks that a table has the reference's rows, and each of them where it belongs.
func (s *StorageTwin) CheckRows(name string) {
	s.T.Helper()
	table := s.Table(name)
	require.NotNil(s.T, table, name)
	s.CheckTable(table)
}

// CheckTable is like CheckRows, for a table of the latest snapshot.
func (s *StorageTwin) CheckTable(table *schema.Table) {
	s.T.Helper()
	name, all := table.Table, "SELECT * FROM "+lex.QuoteName(table.Table)
	want := s.MySQL.Rows(all)
	if table.Placement == schema.Broadcast {
		assert.ElementsMatch(s.T, want, s.SameOnAll(all), name)
		return
	}
	assert.ElementsMatch(s.T, want, s.Gather(all), name)
	s.CheckOwners(table)
	s.CheckEntries(table)
}

// CheckEntries checks that each global index has an entry for each key in the table, and no other.
func (s *StorageTwin) CheckEntries(table *schema.Table) {
	s.T.Helper()
	for _, index := range table.GlobalIndexes {
		var parts []string
		for _, part := range index.Parts {
			switch {
			case part.Column < 0:
				parts = append(parts, "("+part.Expression+")")
			case part.Prefix > 0:
				parts = append(parts,
					fmt.Sprintf("LEFT(%s, %d)", lex.QuoteName(table.Columns[part.Column].Name), part.Prefix))
			default:
				parts = append(parts, lex.QuoteName(table.Columns[part.Column].Name))
			}
		}
		keys := fmt.Sprintf("SELECT %s, %s FROM %s WHERE %s IS NOT NULL", strings.Join(parts, ", "),
			strings.Join(KeyOperands(table), ", "),
			qualifiedName(table), strings.Join(parts, " IS NOT NULL AND "))
		assert.ElementsMatch(s.T, s.Gather(keys), s.Gather("SELECT * FROM "+qualifiedName(index.Entries)),
			"entries of %s.%s", table.Table, index.Name)
		s.CheckOwners(index.Entries)
	}
}

func qualifiedName(table *schema.Table) string {
	return lex.QuoteName(table.Database) + "." + lex.QuoteName(table.Table)
}

// CheckOwners checks that no node holds a row which belongs on another.
func (s *StorageTwin) CheckOwners(table *schema.Table) {
	s.T.Helper()
	for i, node := range s.Nodes {
		owned := fmt.Sprint(i == HomeNode)
		if table.Placement == schema.Sharded {
			owned = s.Snapshot.OwnedSQL(table, KeyOperands(table), i)
		}
		assert.Empty(s.T, node.Rows("SELECT * FROM "+qualifiedName(table)+" WHERE "+owned+" IS NOT TRUE"),
			"rows of %s that node %d does not own", table.Table, i)
	}
}

// SameOnAll returns the rows of a query that must give the same ones on every node.
func (s *StorageTwin) SameOnAll(sql string) [][]string {
	s.T.Helper()
	rows := s.Nodes[HomeNode].Rows(sql)
	for i, node := range s.Nodes {
		assert.ElementsMatch(s.T, rows, node.Rows(sql), "%s on node %d", sql, i)
	}
	return rows
}

// CheckExactly is like Check, but also compares the info text, the error's message and the warnings.
func (s *StorageTwin) CheckExactly(statements ...string) {
	s.T.Helper()
	for _, sql := range statements {
		got, want := s.Shoal.Ask(sql), s.MySQL.Ask(Unsharded(sql))
		assert.Empty(s.T, Difference(sql, got, want), "%.300s", sql)
		assert.Equal(s.T, want.OK.Info, got.OK.Info, "%.300s", sql)
		assert.Equal(s.T, want.OK.Warnings, got.OK.Warnings, "%.300s", sql)
		assert.Equal(s.T, want.Err, got.Err, "%.300s", sql)
		if want.Err == nil {
			assert.ElementsMatch(s.T, s.MySQL.Rows("SHOW WARNINGS"), s.Shoal.Rows("SHOW WARNINGS"), "%.300s", sql)
		}
	}
}

// Owners returns the nodes that hold the rows of a table that meet a condition.
func (s *StorageTwin) Owners(table, condition string) (nodes []int) {
	s.T.Helper()
	for i, node := range s.Nodes {
		if node.Value("SELECT COUNT(*) FROM "+table+" WHERE "+condition) != "0" {
			nodes = append(nodes, i)
		}
	}
	return nodes
}

// Counter sums a global status variable over the nodes.
func (s *StorageTwin) Counter(name string) (sum int) {
	s.T.Helper()
	for _, row := range s.Gather("SHOW GLOBAL STATUS LIKE '" + name + "'") {
		n, err := strconv.Atoi(row[1])
		require.NoError(s.T, err)
		sum += n
	}
	return sum
}

package harness

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// EightRows is a VALUES list for a table of two integer columns.
const EightRows = "(1,1),(2,2),(3,3),(4,4),(5,5),(6,6),(7,7),(8,8)"

// LoadSQL saves a file and returns the statement that loads it. rest starts at REPLACE or INTO.
func LoadSQL(t testing.TB, content, rest string) string {
	name := filepath.Join(t.TempDir(), "rows.txt")
	require.NoError(t, os.WriteFile(name, []byte(content), 0o600))
	return "LOAD DATA LOCAL INFILE '" + name + "' " + rest
}

// InsertRows returns an INSERT of the rows that a function spells for 1 to count.
func InsertRows(table string, count int, row func(i int) string) string {
	rows := make([]string, count)
	for i := range rows {
		rows[i] = "(" + row(i+1) + ")"
	}
	return "INSERT INTO " + table + " VALUES " + strings.Join(rows, ",")
}

// CreateBuyers makes 40 buyers and 120 sales, sharded so that they do not join in place.
func (w *Twin) CreateBuyers() {
	w.T.Helper()
	w.Check("CREATE TABLE buyer (id INT PRIMARY KEY, name VARCHAR(20), town INT) PARTITION BY KEY(id)",
		"CREATE TABLE sale (id INT PRIMARY KEY, buyer_id INT, total INT, KEY (buyer_id)) PARTITION BY KEY(id)",
		InsertRows("buyer", 40, func(i int) string { return fmt.Sprintf("%d, 'b%d', %d", i, i, i%5) }),
		InsertRows("sale", 120, func(i int) string { return fmt.Sprintf("%d, %d, %d", i, 1+i*7%33, i*13%50) }))
}

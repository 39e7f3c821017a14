package protocol

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/harness"
)

func TestAPreparedCallGivesTheTypesOfVariables(t *testing.T) {
	w := harness.NewTwin(t)
	w.Check("CREATE TABLE t (id INT PRIMARY KEY) PARTITION BY KEY(id)",
		"CREATE PROCEDURE p(z INT(4) ZEROFILL, x SMALLINT) SELECT z, x, COUNT(*) FROM t")
	call := func(c *harness.Conn) (row [3]any) {
		db := openDriver(t, c.Socket.RemoteAddr().String(), w.Database, "")
		require.NoError(t, db.QueryRow("CALL p(?, ?)", 5, -7).Scan(&row[0], &row[1], &row[2]))
		return row
	}
	assert.Equal(t, call(w.MySQL), call(w.Shoal))
}

package integration

import (
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/internal/shards"
	"github.com/shoal-sql/shoal/internal/shards/write"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/wire"
)

func TestAStatementOnEveryNodeIsOneWrite(t *testing.T) {
	s := newStored(t)
	cluster := newCluster(t, rig.nodes)
	everywhere := func(table, sql string) (wire.OK, []sqlerr.Warning, error) {
		conns, statements := cluster.NewConns(), map[int]string{}
		defer conns.Finish()
		conns.Use(shards.ServiceSettings.WithDatabase(s.database))
		for node := range rig.nodes {
			statements[node] = sql
		}
		ok, err := write.Everywhere(t.Context(), conns, s.table(table), statements)
		return ok, conns.Warnings(), err
	}
	const columns = " (id INT PRIMARY KEY, n TINYINT, at TIMESTAMP(6) NULL ON UPDATE CURRENT_TIMESTAMP(6) INVISIBLE) "
	for table, placement := range map[string]string{"spread": "PARTITION BY KEY(id)", "copied": "BROADCAST"} {
		s.check("CREATE TABLE "+table+columns+placement, "INSERT INTO "+table+" VALUES "+eightRows)
		for _, sql := range []string{"UPDATE " + table + " SET n = n + 120", "UPDATE IGNORE " + table + " SET n = n + 121", "DELETE FROM " + table + " WHERE id < 3"} {
			want := s.mysql.ask(sql)
			got, warnings, err := everywhere(table, sql)
			if want.err != nil {
				assert.True(t, sqlerr.Is(err, want.code()), sql)
			} else {
				require.NoError(t, err)
				assert.Equal(t, []any{want.ok.AffectedRows, want.ok.Info, int(want.ok.Warnings)}, []any{got.AffectedRows, got.Info, len(warnings)}, sql)
			}
			s.checkRows(table)
		}
		times := s.gather("SELECT at FROM " + table)
		for _, at := range times {
			assert.Equal(t, times[0], at)
		}
		assert.NotEqual(t, null, times[0][0])
	}
	for _, sql := range []string{"UPDATE copied SET n = RAND() * 9", "DELETE FROM copied LIMIT 1", "DELETE FROM copied ORDER BY n LIMIT 1"} {
		_, _, err := everywhere("copied", sql)
		assert.True(t, sqlerr.Is(err, mysql.ER_NOT_SUPPORTED_YET), sql)
	}
	_, _, err := everywhere("copied", "DELETE FROM copied ORDER BY n, copied.id DESC LIMIT 1")
	require.NoError(t, err)
	assert.Len(t, s.sameOnAll("SELECT * FROM copied"), 5)
}

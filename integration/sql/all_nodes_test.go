package sql

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/shoal-sql/shoal/integration/harness"
)

func TestAStatementOnEveryNodeIsOneWrite(t *testing.T) {
	s := harness.NewStorageTwin(t)
	const columns = " (id INT PRIMARY KEY, n TINYINT, at TIMESTAMP(6) NULL ON UPDATE CURRENT_TIMESTAMP(6) INVISIBLE) "
	for table, placement := range map[string]string{"spread": "PARTITION BY KEY(id)", "copied": "BROADCAST"} {
		s.Check("CREATE TABLE "+table+columns+placement, "INSERT INTO "+table+" VALUES "+harness.EightRows)
		for _, sql := range []string{
			"UPDATE " + table + " SET n = n + 120", "UPDATE IGNORE " + table + " SET n = n + 121",
			"DELETE FROM " + table + " WHERE id < 3",
			"DELETE FROM " + table + " ORDER BY n, id DESC LIMIT 1",
		} {
			got, want := s.Shoal.Ask(sql), s.MySQL.Ask(sql)
			assert.Equal(t, []any{want.Code(), want.OK.AffectedRows, want.OK.Info, want.OK.Warnings},
				[]any{got.Code(), got.OK.AffectedRows, got.OK.Info, got.OK.Warnings}, sql)
			s.CheckRows(table)
		}
		times := s.Gather("SELECT at FROM " + table)
		for _, at := range times {
			assert.Equal(t, times[0], at)
		}
		assert.NotEqual(t, harness.Null, times[0][0])
	}
	for _, isolation := range []string{"REPEATABLE READ", "READ COMMITTED"} {
		s.Shoal.Exec("SET SESSION TRANSACTION ISOLATION LEVEL "+isolation,
			"UPDATE copied SET n = RAND() * 100", "UPDATE copied SET n = n + 1",
			"DELETE FROM copied ORDER BY RAND() LIMIT 1", "DELETE FROM copied LIMIT 1")
	}
	assert.Len(t, s.SameOnAll("SELECT *, at FROM copied"), 1)
}

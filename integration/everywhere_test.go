package integration

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAStatementOnEveryNodeIsOneWrite(t *testing.T) {
	s := newStored(t)
	const columns = " (id INT PRIMARY KEY, n TINYINT, at TIMESTAMP(6) NULL ON UPDATE CURRENT_TIMESTAMP(6) INVISIBLE) "
	for table, placement := range map[string]string{"spread": "PARTITION BY KEY(id)", "copied": "BROADCAST"} {
		s.check("CREATE TABLE "+table+columns+placement, "INSERT INTO "+table+" VALUES "+eightRows)
		for _, sql := range []string{
			"UPDATE " + table + " SET n = n + 120", "UPDATE IGNORE " + table + " SET n = n + 121",
			"DELETE FROM " + table + " WHERE id < 3",
			"DELETE FROM " + table + " ORDER BY n, id DESC LIMIT 1",
		} {
			got, want := s.shoal.ask(sql), s.mysql.ask(sql)
			assert.Equal(t, []any{want.code(), want.ok.AffectedRows, want.ok.Info, want.ok.Warnings},
				[]any{got.code(), got.ok.AffectedRows, got.ok.Info, got.ok.Warnings}, sql)
			s.checkRows(table)
		}
		times := s.gather("SELECT at FROM " + table)
		for _, at := range times {
			assert.Equal(t, times[0], at)
		}
		assert.NotEqual(t, null, times[0][0])
	}
	for _, isolation := range []string{"REPEATABLE READ", "READ COMMITTED"} {
		s.shoal.exec("SET SESSION TRANSACTION ISOLATION LEVEL "+isolation,
			"UPDATE copied SET n = RAND() * 100", "UPDATE copied SET n = n + 1",
			"DELETE FROM copied ORDER BY RAND() LIMIT 1", "DELETE FROM copied LIMIT 1")
	}
	assert.Len(t, s.sameOnAll("SELECT *, at FROM copied"), 1)
}

package sql

import (
	"testing"

	"github.com/shoal-sql/shoal/integration/harness"
)

func TestDynamicSQLSharesTheCallersSession(t *testing.T) {
	w := harness.NewTwin(t).WithResults()
	w.Check("CREATE TABLE script (id INT PRIMARY KEY, text TEXT)",
		"INSERT INTO script VALUES (1, 'SET @Made = @given + 1, @`two words` = ''é'''), "+
			"(2, 'SET time_zone = ''+03:00'', div_precision_increment = 2'), (3, 'DO GET_LOCK(DATABASE(), 0)')")
	w.Check("CREATE PROCEDURE run(text TEXT) BEGIN SET @text = text; PREPARE s FROM @text; EXECUTE s; END",
		"CREATE PROCEDURE play(n INT) CALL run((SELECT text FROM script WHERE id = n))")
	w.Check("SET @given = 41", "CALL play(1)", "SELECT @made, @`two words`",
		"CALL play(2)", "SELECT FROM_UNIXTIME(0), 1 / 3",
		"CALL play(3)", "SELECT IS_USED_LOCK(DATABASE()) = CONNECTION_ID()",
		"CALL run('CREATE TEMPORARY TABLE mine AS SELECT @given n')", "SELECT n FROM mine")
}

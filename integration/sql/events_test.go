package sql

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/harness"
)

func awaitValue(t *testing.T, c *harness.Conn, sql, want string) {
	t.Helper()
	harness.WaitUntil(t, sql+" is "+want, func() bool { return c.Value(sql) == want })
}

func TestAnEventFiresOnceHoweverManyProxiesThereAre(t *testing.T) {
	w := homeTwin(t)
	harness.StartProxy(t, harness.Nodes())
	harness.StartProxy(t, harness.Nodes())
	w.Check("CREATE TABLE run (id INT AUTO_INCREMENT PRIMARY KEY, name TEXT, total INT) PARTITION BY KEY(id)",
		"CREATE EVENT soon ON SCHEDULE AT NOW() DO INSERT INTO run SELECT NULL, 'soon', COUNT(*) FROM t",
		"CREATE EVENT thrice ON SCHEDULE EVERY 1 SECOND STARTS NOW() + INTERVAL 2 SECOND ENDS NOW() + INTERVAL 4 SECOND "+
			"DO BEGIN UPDATE t SET price = price + 1; INSERT INTO run VALUES (NULL, LEFT(CURRENT_USER(), 5), 0); END",
		"CREATE EVENT altered ON SCHEDULE AT '2037-01-01' DO DO 0",
		"ALTER EVENT altered ON SCHEDULE AT NOW() + INTERVAL 1 SECOND DO INSERT INTO run VALUES (NULL, 'altered', 0)")
	for _, c := range []*harness.Conn{w.Shoal, w.MySQL} {
		awaitValue(t, c, "SELECT COUNT(*) FROM information_schema.events WHERE event_schema = DATABASE()", "0")
	}
	w.Check("SELECT name, total FROM run", "SELECT * FROM t")
	require.Equal(t, "5", w.Shoal.Value("SELECT COUNT(*) FROM run"))
}

func TestAnEventFollowsItsTableWhenThatIsSharded(t *testing.T) {
	w := homeTwin(t)
	w.Check("INSERT INTO one (n) VALUES (0), (0), (0), (0), (0), (0), (0), (0)",
		"CREATE EVENT ticks ON SCHEDULE EVERY 1 SECOND DO UPDATE one SET n = n + 1",
		"ALTER TABLE one PARTITION BY KEY(id)")
	before := w.Shoal.Value("SELECT MAX(n) FROM one")
	awaitValue(t, w.Shoal, "SELECT MIN(n) > "+before+" FROM one", "1")
	w.Check("ALTER EVENT ticks DISABLE", "SELECT COUNT(DISTINCT n) FROM one",
		"SELECT event_definition, status, interval_value FROM information_schema.events WHERE event_schema = DATABASE()")
	assert.Regexp(t, `DO UPDATE one SET n = n \+ 1$`, w.Shoal.Rows("SHOW CREATE EVENT ticks")[0][3])
}

package admin

import (
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/assert"

	"github.com/shoal-sql/shoal/integration/harness"
)

func TestSetGlobalReachesEveryNodeAndNewSession(t *testing.T) {
	w, second := harness.NewTwin(t), harness.StartProxy(t, harness.Nodes())
	w.Shoal.Exec("CREATE TABLE t (id INT PRIMARY KEY) PARTITION BY KEY(id)", "INSERT INTO t VALUES (1), (2), (3), (4)")
	const read = "SELECT DISTINCT @@div_precision_increment, @@lc_time_names, @@sort_buffer_size, " +
		"@@max_allowed_packet, @@transaction_isolation, MONTHNAME('2020-05-01' + INTERVAL id DAY) FROM t"
	before := harness.Connect(t, second.Address, w.Database).Rows(read)
	onEveryNode := func(sql string, want ...[]string) {
		t.Helper()
		for node := range harness.NodeCount {
			assert.Equal(t, want, w.Node(node).Rows(sql))
		}
	}
	old := before[0]
	w.Shoal.Exec("SET @size = 1 << 19", "SET GLOBAL div_precision_increment = 9, lc_time_names = 'de_DE', "+
		"max_allowed_packet = 1 << 25, @@persist.sort_buffer_size = @size",
		"SET GLOBAL TRANSACTION ISOLATION LEVEL READ COMMITTED")
	defer w.Shoal.Exec("SET GLOBAL div_precision_increment = " + old[0] + ", lc_time_names = " + old[1] +
		", sort_buffer_size = " + old[2] + ", max_allowed_packet = " + old[3] + ", transaction_isolation = '" + old[4] + "'")
	onEveryNode("SELECT @@global.div_precision_increment, @@global.lc_time_names", []string{"9", "de_DE"})
	for _, address := range []string{harness.SharedProxy().Address, second.Address} {
		assert.Equal(t, [][]string{{"9", "de_DE", "524288", "33554432", "READ-COMMITTED", "Mai"}},
			harness.Connect(t, address, w.Database).Rows(read))
	}
	assert.Equal(t, [][]string{old[:2]}, w.Shoal.Rows("SELECT @@div_precision_increment, @@lc_time_names"))
	const persisted = "SELECT variable_value FROM performance_schema.persisted_variables " +
		"WHERE variable_name = 'sort_buffer_size'"
	onEveryNode(persisted, []string{"524288"})
	w.Shoal.Exec("RESET PERSIST sort_buffer_size")
	onEveryNode(persisted)

	limit := w.Node(0).Value("SELECT @@max_connections")
	w.Shoal.Exec("SET GLOBAL max_connections = 345")
	onEveryNode("SELECT @@max_connections", []string{"345"})
	assert.Equal(t, "345", harness.Connect(t, second.Address, "").Value("SELECT @@max_connections"))
	w.Shoal.Exec("SET GLOBAL max_connections = DEFAULT")
	for node := range harness.NodeCount {
		w.Node(node).Exec("SET GLOBAL max_connections = " + limit)
	}

	w.Check("SET GLOBAL nonsense = 1", "SET GLOBAL version = 1", "SET GLOBAL sql_log_bin = 0",
		"SET GLOBAL sort_buffer_size = 'big'", "SET GLOBAL max_user_connections = 'x'", "RESET PERSIST sort_buffer_size")
	w.Refused("SET GLOBAL default_storage_engine = MyISAM", "SET GLOBAL lc_messages = 'de_DE'")
	// Only the last node refuses this, since it alone lacks the table.
	w.Shoal.Exec("CREATE TABLE words (id INT PRIMARY KEY, body TEXT, FULLTEXT (body))")
	w.Node(harness.NodeCount - 1).Exec("ALTER TABLE " + w.Database + ".words DROP KEY body")
	w.Shoal.Fails(mysql.ER_WRONG_VALUE_FOR_VAR,
		"SET PERSIST sort_buffer_size = 65536, GLOBAL innodb_ft_aux_table = '"+w.Database+"/words'")
	onEveryNode("SELECT @@global.sort_buffer_size, @@innodb_ft_aux_table", []string{"524288", harness.Null})
	onEveryNode(persisted)
}

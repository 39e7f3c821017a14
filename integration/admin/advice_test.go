package admin

import (
	"fmt"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/harness"
)

func TestAdviceKeepsStatementsOnOneNode(t *testing.T) {
	w := harness.NewTwin(t)
	c, advise := w.Shoal, "CALL shoal.advise(DATABASE())"
	c.Exec("CREATE TABLE land (id INT PRIMARY KEY)", "CREATE TABLE `a``note` (id INT PRIMARY KEY)",
		"CREATE TABLE buyer (id INT PRIMARY KEY, land INT, FOREIGN KEY (land) REFERENCES land (id))",
		"CREATE TABLE sale (id INT PRIMARY KEY, buyer INT, state INT, KEY (state), FOREIGN KEY (buyer) REFERENCES buyer (id))",
		"INSERT INTO land VALUES (0), (1)",
		harness.InsertRows("buyer", 1500, func(i int) string { return fmt.Sprint(i, ",", i%2) }),
		harness.InsertRows("sale", 4000, func(i int) string { return fmt.Sprint(i, ",", 1+i%1500, ",", i%3) }),
		"ANALYZE TABLE buyer, sale")
	const page = "SELECT COUNT(*) FROM buyer b JOIN sale s ON s.buyer = b.id JOIN land l ON l.id = b.land WHERE b.id = "
	for i := range 12 {
		c.Exec(fmt.Sprint(page, i))
	}
	for i := range 5 {
		c.Exec(fmt.Sprint("SELECT COUNT(*) FROM sale WHERE state = ", i))
	}

	c.Exec("BEGIN", "SET @jobs = (SELECT COUNT(*) FROM shoal.jobs)")
	answer := c.Exec(advise)
	assert.NotZero(t, answer.OK.Status&mysql.SERVER_STATUS_IN_TRANS)
	c.Exec("ROLLBACK")
	assert.Equal(t, "1", c.Value("SELECT @jobs = COUNT(*) FROM shoal.jobs"))
	var proposed []string
	for _, row := range answer.Rows[:4] {
		proposed = append(proposed, row[0]+" "+row[3])
	}
	require.Equal(t, []string{"a`note single", "buyer sharded by id", "land broadcast", "sale sharded by buyer"}, proposed)
	assert.Equal(t, []string{"20", "100.0", "65.0"}, answer.Rows[4][4:7])

	for _, row := range answer.Rows[1:4] {
		c.Exec(row[7])
	}
	c.Exec("ANALYZE TABLE buyer, sale", "/* after */ "+page+"7 AND TRUE")
	assert.Equal(t, "1.00", c.Value("SELECT nodes_per_call FROM shoal.statements WHERE db = DATABASE() AND "+
		"statement LIKE '%AND TRUE'"))
	for _, row := range c.Rows(advise) {
		assert.Equal(t, harness.Null, row[7], "nothing is left to do")
		assert.Equal(t, row[5], row[6])
	}

	c.Fails(mysql.ER_BAD_DB_ERROR, "CALL shoal.advise('missing')")
	c.Fails(mysql.ER_SP_WRONG_NO_OF_ARGS, "CALL shoal.advise()")
	user := w.NewUser()
	w.Check("GRANT ALL ON " + w.Database + ".* TO " + user)
	w.As(user).Shoal.Fails(mysql.ER_SPECIFIC_ACCESS_DENIED_ERROR, advise)
}

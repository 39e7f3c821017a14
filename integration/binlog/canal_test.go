package binlog_test

import (
	"fmt"
	"log/slog"
	"testing"

	"github.com/go-mysql-org/go-mysql/canal"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// rowPrinter passes on each row with the name of its last column.
type rowPrinter struct {
	canal.DummyEventHandler
	rows chan string
}

func (p *rowPrinter) OnRow(e *canal.RowsEvent) error {
	p.rows <- fmt.Sprint(e.Action, " ", e.Table.Columns[len(e.Table.Columns)-1].Name, " ", e.Rows)
	return nil
}

func TestCanalFollowsAsAnOrdinaryAccount(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 2, 0)
	c.Exec("CREATE USER feeder IDENTIFIED BY 'secret'",
		"GRANT SELECT, REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO feeder")
	for _, byGTID := range []bool{true, false} {
		c.Exec("DROP TABLE IF EXISTS t", "CREATE TABLE t (id INT PRIMARY KEY) PARTITION BY KEY(id)")
		config := canal.NewDefaultConfig()
		config.Addr, config.User, config.Password = c.proxy.Address, "feeder", "secret"
		config.Dump.ExecutionPath, config.Logger = "", slog.New(slog.DiscardHandler)
		follower, err := canal.NewCanal(config)
		require.NoError(t, err)
		printer := &rowPrinter{rows: make(chan string, 10)}
		follower.SetEventHandler(printer)
		set, err := follower.GetMasterGTIDSet()
		require.NoError(t, err)
		place, err := follower.GetMasterPos()
		require.NoError(t, err)
		go func() {
			if byGTID {
				printer.rows <- fmt.Sprint(follower.StartFromGTID(set))
			} else {
				printer.rows <- fmt.Sprint(follower.RunFrom(place))
			}
		}()

		c.Exec("INSERT INTO t VALUES (1)")
		assert.Equal(t, "insert id [[1]]", <-printer.rows)
		c.Exec("ALTER TABLE t ADD n INT", "UPDATE t SET id = 4, n = 2")
		assert.Equal(t, "update n [[1 <nil>] [4 2]]", <-printer.rows)
		follower.Close()
	}
}

package binlog_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"testing"

	"github.com/go-mysql-org/go-mysql/canal"
	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/harness"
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

// The statements and the two requests are those of python-mysql-replication with its default options.
func TestPythonsReaderGetsColumnNamesAndAnEnd(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 2, 0)
	c.Exec("SET GLOBAL binlog_row_metadata = FULL", "CREATE TABLE t (id INT PRIMARY KEY) PARTITION BY KEY(id)")
	has := parseSet(t, c.position()).Encode()
	c.Exec("INSERT INTO t VALUES (1), (2), (3), (4)", "UPDATE t SET id = id + 10")
	control := harness.Connect(t, c.proxy.Address, "information_schema")
	assert.Equal(t, "FULL", control.Rows("SHOW VARIABLES LIKE 'BINLOG_ROW_METADATA';")[0][1])
	const start, serverID = "\x04\x00\x00\x00", "\x64\x00\x00\x00"
	for command, argument := range map[byte]string{
		mysql.COM_BINLOG_DUMP: start + "\x01\x00" + serverID + control.Rows("SHOW MASTER STATUS")[0][0],
		mysql.COM_BINLOG_DUMP_GTID: "\x05\x00" + serverID + "\x03\x00\x00\x00\x00\x00\x00" + start + "\x00\x00\x00\x00" +
			string(binary.LittleEndian.AppendUint32(nil, uint32(len(has)))) + string(has),
	} {
		stream, parser, rows := c.client(), replication.NewBinlogParser(), 0
		parser.SetVerifyChecksum(true)
		stream.Exec("SET autocommit = 0")
		assert.Equal(t, "CRC32", stream.Rows("SHOW GLOBAL VARIABLES LIKE 'BINLOG_CHECKSUM'")[0][1])
		stream.Exec("SET @master_binlog_checksum= @@global.binlog_checksum", "SET @mariadb_slave_capability=4")
		stream.Send(command, argument)
		for {
			packet, err := stream.Wire.ReadItem()
			if errors.Is(err, io.EOF) {
				break
			}
			require.NoError(t, err)
			parsed, err := parser.Parse(slices.Clone(packet[1:]))
			require.NoError(t, err)
			if e, ok := parsed.Event.(*replication.RowsEvent); ok {
				assert.Equal(t, []string{"id"}, e.Table.ColumnNameString())
				rows += len(describeRows(e))
			}
		}
		assert.Equal(t, 8, rows)
	}
}

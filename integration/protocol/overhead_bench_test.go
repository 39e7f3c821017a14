package protocol

import (
	"encoding/binary"
	"fmt"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/harness"
)

// overheadClient has a table like sysbench's. The proxy is in this process and exchange allocates
// nothing, so the allocations that a benchmark reports are the proxy's.
func overheadClient(b *testing.B) *harness.Conn {
	proxy := harness.StartInProcessProxy(b, 4)
	c := harness.Connect(b, proxy.Address, "")
	c.Exec("CREATE DATABASE bench", "USE bench",
		"CREATE TABLE t (id INT PRIMARY KEY, k INT, c CHAR(120)) PARTITION BY KEY(id)",
		harness.InsertRows("t", 1000, func(i int) string { return fmt.Sprintf("%d, %[1]d, SHA2(%[1]d, 384)", i) }))
	b.ReportAllocs()
	return c
}

// exchange sends a command and reads past its reply.
func exchange(c *harness.Conn, command byte, argument []byte) {
	err := c.Wire.Send(command, argument)
	var columns int
	if err == nil {
		columns, err = c.Wire.ReadReply()
	}
	for lists := 2; lists > 0 && columns > 0 && err == nil; lists-- {
		err = c.Wire.SkipList()
	}
	if err != nil {
		c.T.Fatal(err)
	}
}

func BenchmarkRelayedExecution(b *testing.B) {
	c := overheadClient(b)
	p := c.Prepare("SELECT k FROM t WHERE id=?")
	require.Equal(b, [][]string{{"1"}}, p.Execute(1).Rows)
	// No cursor, one iteration, no NULL and the same types, and then the id.
	packet := append(binary.LittleEndian.AppendUint32(nil, p.Prepared.ID), 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0)
	for i := 0; b.Loop(); i++ {
		packet[len(packet)-8] = byte(i)
		exchange(c, mysql.COM_STMT_EXECUTE, packet)
	}
}

func BenchmarkStatements(b *testing.B) {
	const hundredRows = " FROM t WHERE id BETWEEN 101 AND 200"
	c := overheadClient(b)
	for _, load := range []struct {
		name string
		sql  []string
	}{
		{"point", []string{"SELECT c FROM t WHERE id=7"}},
		{
			"ranges", []string{
				"BEGIN", "SELECT c FROM t WHERE id=7", "SELECT c" + hundredRows, "SELECT SUM(k)" + hundredRows,
				"SELECT c" + hundredRows + " ORDER BY c", "SELECT DISTINCT c" + hundredRows + " ORDER BY c", "COMMIT",
			},
		},
		{
			"writes", []string{
				"BEGIN", "UPDATE t SET k=k+1 WHERE id=1", "UPDATE t SET k=k+1 WHERE id=2", "DELETE FROM t WHERE id=3",
				"INSERT INTO t (id, k, c) VALUES (3, 3, 'c')", "COMMIT",
			},
		},
	} {
		var statements [][]byte
		for _, sql := range load.sql {
			statements = append(statements, []byte(sql))
		}
		b.Run(load.name, func(b *testing.B) {
			for b.ReportAllocs(); b.Loop(); {
				for _, sql := range statements {
					exchange(c, mysql.COM_QUERY, sql)
				}
			}
		})
	}
}

package integration

import (
	"encoding/binary"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/require"
)

// BenchmarkRelayedExecution runs sysbench's point select. The proxy is in this process and the client
// allocates nothing, so the allocations that are reported are the proxy's.
func BenchmarkRelayedExecution(b *testing.B) {
	_, address := startEngine(b, 2)
	c := connect(b, address, "")
	c.exec("CREATE DATABASE bench", "USE bench", "CREATE TABLE t (id INT PRIMARY KEY, c CHAR(120)) PARTITION BY KEY(id)",
		"INSERT INTO t VALUES (0, 'a'), (1, 'b'), (2, 'c'), (3, 'd')")
	p := c.prepare("SELECT c FROM t WHERE id=?")
	require.Equal(b, [][]string{{"b"}}, p.execute(1).rows)
	// No cursor, one iteration, no NULL and the same types, and then the id.
	packet := append(binary.LittleEndian.AppendUint32(nil, p.ID), 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0)
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		const packetsInReply = 5
		packet[len(packet)-8] = byte(i % 4)
		err := c.wire.Send(mysql.COM_STMT_EXECUTE, packet)
		for n := 0; n < packetsInReply && err == nil; n++ {
			_, err = c.wire.ReadPacket()
		}
		if err != nil {
			b.Fatal(err)
		}
	}
}

package wire

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"testing"
	"testing/iotest"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/internal/sqlerr"
)

// duplex reads one thing and writes another.
type duplex struct {
	io.Reader
	io.Writer
}

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func TestPacketsOfEverySizeSurvive(t *testing.T) {
	const buffer = 4096
	for _, size := range []int{
		0, 1, buffer - headerSize, buffer, buffer + 1, maxFrame - 1, maxFrame, maxFrame + 1, 2 * maxFrame,
	} {
		t.Run(fmt.Sprint(size), func(t *testing.T) {
			var stream bytes.Buffer
			payloads := [][]byte{noise(size), []byte("next")}
			writer, reader := NewConn(&stream, buffer, 0), NewConn(&stream, buffer, 2*maxFrame)
			for _, payload := range payloads {
				require.NoError(t, writer.WritePacket(payload))
			}
			require.NoError(t, writer.Flush())
			require.Equal(t, size+headerSize*(size/maxFrame+1)+headerSize+len("next"), stream.Len())
			for _, payload := range payloads {
				got, err := reader.ReadPacket()
				require.NoError(t, err)
				require.True(t, bytes.Equal(payload, got))
			}
		})
	}
}

func TestCommandByteCountsTowardsTheFrame(t *testing.T) {
	for _, size := range []int{maxFrame - 2, maxFrame - 1, maxFrame} {
		var stream bytes.Buffer
		require.NoError(t, NewNode(&stream).Send(mysql.COM_QUERY, noise(size)))
		command, argument, err := NewClient(&stream, 2*maxFrame).ReadCommand()
		require.NoError(t, err)
		require.Equal(t, mysql.COM_QUERY, command)
		require.True(t, bytes.Equal(noise(size), argument))
		require.Zero(t, stream.Len())
	}
}

func TestBadFramesBreakTheConnection(t *testing.T) {
	for input, want := range map[string]string{
		"":                           "unexpected EOF",
		"\x05\x00":                   "unexpected EOF",
		"\x05\x00\x00\x00abc":        "unexpected EOF",
		"\x01\x00\x00\x07a":          "got packet 7 where 0 was due",
		"\x09\x00\x00\x00ninebytes":  "packet too large",
		"\xff\xff\xff\x00 and so on": "packet too large",
	} {
		conn := NewConn(duplex{Reader: iotest.OneByteReader(bytes.NewBufferString(input))}, 16, 8)
		for range 2 {
			_, err := conn.ReadPacket()
			require.EqualError(t, err, want, "%q", input)
			require.NotErrorIs(t, err, io.EOF)
		}
		require.True(t, conn.Broken())
	}
}

func TestFields(t *testing.T) {
	for size, prefix := range map[int]string{0: "\x00", 250: "\xfa", 251: "\xfc\xfb\x00", 1<<16 - 1: "\xfc\xff\xff",
		1 << 16: "\xfd\x00\x00\x01", 1 << 24: "\xfe\x00\x00\x00\x01\x00\x00\x00\x00"} {
		row := AppendNull(AppendField(nil, noise(size)))
		require.Equal(t, prefix, string(row[:len(prefix)]))
		field, null, rest, ok := NextField(row)
		require.True(t, ok && !null && field != nil && bytes.Equal(noise(size), field))
		_, null, rest, ok = NextField(rest)
		require.True(t, ok && null && len(rest) == 0)
		for _, cut := range []int{len(prefix) - 1, len(row) - 2} {
			_, _, _, ok = NextField(row[:cut])
			require.False(t, ok, "a field of %d bytes cut at %d", size, cut)
		}
	}
}

func TestRepliesReadBackAsWritten(t *testing.T) {
	var stream bytes.Buffer
	client, node := NewClient(&stream, 0), NewNode(&stream)
	columns := []Column{{
		"db", "t", "table", "c", "column", 255, 40, mysql.MYSQL_TYPE_VAR_STRING, mysql.NOT_NULL_FLAG, 31,
	}}
	ok := OK{AffectedRows: 300, LastInsertID: 1 << 63, Status: client.Status, Warnings: 2, Info: "Records: 300"}
	failure := sqlerr.Interrupted()
	require.NoError(t, client.WriteOK(ok))
	require.NoError(t, client.WriteColumns(columns))
	require.NoError(t, client.WriteRow(AppendField(nil, nil)))
	require.NoError(t, client.WriteError(failure))
	require.NoError(t, client.Flush())

	_, err := node.ReadReply()
	require.NoError(t, err)
	require.Equal(t, ok, node.Last)
	count, err := node.ReadReply()
	require.NoError(t, err)
	got, err := node.ReadColumns(count)
	require.NoError(t, err)
	require.Equal(t, columns, got)
	row, err := node.ReadItem()
	require.NoError(t, err)
	require.Equal(t, []byte{0}, row)
	_, err = node.ReadItem()
	require.Equal(t, failure, err)
}

func TestClosingAFileSkipsItsRest(t *testing.T) {
	const input = "\x05\x00\x00\x00\x03load" + "\x03\x00\x00\x02abc" + "\x03\x00\x00\x03def" + "\x00\x00\x00\x04" +
		"\x01\x00\x00\x00\x0e"
	var output bytes.Buffer
	client := NewClient(duplex{iotest.OneByteReader(bytes.NewBufferString(input)), &output}, 100)
	_, statement, err := client.ReadCommand()
	require.NoError(t, err)
	_, err = client.RequestFile("f")
	require.True(t, sqlerr.Is(err, 3948))

	client.Capabilities = mysql.CLIENT_LOCAL_FILES
	file, err := client.RequestFile("f")
	require.NoError(t, err)
	require.Equal(t, "\x02\x00\x00\x01\xfbf", output.String())
	start, err := io.ReadAll(io.LimitReader(file, 2))
	require.NoError(t, err)
	require.Equal(t, "ab", string(start))
	require.NoError(t, file.Close())
	require.Equal(t, "load", string(statement))

	command, _, err := client.ReadCommand()
	require.NoError(t, err)
	require.Equal(t, mysql.COM_PING, command)
}

func TestRowsAreCopiedWithoutAllocation(t *testing.T) {
	var stream bytes.Buffer
	client, node, row := NewClient(&stream, 0), NewNode(&stream), AppendField(nil, noise(100))
	require.Zero(t, testing.AllocsPerRun(100, func() {
		_ = client.WriteRow(row)
		_ = client.EndRows(0)
		_ = client.Flush()
		_, _ = node.ReadItem()
		_, _ = node.ReadItem()
	}))
}

func TestHangUpShowsBehindUnreadData(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	peer, err := net.Dial("tcp", listener.Addr().String())
	require.NoError(t, err)
	socket, err := listener.Accept()
	require.NoError(t, err)
	defer socket.Close()
	require.False(t, Readable(socket))

	_, err = peer.Write([]byte("bye"))
	require.NoError(t, err)
	require.Eventually(t, func() bool { return Readable(socket) }, time.Minute, time.Millisecond)
	require.False(t, HungUp(socket))
	require.NoError(t, peer.Close())
	require.Eventually(t, func() bool { return HungUp(socket) }, time.Minute, time.Millisecond)
}

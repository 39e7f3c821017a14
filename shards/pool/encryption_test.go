package pool

import (
	"bytes"
	"io"
	"net"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/internal/wire"
)

// recordedServer is a socket that only gives a greeting, and claims to lead to an address.
type recordedServer struct {
	net.Conn
	greeting io.Reader
	address  string
}

func (s recordedServer) Read(p []byte) (int, error) { return s.greeting.Read(p) }
func (s recordedServer) RemoteAddr() net.Addr       { return &net.TCPAddr{IP: net.ParseIP(s.address)} }

func TestTLSIsUsedBeyondLoopbackIfOffered(t *testing.T) {
	for _, c := range []struct {
		address               string
		offered, off, encrypt bool
	}{
		{"192.0.2.1", true, false, true},
		{"192.0.2.1", false, false, false},
		{"192.0.2.1", true, true, false},
		{"127.0.0.1", true, false, false},
		{"::1", true, false, false},
	} {
		capabilities := mysql.CLIENT_PROTOCOL_41
		if c.offered {
			capabilities |= mysql.CLIENT_SSL
		}
		var sent bytes.Buffer
		server := wire.NewClient(&sent, 1024)
		require.NoError(t, server.WriteGreeting(wire.Greeting{
			Version: "8.4.2", ID: 7, Capabilities: capabilities, Salt: make([]byte, 20),
		}))
		require.NoError(t, server.Flush())

		config, socket, err := New(Config{NoTLS: c.off}).chooseTLS(
			recordedServer{greeting: bytes.NewReader(sent.Bytes()), address: c.address}, "")
		require.NoError(t, err)
		assert.Equal(t, c.encrypt, config != nil, c)
		read, err := io.ReadAll(socket)
		require.NoError(t, err)
		assert.Equal(t, sent.Bytes(), read, "the login must still get the greeting")
	}
}

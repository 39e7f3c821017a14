package harness

import (
	"net"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// Link passes TCP connections on to a server. While it is cut, their bytes wait, as on a network that has failed.
type Link struct {
	Address string
	cut     sync.RWMutex
}

// NewLink returns a link to an address, for the length of a test.
func NewLink(t testing.TB, to string) *Link {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	l := &Link{Address: listener.Addr().String()}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go l.serve(client, to)
		}
	}()
	return l
}

func (l *Link) serve(client net.Conn, to string) {
	server, err := net.Dial("tcp", to)
	if err != nil {
		l.await()
		_ = client.Close()
		return
	}
	go l.copy(client, server)
	l.copy(server, client)
}

func (l *Link) copy(to, from net.Conn) {
	defer to.Close()
	for buffer := make([]byte, 16<<10); ; {
		n, err := from.Read(buffer)
		l.await()
		if _, failure := to.Write(buffer[:n]); err != nil || failure != nil {
			return
		}
	}
}

// await returns once the link is whole.
func (l *Link) await() {
	l.cut.RLock()
	defer l.cut.RUnlock()
}

// Cut stops all traffic until mend is called, which may be more than once.
func (l *Link) Cut() (mend func()) {
	l.cut.Lock()
	return sync.OnceFunc(l.cut.Unlock)
}

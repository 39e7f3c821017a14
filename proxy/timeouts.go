package proxy

import (
	"errors"
	"net"
	"os"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
)

// deadlineSlack is how late a timeout may fire. It saves setting a new deadline for each command of a busy client.
const deadlineSlack = 250 * time.Millisecond

// timeoutConn applies the session's timeouts to a client's socket, so that a stalled client does not keep its locks and
// node connections. net_read_timeout and net_write_timeout apply during a command, and wait_timeout between commands.
type timeoutConn struct {
	net.Conn
	client                      *client
	readDeadline, writeDeadline time.Time
}

var errShutdown = sqlerr.New(mysql.ER_SERVER_SHUTDOWN, "Server shutdown in progress")

func (s *timeoutConn) Read(p []byte) (int, error) {
	session := s.client.session.Load()
	if session == nil {
		return s.Conn.Read(p)
	}
	for {
		limit, _, idle := session.NetTimeouts()
		if !s.client.busy() {
			limit = idle
		}
		if renew(&s.readDeadline, limit) {
			_ = s.SetReadDeadline(s.readDeadline) // fails only on a closed socket, which the read reports too
		}
		if s.client.server.engine.Clients.Draining() && !s.client.busy() && !session.InTransaction() {
			return 0, errShutdown
		}
		n, err := s.Conn.Read(p)
		if n > 0 || !errors.Is(err, os.ErrDeadlineExceeded) || !time.Now().Before(s.readDeadline) {
			return n, err
		}
		s.readDeadline = time.Time{} // the server moved the deadline forward when it began to drain
	}
}

func (s *timeoutConn) Write(p []byte) (int, error) {
	if session := s.client.session.Load(); session != nil {
		_, limit, _ := session.NetTimeouts()
		if renew(&s.writeDeadline, limit) {
			_ = s.SetWriteDeadline(s.writeDeadline)
		}
	}
	return s.Conn.Write(p)
}

// renew moves a deadline to limit from now, unless it is within the slack already. It reports whether it moved it.
func renew(deadline *time.Time, limit time.Duration) bool {
	if left := time.Until(*deadline); left >= limit && left <= limit+deadlineSlack {
		return false
	}
	*deadline = time.Now().Add(limit + deadlineSlack)
	return true
}

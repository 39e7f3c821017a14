package proxy

import (
	"errors"
	"net"
	"os"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
)

// deadlineSlack is how late a deadline may be, which spares a busy client a new one for each command.
const deadlineSlack = 250 * time.Millisecond

// impatientStream fails when a client stalls. In the middle of a command, where it holds node
// connections and locks, it has net_read_timeout or net_write_timeout, and between commands wait_timeout.
type impatientStream struct {
	net.Conn
	client                      *client
	readDeadline, writeDeadline time.Time
}

var errShutdown = sqlerr.New(mysql.ER_SERVER_SHUTDOWN, "Server shutdown in progress")

func (s *impatientStream) Read(p []byte) (int, error) {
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
		s.readDeadline = time.Time{} // the server has cut it short, as it began to drain
	}
}

func (s *impatientStream) Write(p []byte) (int, error) {
	if session := s.client.session.Load(); session != nil {
		if _, limit, _ := session.NetTimeouts(); renew(&s.writeDeadline, limit) {
			_ = s.SetWriteDeadline(s.writeDeadline)
		}
	}
	return s.Conn.Write(p)
}

// renew moves a deadline to limit from now, and reports false if it is near enough as it is.
func renew(deadline *time.Time, limit time.Duration) bool {
	if left := time.Until(*deadline); left >= limit && left <= limit+deadlineSlack {
		return false
	}
	*deadline = time.Now().Add(limit + deadlineSlack)
	return true
}

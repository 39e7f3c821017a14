package proxy

import (
	"net"
	"time"
)

// deadlineSlack is how late a deadline may be, which spares a busy client a new one for each reply.
const deadlineSlack = time.Second

// impatientStream fails when a client stalls in the middle of a command, since it would hold node
// connections and locks for as long. Between commands a client may be silent for ever.
type impatientStream struct {
	net.Conn
	client        *client
	readsAreTimed bool
	writeDeadline time.Time
}

func (s *impatientStream) Read(p []byte) (int, error) {
	// A deadline cannot be set on a closed socket, which the read reports too.
	if s.client.step.Load()%2 == 1 {
		limit, _ := s.client.session.NetTimeouts()
		_ = s.SetReadDeadline(time.Now().Add(limit))
		s.readsAreTimed = true
	} else if s.readsAreTimed {
		_ = s.SetReadDeadline(time.Time{})
		s.readsAreTimed = false
	}
	return s.Conn.Read(p)
}

func (s *impatientStream) Write(p []byte) (int, error) {
	_, limit := s.client.session.NetTimeouts()
	if left := time.Until(s.writeDeadline); left < limit || left > limit+deadlineSlack {
		s.writeDeadline = time.Now().Add(limit + deadlineSlack)
		_ = s.SetWriteDeadline(s.writeDeadline)
	}
	return s.Conn.Write(p)
}

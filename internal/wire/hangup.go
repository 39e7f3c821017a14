package wire

import (
	"net"
	"syscall"

	"golang.org/x/sys/unix"
)

// HungUp reports whether the peer has closed a socket, even if some of its data is still unread. It
// never blocks, and may be called while another goroutine uses the socket.
func HungUp(socket net.Conn) bool {
	return poll(socket, pollHangUp)&(pollHangUp|unix.POLLHUP|unix.POLLERR) != 0
}

// Readable reports whether a read from the socket would return at once, with data or an error.
func Readable(socket net.Conn) bool { return poll(socket, unix.POLLIN) != 0 }

func poll(socket net.Conn, events int16) int16 {
	conn, ok := socket.(syscall.Conn)
	if !ok {
		return 0
	}
	request := []unix.PollFd{{Events: events}}
	raw, err := conn.SyscallConn()
	if err == nil {
		err = raw.Control(func(fd uintptr) {
			request[0].Fd = int32(fd)
			_, _ = unix.Poll(request, 0) // a failed poll reports no event
		})
	}
	if err != nil {
		return unix.POLLERR
	}
	return request[0].Revents
}

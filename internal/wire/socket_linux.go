//go:build !race && (amd64 || arm64)

package wire

import (
	"io"
	"net"
	"os"
	"syscall"
	"unsafe"
)

// quickSocket reads and writes with raw system calls, which bypass Go's scheduler. The calls never block. But on a busy
// machine a write takes so long that the scheduler would treat it as blocked and hand the processor to another thread,
// which costs more than the write.
type quickSocket struct {
	*net.TCPConn
	raw              syscall.RawConn
	reading, writing transfer
}

// transfer is one direction of a socket.
type transfer struct {
	call  uintptr
	data  []byte
	moved int
	errno syscall.Errno
	try   func(fd uintptr) bool // the attempt method, stored so that calls do not allocate
}

// Quicken wraps a TCP socket to use raw system calls. The result allows one reader and one writer at a time.
func Quicken(socket net.Conn) net.Conn {
	tcp, ok := socket.(*net.TCPConn)
	if !ok {
		return socket
	}
	raw, err := tcp.SyscallConn()
	if err != nil {
		return socket
	}
	s := &quickSocket{
		TCPConn: tcp, raw: raw,
		reading: transfer{call: syscall.SYS_RECVFROM}, writing: transfer{call: syscall.SYS_SENDTO},
	}
	s.reading.try, s.writing.try = s.reading.attempt, s.writing.attempt
	return s
}

// attempt reports false if the socket is not ready.
func (t *transfer) attempt(fd uintptr) bool {
	for {
		n, _, errno := syscall.RawSyscall6(t.call, fd, uintptr(unsafe.Pointer(&t.data[0])), uintptr(len(t.data)),
			syscall.MSG_NOSIGNAL, 0, 0)
		if errno != syscall.EINTR {
			t.moved, t.errno = int(n), errno
			return errno != syscall.EAGAIN
		}
	}
}

func (t *transfer) outcome(name string, err error) (int, error) {
	t.data = nil
	if err != nil {
		return 0, err
	}
	if t.errno != 0 {
		return 0, os.NewSyscallError(name, t.errno)
	}
	return t.moved, nil
}

func (s *quickSocket) Read(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	s.reading.data = p
	n, err := s.reading.outcome("read", s.raw.Read(s.reading.try))
	if n == 0 && err == nil {
		return 0, io.EOF
	}
	return n, err
}

func (s *quickSocket) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		var n int
		s.writing.data = p[written:]
		n, err = s.writing.outcome("write", s.raw.Write(s.writing.try))
		written += n
	}
	return written, err
}

// Package wire speaks the command phase of the MySQL protocol, on both sides of the proxy.
//
// [Conn] frames packets. [Client] answers a client through one, and [Node] questions a MySQL server.
// Both sides end rows with the classic EOF packet, so rows pass between them unchanged. Logging in
// happens elsewhere, before a Conn is made. No type here is safe for concurrent use.
package wire

import (
	"errors"
	"fmt"
	"io"
	"slices"
)

const (
	headerSize = 4
	// maxFrame is the most that one header can announce. A full frame is continued by the next.
	maxFrame = 1<<24 - 1
)

// ErrTooLarge reports a packet beyond the connection's limit.
var ErrTooLarge = errors.New("packet too large")

// Conn reads and writes packets through buffers. After any error it is broken and keeps returning
// that error for the same direction.
type Conn struct {
	stream io.ReadWriter
	limit  int
	// sequence is the number that the next frame, read or written, must carry.
	sequence byte

	in         []byte // in[start:end] is received and not yet returned
	start, end int
	large      []byte // the last packet, if it did not fit in
	out        []byte

	readErr, writeErr error
}

// NewConn frames a stream with buffers of the given size, accepting packets of up to limit bytes.
func NewConn(stream io.ReadWriter, bufferSize, limit int) *Conn {
	return &Conn{stream: stream, limit: limit, in: make([]byte, bufferSize), out: make([]byte, 0, bufferSize)}
}

// Restart begins a new exchange, whose packets are numbered from zero.
func (c *Conn) Restart() {
	c.sequence, c.large = 0, nil
}

// Broken reports whether a read or write has failed.
func (c *Conn) Broken() bool { return c.readErr != nil || c.writeErr != nil }

// ReadPacket returns the next payload, which is valid until the next read.
func (c *Conn) ReadPacket() ([]byte, error) {
	if c.readErr != nil {
		return nil, c.readErr
	}
	payload, err := c.readPacket()
	c.readErr = err
	return payload, err
}

func (c *Conn) readPacket() ([]byte, error) {
	size, err := c.readHeader()
	if err != nil {
		return nil, err
	}
	if size <= min(len(c.in), c.limit) {
		return c.take(size)
	}
	c.large = c.large[:0]
	for {
		if len(c.large)+size > c.limit {
			return nil, ErrTooLarge
		}
		// Memory grows with the bytes that arrive, not with the size that a header claims.
		for left := size; left > 0; {
			piece, err := c.take(min(left, len(c.in)))
			if err != nil {
				return nil, err
			}
			if cap(c.large)-len(c.large) < len(piece) {
				c.large = slices.Grow(c.large, max(len(c.large), len(piece)))
			}
			c.large, left = append(c.large, piece...), left-len(piece)
		}
		if size < maxFrame {
			return c.large, nil
		}
		if size, err = c.readHeader(); err != nil {
			return nil, err
		}
	}
}

func (c *Conn) readHeader() (size int, err error) {
	header, err := c.take(headerSize)
	if err != nil {
		return 0, err
	}
	if header[3] != c.sequence {
		return 0, fmt.Errorf("got packet %d where %d was due", header[3], c.sequence)
	}
	c.sequence++
	return int(header[0]) | int(header[1])<<8 | int(header[2])<<16, nil
}

// take returns the next n bytes, which must fit in the buffer.
func (c *Conn) take(n int) ([]byte, error) {
	if c.end-c.start < n {
		c.start, c.end = 0, copy(c.in, c.in[c.start:c.end])
		got, err := io.ReadAtLeast(c.stream, c.in[c.end:], n-c.end)
		if err == io.EOF {
			// Callers use io.EOF for the end of the rows, so a closed socket must not look like it.
			return nil, io.ErrUnexpectedEOF
		} else if err != nil {
			return nil, err
		}
		c.end += got
	}
	c.start += n
	return c.in[c.start-n : c.start : c.start], nil
}

// WritePacket queues a payload. It reaches the peer when the buffer fills, or at [Conn.Flush].
func (c *Conn) WritePacket(payload []byte) error {
	return c.writePacket(nil, payload)
}

// writePacket queues a payload given as a short prefix and a body.
func (c *Conn) writePacket(prefix, body []byte) error {
	for {
		size := min(len(prefix)+len(body), maxFrame)
		c.write([]byte{byte(size), byte(size >> 8), byte(size >> 16), c.sequence})
		c.sequence++
		c.write(prefix)
		c.write(body[:size-len(prefix)])
		if size < maxFrame {
			return c.writeErr
		}
		prefix, body = nil, body[size-len(prefix):]
	}
}

func (c *Conn) write(data []byte) {
	for len(data) > cap(c.out)-len(c.out) {
		room := cap(c.out) - len(c.out)
		c.out, data = append(c.out, data[:room]...), data[room:]
		if c.Flush() != nil {
			return
		}
	}
	c.out = append(c.out, data...)
}

// Flush sends what has been queued.
func (c *Conn) Flush() error {
	if len(c.out) > 0 && c.writeErr == nil {
		_, c.writeErr = c.stream.Write(c.out)
	}
	c.out = c.out[:0]
	return c.writeErr
}

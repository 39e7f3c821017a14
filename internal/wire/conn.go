// Package wire speaks the MySQL protocol, on both sides of the proxy.
//
// [Conn] frames packets. [Client] is the server side of a connection, and honours the capabilities that the client
// chose at login. [Node] is the client side of a connection to a MySQL server. Rows pass between them unchanged.
// Authentication is decided elsewhere. No type here is safe for concurrent use.
package wire

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
)

const (
	headerSize = 4
	// maxFrame is the most that one header can announce. A full frame is continued by the next.
	maxFrame = 1<<24 - 1
	outSize  = 32 << 10
)

// outBuffers are borrowed from the first write to the flush, so that an idle connection holds none.
var outBuffers = sync.Pool{New: func() any { return new([outSize]byte) }}

// ErrTooLarge reports a packet beyond the connection's limit.
var ErrTooLarge = errors.New("packet too large")

// Conn reads and writes packets through buffers. After any error it is broken and keeps returning
// that error for the same direction.
type Conn struct {
	stream io.ReadWriter
	limit  int
	// sequence is the number that the next frame, read or written, must carry.
	sequence byte
	// resumes says that the next frame may carry any number, and forgotten counts replies to skip. See pipeline.go.
	resumes   bool
	forgotten int
	// compressor is stream, if that is compressed.
	compressor *compressor

	in         []byte // in[start:end] is received and not yet returned
	start, end int
	large      []byte // the last packet, if it was too large for the read buffer
	out        []byte
	// sends counts the times that out was written to the stream.
	sends int

	readErr, writeErr error
}

// NewConn frames a stream with a read buffer of the given size, accepting packets of up to limit bytes.
func NewConn(stream io.ReadWriter, bufferSize, limit int) *Conn {
	return &Conn{stream: stream, limit: limit, in: make([]byte, bufferSize)}
}

// SetLimit changes the size of the largest packet that is accepted.
func (c *Conn) SetLimit(limit int) { c.limit = limit }

// Layer puts another stream, such as TLS, on top of the present one. wrap is given the bytes that
// have been read ahead, which belong to the new layer.
func (c *Conn) Layer(wrap func(readAhead []byte) io.ReadWriter) {
	c.stream = wrap(slices.Clone(c.in[c.start:c.end]))
	c.start, c.end = 0, 0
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
	if c.compressor != nil {
		c.sequence = c.compressor.sequence
	}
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
		if err := c.readLarge(size); err != nil {
			return nil, err
		}
		if size < maxFrame {
			return c.large, nil
		}
		size, err = c.readHeader()
		if err != nil {
			return nil, err
		}
	}
}

// readLarge adds size bytes to large. Memory grows with the bytes that arrive, not with the size
// that a header claims.
func (c *Conn) readLarge(size int) error {
	ahead := min(size, c.end-c.start)
	c.large = append(c.large, c.in[c.start:c.start+ahead]...)
	c.start += ahead
	for left := size - ahead; left > 0; {
		have := len(c.large)
		piece := min(left, max(have, outSize))
		c.large = slices.Grow(c.large, piece)[:have+piece]
		left -= piece
		if _, err := io.ReadFull(c.stream, c.large[have:]); err != nil {
			return unexpected(err)
		}
	}
	return nil
}

// unexpected keeps a closed socket from looking like io.EOF, which callers use for the end of the rows.
func unexpected(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

func (c *Conn) readHeader() (size int, err error) {
	header, err := c.take(headerSize)
	if err != nil {
		return 0, err
	}
	if c.resumes {
		c.sequence, c.resumes = header[3], false
	}
	// Under compression only the outer frames' numbers count.
	if header[3] != c.sequence && c.compressor == nil {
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
		if err != nil {
			return nil, unexpected(err)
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
	if c.out == nil {
		c.out = outBuffers.Get().(*[outSize]byte)[:0]
	}
	for len(data) > outSize-len(c.out) && c.writeErr == nil {
		room := outSize - len(c.out)
		_, c.writeErr = c.stream.Write(append(c.out, data[:room]...))
		c.out, data, c.sends = c.out[:0], data[room:], c.sends+1
	}
	if c.writeErr == nil {
		c.out = append(c.out, data...)
	}
}

// Flush sends what has been queued.
func (c *Conn) Flush() error {
	if c.out == nil {
		return c.writeErr
	}
	if len(c.out) > 0 && c.writeErr == nil {
		_, c.writeErr = c.stream.Write(c.out)
		c.sends++
	}
	outBuffers.Put((*[outSize]byte)(c.out[:outSize]))
	c.out = nil
	return c.writeErr
}

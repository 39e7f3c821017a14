package wire

import (
	"bytes"
	"compress/zlib"
	"errors"
	"io"
	"sync"

	"github.com/klauspost/compress/zstd"
)

const (
	compressedHeaderSize = 7
	// minCompressed is the size below which MySQL, too, sends a frame as it is.
	minCompressed = 50
)

// A Codec is a way of compressing a connection. It is safe for concurrent use.
type Codec struct {
	compress func(dst, data []byte) []byte
	// expand fills dst exactly.
	expand func(dst, data []byte) error
}

var errWrongSize = errors.New("a compressed frame is not of its stated size")

// A compressor's tables take far more memory than all else that a client has, so they are shared.
var (
	zlibWriters = sync.Pool{New: func() any {
		w, _ := zlib.NewWriterLevel(nil, zlib.BestSpeed) // fails only for an unknown level
		return w
	}}
	zstdEncoder = sync.OnceValue(func() *zstd.Encoder {
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest)) // fails only for invalid options
		return e
	})
	zstdDecoder = sync.OnceValue(func() *zstd.Decoder {
		d, _ := zstd.NewReader(nil, zstd.WithDecodeAllCapLimit(true))
		return d
	})
)

// The codecs of CLIENT_COMPRESS and CLIENT_ZSTD_COMPRESSION_ALGORITHM.
var (
	Zlib = &Codec{
		compress: func(dst, data []byte) []byte {
			buffer, w := bytes.NewBuffer(dst), zlibWriters.Get().(*zlib.Writer)
			defer zlibWriters.Put(w)
			w.Reset(buffer)
			_, _ = w.Write(data) // writing to memory cannot fail
			_ = w.Close()
			return buffer.Bytes()
		},
		expand: func(dst, data []byte) error {
			r, err := zlib.NewReader(bytes.NewReader(data))
			if err == nil {
				_, err = io.ReadFull(r, dst)
			}
			if err != nil {
				return err
			}
			// Reading to the end verifies the checksum.
			if n, err := r.Read(make([]byte, 1)); n > 0 || !errors.Is(err, io.EOF) {
				return errWrongSize
			}
			return nil
		},
	}
	Zstd = &Codec{
		compress: func(dst, data []byte) []byte { return zstdEncoder().EncodeAll(data, dst) },
		expand: func(dst, data []byte) error {
			expanded, err := zstdDecoder().DecodeAll(data, dst[:0])
			if err == nil && len(expanded) != len(dst) {
				return errWrongSize
			}
			copy(dst, expanded)
			return err
		},
	}
)

// compressor is a stream of compressed frames. It reads a frame only when the last is used up, so
// that the reply to each of several pipelined commands continues that command's numbers.
type compressor struct {
	io.Reader
	io.Writer
	codec    *Codec
	sequence byte
	unread   []byte
}

// Compress makes all that follows pass through a codec.
func (c *Conn) Compress(codec *Codec) {
	c.Layer(func(readAhead []byte) io.ReadWriter {
		c.compressor = &compressor{
			Reader: io.MultiReader(bytes.NewReader(readAhead), c.stream), Writer: c.stream, codec: codec,
		}
		return c.compressor
	})
}

func (c *compressor) Read(p []byte) (int, error) {
	for len(c.unread) == 0 {
		c.unread = nil
		if err := c.readFrame(); err != nil {
			return 0, err
		}
	}
	n := copy(p, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}

func (c *compressor) readFrame() error {
	var header [compressedHeaderSize]byte
	if _, err := io.ReadFull(c.Reader, header[:]); err != nil {
		return err
	}
	var frame bytes.Buffer
	if _, err := io.CopyN(&frame, c.Reader, int64(littleEndian(header[:3]))); err != nil {
		return err
	}
	c.sequence = header[3] + 1
	size := littleEndian(header[4:])
	if size == 0 {
		c.unread = frame.Bytes()
		return nil
	}
	expanded := make([]byte, size)
	if err := c.codec.expand(expanded, frame.Bytes()); err != nil {
		return err
	}
	c.unread = expanded
	return nil
}

// Write sends one frame. A [Conn] never writes more at once than a frame holds.
func (c *compressor) Write(p []byte) (int, error) {
	frame := make([]byte, compressedHeaderSize, compressedHeaderSize+len(p))
	size := len(p)
	if size >= minCompressed {
		frame = c.codec.compress(frame, p)
	}
	if size < minCompressed || len(frame) >= compressedHeaderSize+size {
		frame = append(frame[:compressedHeaderSize], p...)
		size = 0 // marks a frame that is not compressed
	}
	stored := len(frame) - compressedHeaderSize
	copy(frame, []byte{
		byte(stored), byte(stored >> 8), byte(stored >> 16), c.sequence, byte(size), byte(size >> 8), byte(size >> 16),
	})
	c.sequence++
	if _, err := c.Writer.Write(frame); err != nil {
		return 0, err
	}
	return len(p), nil
}

package spill

import (
	"errors"
	"os"
)

// bufferLimit is the most that a [Buffer] keeps in memory.
const bufferLimit = 128 << 10

// Buffer is bytes that can be read and written at any offset. It moves to a temporary file when it grows large. The
// zero value is empty, and must be closed once it has been written.
type Buffer struct {
	memory []byte
	file   *os.File
	size   int64
}

// Size returns the offset of the end.
func (b *Buffer) Size() int64 { return b.size }

// Append adds bytes at the end.
func (b *Buffer) Append(pieces ...[]byte) (err error) {
	for _, data := range pieces {
		if b.file == nil && len(b.memory)+len(data) > bufferLimit {
			if b.file, err = newNamelessFile(); err != nil {
				return err
			}
			_, err = b.file.Write(b.memory)
			b.memory = nil
		}
		if b.file == nil {
			b.memory = append(b.memory, data...)
		} else {
			err = errors.Join(err, b.Overwrite(b.size, data))
		}
		b.size += int64(len(data))
	}
	return err
}

// Overwrite replaces the bytes at an offset.
func (b *Buffer) Overwrite(offset int64, data []byte) (err error) {
	if b.file == nil {
		copy(b.memory[offset:], data)
	} else {
		_, err = b.file.WriteAt(data, offset)
	}
	return err
}

// Read returns some bytes, which the caller must not change.
func (b *Buffer) Read(offset int64, length int) ([]byte, error) {
	if b.file == nil {
		return b.memory[offset:][:length:length], nil
	}
	data := make([]byte, length)
	_, err := b.file.ReadAt(data, offset)
	return data, err
}

// Truncate forgets all from an offset on.
func (b *Buffer) Truncate(size int64) {
	b.size = size
	if b.file == nil {
		b.memory = b.memory[:size]
	}
}

// Close empties the buffer and frees its file.
func (b *Buffer) Close() {
	if b.file != nil {
		_ = b.file.Close() // nothing in it is wanted any more
	}
	*b = Buffer{}
}

package shards

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"slices"
)

// spillThreshold is the most that one stream's buffer keeps in memory.
const spillThreshold = 4 << 20

// spillBuffer is a queue of rows that is filled and then read. Its older rows go to a temporary file.
type spillBuffer struct {
	memoryLimit int
	// file and then memory hold the rows, each after its length.
	file    *os.File
	spilled int64
	memory  []byte

	reader *bufio.Reader
	row    []byte
}

func (b *spillBuffer) add(row []byte) error {
	if len(b.memory) > b.memoryLimit {
		if err := b.spill(); err != nil {
			return fmt.Errorf("buffering a node's rows on disk: %w", err)
		}
	}
	b.memory = append(binary.AppendUvarint(b.memory, uint64(len(row))), row...)
	return nil
}

func (b *spillBuffer) spill() (err error) {
	if b.file == nil {
		b.file, err = os.CreateTemp("", "shoal-rows-")
		if err != nil {
			return err
		}
		// Without a name the file cannot outlive the process.
		if err := os.Remove(b.file.Name()); err != nil {
			return err
		}
	}
	if _, err := b.file.Write(b.memory); err != nil {
		return err
	}
	b.spilled, b.memory = b.spilled+int64(len(b.memory)), b.memory[:0]
	return nil
}

// next returns the oldest unread row, valid until the next call, or io.EOF.
func (b *spillBuffer) next() ([]byte, error) {
	if b.reader == nil {
		var rows io.Reader = bytes.NewReader(b.memory)
		if b.spilled > 0 {
			rows = io.MultiReader(io.NewSectionReader(b.file, 0, b.spilled), rows)
		}
		b.reader = bufio.NewReaderSize(rows, int(min(b.spilled+int64(len(b.memory)), 64<<10)))
	}
	size, err := binary.ReadUvarint(b.reader)
	if err != nil {
		return nil, err
	}
	b.row = slices.Grow(b.row[:0], int(size))[:size]
	if _, err := io.ReadFull(b.reader, b.row); err != nil {
		return nil, fmt.Errorf("reading a node's rows from disk: %v", err) //nolint:errorlint // It must not pass for io.EOF.
	}
	return b.row, nil
}

func (b *spillBuffer) close() {
	if b.file != nil {
		_ = b.file.Close() // nothing in it is wanted any more
	}
}

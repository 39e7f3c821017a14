// Package spill keeps rows in temporary files when they do not fit the memory budget.
//
// A [File] stores records, a [Queue] keeps its newest records in memory and the rest in a file, and a [Memory]
// counts what all queries and queues of the process hold.
package spill

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"slices"
)

const bufferSize = 32 << 10

// File is a temporary file of records, each preceded by its length. It has no name, so it cannot outlive the process.
type File struct {
	file   *os.File
	writer *bufio.Writer
	size   int64
}

// NewFile returns an empty file, which must be closed.
func NewFile() (*File, error) {
	file, err := newNamelessFile()
	if err != nil {
		return nil, err
	}
	return &File{file: file, writer: bufio.NewWriterSize(file, bufferSize)}, nil
}

func newNamelessFile() (*os.File, error) {
	file, err := os.CreateTemp("", "shoal-spill-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// Append adds a record. [File.Flush] reports a failure to write it.
func (f *File) Append(record []byte) {
	f.write(binary.AppendUvarint(f.writer.AvailableBuffer(), uint64(len(record))))
	f.write(record)
}

func (f *File) write(data []byte) {
	n, _ := f.writer.Write(data) // the writer keeps its first error
	f.size += int64(n)
}

// Flush makes the appended records readable.
func (f *File) Flush() error { return f.writer.Flush() }

// Size returns the offset at which the next record will start.
func (f *File) Size() int64 { return f.size }

// Truncate removes all records.
func (f *File) Truncate() error {
	f.size = 0
	f.writer.Reset(f.file)
	_, err := f.file.Seek(0, io.SeekStart)
	return errors.Join(err, f.file.Truncate(0))
}

// Close frees the file's space.
func (f *File) Close() {
	_ = f.file.Close() // nothing in it is wanted any more
}

// Section returns a reader of the flushed records between two offsets.
func (f *File) Section(start, end int64) *Reader {
	return newReader(io.NewSectionReader(f.file, start, end-start), end-start)
}

// Reader reads records in the order in which they were appended.
type Reader struct{ in *bufio.Reader }

func newReader(records io.Reader, size int64) *Reader {
	return &Reader{bufio.NewReaderSize(records, int(min(size, bufferSize)))}
}

// Next reads the next record into buffer, which it may grow. It returns io.EOF only after the last record.
func (r *Reader) Next(buffer []byte) ([]byte, error) {
	size, err := binary.ReadUvarint(r.in)
	if err != nil {
		return nil, err
	}
	record := slices.Grow(buffer[:0], int(size))[:size]
	_, err = io.ReadFull(r.in, record)
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return record, err
}

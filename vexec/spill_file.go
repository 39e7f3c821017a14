package vexec

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"os"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
)

// spillFile holds runs of records, each a key and a row. It has no name, so it cannot outlive the process.
type spillFile struct {
	file   *os.File
	writer *bufio.Writer
	size   int64
}

const spillBuffer = 32 << 10

func (a *accounts) newFile() (*spillFile, error) {
	file, err := os.CreateTemp("", "shoal-spill-")
	if err != nil {
		return nil, spillError(err)
	}
	f := &spillFile{file: file, writer: bufio.NewWriterSize(file, spillBuffer)}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.files = append(a.files, f)
	return f, spillError(os.Remove(file.Name()))
}

func spillError(err error) error {
	if err == nil {
		return nil
	} else if failed, ok := errors.AsType[*os.PathError](err); ok {
		err = failed.Err
	}
	return sqlerr.New(mysql.ER_ERROR_ON_WRITE,
		"Error using a temporary file for rows that exceed shoal_query_memory: %v", err)
}

func (f *spillFile) close() { _ = f.file.Close() } // nothing in it is wanted any more

func (f *spillFile) empty() error {
	f.size = 0
	f.writer.Reset(f.file)
	_, err := f.file.Seek(0, io.SeekStart)
	return spillError(errors.Join(err, f.file.Truncate(0)))
}

// write adds a record. The writer keeps any error for endRun.
func (f *spillFile) write(key, row []byte) {
	head := binary.AppendUvarint(binary.AppendUvarint(f.writer.AvailableBuffer(), uint64(len(key))), uint64(len(row)))
	for _, part := range [][]byte{head, key, row} {
		n, _ := f.writer.Write(part)
		f.size += int64(n)
	}
}

// run is a stretch of a file. Its level counts the merges that made it.
type run struct {
	start, end int64
	level      int
}

func (f *spillFile) endRun(start int64, level int) (run, error) {
	return run{start, f.size, level}, spillError(f.writer.Flush())
}

// runReader stands at one record of a run.
type runReader struct {
	in       *bufio.Reader
	key, row []byte
}

func (f *spillFile) open(r run) *runReader {
	size := r.end - r.start
	return &runReader{in: bufio.NewReaderSize(io.NewSectionReader(f.file, r.start, size), int(min(size, spillBuffer)))}
}

// next moves to the next record, and reports whether there is one.
func (r *runReader) next() (bool, error) {
	keySize, err := binary.ReadUvarint(r.in)
	if errors.Is(err, io.EOF) {
		return false, nil
	}
	rowSize, rowErr := binary.ReadUvarint(r.in)
	if err = errors.Join(err, rowErr); err != nil {
		return false, spillError(err)
	}
	record := slices.Grow(r.key[:0], int(keySize+rowSize))[:keySize+rowSize]
	_, err = io.ReadFull(r.in, record)
	r.key, r.row = record[:keySize], record[keySize:]
	return true, spillError(err)
}

// appendRow encodes a row as it is in memory, hidden digits and all.
func appendRow(dst []byte, vectors []*types.Vector, row int32) []byte {
	for _, v := range vectors {
		if v.Nulls[row] {
			dst = append(dst, 0)
			continue
		}
		dst = append(dst, 1)
		switch v.Type.Kind.Storage() {
		case types.InInts:
			dst = binary.AppendVarint(dst, v.Ints[row])
		case types.InFloats:
			dst = binary.LittleEndian.AppendUint64(dst, math.Float64bits(v.Floats[row]))
		case types.InDecimals:
			dst = v.Decimals[row].AppendPacked(dst)
		case types.InBytes:
			dst = append(binary.AppendUvarint(dst, uint64(len(v.Bytes[row]))), v.Bytes[row]...)
		}
	}
	return dst
}

// addEncoded adds a row that appendRow made.
func (t *table) addEncoded(data []byte) {
	row := int32(t.rows)
	t.rows++
	t.bytes += len(data) + slotSize*len(t.cols)
	for _, v := range t.cols {
		v.Resize(t.rows)
		present := data[0] == 1
		data = data[1:]
		if !present {
			v.SetNull(row)
			continue
		}
		switch v.Type.Kind.Storage() {
		case types.InInts:
			value, n := binary.Varint(data)
			v.Ints[row], data = value, data[n:]
		case types.InFloats:
			v.Floats[row], data = math.Float64frombits(binary.LittleEndian.Uint64(data)), data[8:]
		case types.InDecimals:
			data = v.Decimals[row].Unpack(data)
		case types.InBytes:
			size, n := binary.Uvarint(data)
			v.SetBytes(row, data[n:n+int(size)])
			data = data[n+int(size):]
		}
	}
}

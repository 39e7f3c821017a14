package vexec

import (
	"encoding/binary"
	"errors"
	"io"
	"os"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/spill"
	"github.com/shoal-sql/shoal/internal/sqlerr"
)

// newFile returns a spill file that is closed when the execution ends.
func (r *resources) newFile() (*spill.File, error) {
	file, err := spill.NewFile()
	if err != nil {
		return nil, spillError(err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.files = append(r.files, file)
	return file, nil
}

// spillError returns the client's error for a failure of a spill file, without the file's path.
func spillError(err error) error {
	if err == nil {
		return nil
	}
	if failed, ok := errors.AsType[*os.PathError](err); ok {
		err = failed.Err
	}
	return sqlerr.New(mysql.ER_ERROR_ON_WRITE,
		"Error using a temporary file for rows that exceed shoal_query_memory: %v", err)
}

// run is a section of a spill file whose records are sorted by key. Its level counts the merges that made it.
type run struct {
	start, end int64
	level      int
}

// appendKey begins a record. The encoded row follows the key.
func appendKey(record, key []byte) []byte {
	return append(binary.AppendUvarint(record, uint64(len(key))), key...)
}

// runReader reads the records of a run.
type runReader struct {
	records *spill.Reader
	// record is the current record, and key and row are its parts.
	record, key, row []byte
}

// next moves to the next record, and reports whether there is one.
func (r *runReader) next() (bool, error) {
	record, err := r.records.Next(r.record)
	if errors.Is(err, io.EOF) {
		return false, nil
	}
	if err != nil {
		return false, spillError(err)
	}
	keySize, start := binary.Uvarint(record)
	end := start + int(keySize)
	r.record, r.key, r.row = record, record[start:end], record[end:]
	return true, nil
}

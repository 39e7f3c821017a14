package event

import (
	"bytes"
	"errors"
	"io"

	"github.com/go-mysql-org/go-mysql/replication"
	"github.com/klauspost/compress/zstd"
)

// Unpack passes on the events of a compressed transaction, one at a time.
func Unpack(payload []byte, visit func(Event) error) error {
	c := Cursor{Rest: payload}
	for c.Packed() != replication.OTW_PAYLOAD_HEADER_END_MARK {
		c.Bytes(c.Packed())
	}
	events, err := zstd.NewReader(bytes.NewReader(c.Rest), zstd.WithDecoderConcurrency(1))
	if err != nil {
		return err
	}
	defer events.Close()
	for raw := make([]byte, HeaderSize); ; {
		var header replication.EventHeader
		if _, err := io.ReadFull(events, raw); errors.Is(err, io.EOF) {
			return c.Err()
		} else if err := errors.Join(err, header.Decode(raw)); err != nil {
			return err
		}
		e := Event{header.EventType, header.Timestamp, header.Flags, make([]byte, header.EventSize-HeaderSize)}
		if _, err := io.ReadFull(events, e.Body); err != nil {
			return err
		}
		if err := visit(e); err != nil {
			return err
		}
	}
}

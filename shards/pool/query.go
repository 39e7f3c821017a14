package pool

import (
	"errors"
	"io"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/wire"
)

// Query runs a small statement on a connection that no client has, and returns its rows. NULL is an empty string.
func (c *Conn) Query(sql string) (rows [][]string, err error) {
	if err := c.Send(mysql.COM_QUERY, []byte(sql)); err != nil {
		return nil, err
	}
	columns, err := c.ReadReply()
	if err != nil || columns == 0 {
		return nil, err
	}
	if _, err := c.ReadColumns(columns); err != nil {
		return nil, err
	}
	for {
		payload, err := c.ReadItem()
		if errors.Is(err, io.EOF) {
			return rows, nil
		}
		if err != nil {
			return nil, err
		}
		row := make([]string, columns)
		for i := range row {
			field, _, rest, ok := wire.NextField(payload)
			if !ok {
				return nil, wire.ErrMalformed
			}
			row[i], payload = string(field), rest
		}
		rows = append(rows, row)
	}
}

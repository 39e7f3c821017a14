package wire

import (
	"io"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
)

// RequestFile asks the client for the file of a LOAD DATA LOCAL. The file must be closed before the
// statement is answered; Close reads and drops whatever is left of it.
func (c *Client) RequestFile(name string) (io.ReadCloser, error) {
	if !c.Has(mysql.CLIENT_LOCAL_FILES) {
		const localFilesDisabled = 3948
		return nil, &sqlerr.Error{Code: localFilesDisabled, State: "42000",
			Message: "Loading local data is disabled; this must be enabled on both the client and server sides"}
	}
	if err := c.writePacket([]byte{nullMark}, []byte(name)); err != nil {
		return nil, err
	}
	return &clientFile{conn: c.Conn}, c.Flush()
}

// clientFile reads the packets of a file up to the empty one that ends it.
type clientFile struct {
	conn   *Conn
	unread []byte
	ended  bool
}

func (f *clientFile) Read(p []byte) (n int, err error) {
	for len(f.unread) == 0 {
		if f.ended {
			return 0, io.EOF
		}
		f.unread, err = f.conn.ReadPacket()
		if err != nil {
			return 0, err
		}
		f.ended = len(f.unread) == 0
	}
	n = copy(p, f.unread)
	f.unread = f.unread[n:]
	return n, nil
}

func (f *clientFile) Close() error {
	_, err := io.Copy(io.Discard, f)
	return err
}

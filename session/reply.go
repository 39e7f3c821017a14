package session

import (
	"unicode/utf8"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/internal/wire"
)

// replyOK answers a statement that has no rows. It supplies the count of warnings, and takes an
// insert id as the new LAST_INSERT_ID().
func (s *Session) replyOK(out *wire.Client, ok wire.OK) error {
	s.rowCount, ok.Warnings = int64(ok.AffectedRows), s.collectWarnings()
	if ok.LastInsertID != 0 {
		s.SetLastInsertID(ok.LastInsertID)
	}
	s.showStatus(out)
	s.reportChanges(out)
	return out.WriteOK(ok)
}

// showStatus makes the reply tell of the session as it is now.
func (s *Session) showStatus(out *wire.Client) {
	out.Status = out.Status&mysql.SERVER_MORE_RESULTS_EXISTS | s.Status()
}

// endRows ends a result of the given number of rows.
func (s *Session) endRows(out *wire.Client, rows uint64) error {
	s.rowCount, s.foundRows = -1, rows
	s.showStatus(out)
	return out.EndRows(s.collectWarnings())
}

func (s *Session) replyError(out *wire.Client, err error) {
	e := *s.unshadowed(err)
	s.rowCount = -1
	s.warn(sqlerr.Warning{Level: "Error", Code: e.Code, Message: e.Message})
	e.Message = string(s.inResultCharset(e.Message))
	_ = out.WriteError(&e) // the flush reports it
}

// inResultCharset converts a message for the client. One that is not UTF-8 came from a node that has
// converted it already.
func (s *Session) inResultCharset(message string) []byte {
	if !utf8.ValidString(message) {
		return []byte(message)
	}
	return types.Transcode([]byte(message), types.Utf8mb4Default, s.state.results)
}

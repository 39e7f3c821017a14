package session

import (
	"context"
	"strconv"
	"unicode/utf8"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/internal/wire"
)

// relay has a node answer the client.
func (s *Session) relay(ctx context.Context, node int, sql []byte, out *wire.Client) error {
	relayed, err := s.conns.Relay(ctx, node, sql, out)
	switch {
	case err != nil:
		return err
	case relayed.HasRows:
		s.rowCount, s.foundRows = -1, relayed.Rows
	default:
		s.rowCount = int64(relayed.OK.AffectedRows)
		if id := relayed.OK.LastInsertID; id != 0 && s.wasGenerated(ctx, node, id) {
			s.SetLastInsertID(id)
		}
	}
	return nil
}

// wasGenerated tells a generated id from one that the statement supplied, which a node reports alike.
// It leaves the connection's own LAST_INSERT_ID at zero, so the next client's answer is its own too.
func (s *Session) wasGenerated(ctx context.Context, node int, id uint64) bool {
	result, err := s.conns.Fetch(context.WithoutCancel(ctx), node, "SELECT LAST_INSERT_ID(), LAST_INSERT_ID(0) LIMIT 1")
	return err != nil || string(result.Rows[0][0]) == strconv.FormatUint(id, 10)
}

// replyOK answers a statement that has no rows. It supplies the count of warnings, and takes an
// insert id as the new LAST_INSERT_ID().
func (s *Session) replyOK(out *wire.Client, ok wire.OK) error {
	s.rowCount, ok.Warnings = int64(ok.AffectedRows), s.collectWarnings()
	if ok.LastInsertID != 0 {
		s.SetLastInsertID(ok.LastInsertID)
	}
	out.Status = out.Status&mysql.SERVER_MORE_RESULTS_EXISTS | s.Status()
	return out.WriteOK(ok)
}

// endRows ends a result of the given number of rows.
func (s *Session) endRows(out *wire.Client, rows uint64) error {
	s.rowCount, s.foundRows = -1, rows
	return out.EndRows(s.collectWarnings())
}

func (s *Session) replyError(out *wire.Client, err error) {
	e := *sqlerr.From(err)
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

package admin

import (
	"github.com/shoal-sql/shoal/internal/mdl"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/session/txncontrol"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// Flush answers FLUSH.
func Flush(c *stmt.Context) error {
	in := c.Input()
	first := afterLogOption(in)
	if in.IsAny(first, "TABLE", "TABLES") {
		return flushTables(c, first)
	}
	subjects := in.Split(in.From(first))
	if len(subjects) == 0 {
		return in.SyntaxError(1)
	}
	var logs []lex.Span
	for _, subject := range subjects {
		switch {
		case subject.Len() <= 2 && in.Is(subject.To-1, "LOGS"):
			logs = append(logs, subject)
		case subject.Len() != 1 || !in.IsAny(subject.From, "PRIVILEGES", "USER_RESOURCES"):
			return c.Refuse(stmt.UpperWords(c.Text, subject.From+1))
		}
	}
	for _, subject := range logs {
		if err := flushOnNodes(c, subject); err != nil {
			return err
		}
	}
	if len(logs) < len(subjects) {
		if err := c.Directory.Flush(c.Ctx); err != nil {
			return err
		}
	}
	return c.ReplyOK(wire.OK{})
}

func flushTables(c *stmt.Context, subject int) error {
	text, end := c.Text, len(c.Text.Tokens)
	switch {
	case text.Is(end-3, "WITH", "READ", "LOCK"):
		return txncontrol.FlushWithReadLock(c, lex.Span{From: subject + 1, To: end - 3})
	case text.Find(subject, "FOR") >= 0:
		return c.Refuse("FLUSH TABLES ... FOR EXPORT")
	case text.Find(subject, "WITH") >= 0:
		return text.SyntaxError(text.Find(subject, "WITH") + 1)
	}
	if subject+1 == end {
		// A dump begins with this. On a node it would make each transaction's next statement wait for the statements
		// that are running, which may be waiting for that transaction's rows.
		return c.ReplyOK(wire.OK{})
	}
	if err := flushOnNodes(c, lex.Span{From: subject, To: end}); err != nil {
		return err
	}
	return c.ReplyOK(wire.OK{})
}

// flushOnNodes keeps the statement out of the nodes' binary logs, where it would be a change without rows.
func flushOnNodes(c *stmt.Context, subject lex.Span) error {
	snapshot, err := c.Lock(mdl.Read)
	for node := 0; err == nil && node < len(snapshot.Nodes); node++ {
		_, err = c.Fetch(shards.On(node), "FLUSH LOCAL "+c.Input().Source(subject))
	}
	return err
}

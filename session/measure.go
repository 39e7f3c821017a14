package session

import (
	"bytes"
	"context"
	"log/slog"
	"net"
	"strings"
	"time"

	"github.com/shoal-sql/shoal/internal/metrics"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// SlowLog says which statements are logged, and where.
type SlowLog struct {
	// Threshold is the least time that a logged statement took. With 0 none is.
	Threshold time.Duration
	Logger    *slog.Logger
}

// measurement is the statement that is being timed.
type measurement struct {
	start time.Time
	// shape is nil until the statement has been found valid and allowed.
	shape   *metrics.Shape
	outline []byte
}

// startMeasuring is called again for a statement that another runs, as EXECUTE does. The inner one counts.
func (s *Session) startMeasuring(text *lex.Text) {
	m := &s.measurement
	if m.shape == nil {
		m.start = time.Now()
	}
	m.outline = text.AppendDigest(m.outline[:0])
	m.shape = s.engine.Statements.Find(s.database, m.outline, func(outline []byte) string {
		return strings.ToValidUTF8(s.inUTF8(withoutSecrets(bytes.Clone(outline), text.Mode)), "\uFFFD")
	})
}

// endMeasuring counts the statement that has just given back its connections.
func (s *Session) endMeasuring(err error) {
	m, usage := &s.measurement, s.conns.TakeUsage()
	sample := metrics.Sample{Start: m.start, Nodes: usage.Nodes, Rows: usage.Rows, Failed: err != nil}
	if m.shape != nil {
		sample.Took = time.Since(m.start)
	} else if err == nil {
		return // a command that is not SQL
	}
	s.engine.Statements.Record(m.shape, sample)
	if threshold := s.engine.SlowLog.Threshold; threshold > 0 && sample.Took >= threshold {
		s.logSlow(sample, err)
	}
	m.shape = nil
}

// logSlow leaves out the literals, which may be passwords or personal data.
func (s *Session) logSlow(sample metrics.Sample, err error) {
	attributes := []slog.Attr{
		slog.Float64("seconds", float64(sample.Took.Microseconds())/1e6), slog.Int("nodes", sample.Nodes),
		slog.Uint64("rows_pulled", sample.Rows),
		slog.Uint64("connection", uint64(s.login.ID)), slog.String("user", s.login.User),
		slog.String("client", net.JoinHostPort(s.login.Host, s.login.Port)), slog.String("db", s.database),
	}
	if err != nil {
		attributes = append(attributes, slog.Int("error", int(sqlerr.From(err).Code)))
	}
	s.engine.SlowLog.Logger.LogAttrs(context.Background(), slog.LevelWarn, "slow statement",
		append(attributes, slog.String("statement", s.measurement.shape.Text()))...)
}

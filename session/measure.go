package session

import (
	"bytes"
	"context"
	"log/slog"
	"strings"
	"time"

	"github.com/shoal-sql/shoal/internal/metrics"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/session/registry"
	"github.com/shoal-sql/shoal/session/stmt"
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
	// counter is nil until the statement has been authorized.
	counter *metrics.Counter
	digest  []byte
}

// startMeasuring is called a second time for the statement that an EXECUTE runs, which then counts in its place.
func (s *Session) startMeasuring(c *stmt.Context) {
	m := &s.measurement
	if m.counter == nil {
		m.start = time.Now()
	}
	m.digest = c.Text.AppendDigest(m.digest[:0])
	m.counter = s.engine.Statements.Find(c.Database(), m.digest, func(digest []byte) string {
		shown := registry.WithoutSecrets(bytes.Clone(digest), c.Text.Mode)
		return strings.ToValidUTF8(c.Settings.ToUTF8(shown), "\uFFFD")
	})
}

// endMeasuring counts the statement that has just given back its connections.
func (s *Session) endMeasuring(c *stmt.Context, err error) {
	m, usage := &s.measurement, c.Conns.TakeUsage()
	sample := metrics.Sample{Start: m.start, Nodes: usage.Nodes, Rows: usage.Rows, Failed: err != nil}
	if m.counter != nil {
		sample.Took = time.Since(m.start)
	} else if err == nil {
		return // a command that is not SQL
	}
	s.engine.Statements.Record(m.counter, sample)
	var logged []slog.Attr
	if threshold := s.engine.SlowLog.Threshold; threshold > 0 && sample.Took >= threshold {
		logged = s.slowLogEntry(sample, err)
	}
	if m.counter != nil && !s.engine.examiner.submit(m.counter, sample, usage, logged) && logged != nil {
		s.engine.SlowLog.write(logged)
	}
	m.counter = nil
}

// slowLogEntry leaves out the literals, which may be passwords or personal data.
func (s *Session) slowLogEntry(sample metrics.Sample, err error) []slog.Attr {
	attributes := []slog.Attr{
		slog.Float64("seconds", float64(sample.Took.Microseconds())/1e6),
		slog.Int("nodes", sample.Nodes),
		slog.Uint64("rows_pulled", sample.Rows),
		slog.Uint64("connection", uint64(s.client.ID)),
		slog.String("user", s.client.User),
		slog.String("client", s.client.Address()),
		slog.String("db", s.client.SessionSettings().Database()),
	}
	if err != nil {
		attributes = append(attributes, slog.Int("error", int(sqlerr.From(err).Code)))
	}
	return append(attributes, slog.String("statement", s.measurement.counter.Text()))
}

func (l *SlowLog) write(entry []slog.Attr) {
	l.Logger.LogAttrs(context.Background(), slog.LevelWarn, "slow statement", entry...)
}

package interpreter

import (
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/programs"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/session/stmt"
)

// results passes the result sets of a CALL's statements on to the client, and drops their OKs.
type results struct {
	wire.Sink
	// accepted says that the client can take several results.
	accepted bool
	// status has further flags for the next result.
	status uint16
	// open says that a result has begun and not ended.
	open bool
}

// packetResults is for a client that takes packets undecoded.
type packetResults struct {
	*results
	packets wire.PacketSink
}

func newResults(c *stmt.Context) *results {
	return &results{Sink: c.Sink, accepted: c.Has(mysql.CLIENT_MULTI_RESULTS | mysql.CLIENT_MULTI_STATEMENTS)}
}

// sink returns the sink for a statement of a program. r is nil if the program has no client to send rows to.
func (r *results) sink(running *stmt.Invocation) wire.Sink {
	switch {
	case running.InStatement:
		for running.Caller != nil && running.Caller.InStatement && running.Program.Kind == programs.Procedure {
			running = running.Caller
		}
		return noResults{sqlerr.New(mysql.ER_SP_NO_RETSET, "Not allowed to return a result set from a %s",
			strings.ToLower(running.Program.Kind))}
	case r == nil:
		return noResults{}
	case !r.accepted:
		return noResults{sqlerr.New(mysql.ER_SP_BADSELECT,
			"PROCEDURE %s can't return a result set in the given context", running.Program.Name)}
	}
	if packets, ok := r.Sink.(wire.PacketSink); ok {
		return packetResults{r, packets}
	}
	return r
}

// endPartial ends a result that an error has cut short, so that the program can go on.
func (r *results) endPartial() error {
	if r == nil || !r.open {
		return nil
	}
	return r.EndRows(0)
}

func (r *results) SetStatus(status uint16) { r.Sink.SetStatus(status | r.status) }

func (r *results) WriteOK(wire.OK) error { return nil }

func (r *results) WriteColumns(columns []wire.Column) error {
	r.open = true
	return r.Sink.WriteColumns(columns)
}

func (r *results) EndRows(warnings uint16) error {
	r.open = false
	return r.Sink.EndRows(warnings)
}

func (p packetResults) WriteColumnCount(n int) error {
	p.open = true
	return p.packets.WriteColumnCount(n)
}

func (p packetResults) WantsBinary() bool { return p.packets.WantsBinary() }

func (p packetResults) WritePacket(payload []byte) error { return p.packets.WritePacket(payload) }

func (p packetResults) EndColumns() error { return p.packets.EndColumns() }

func (p packetResults) CopyRow(payload []byte) error { return p.packets.CopyRow(payload) }

// noResults answers a result set with an error, or discards it if that is nil.
type noResults struct{ refusal error }

func (noResults) SetStatus(uint16) {}

func (noResults) WriteOK(wire.OK) error { return nil }

func (n noResults) WriteColumns([]wire.Column) error { return n.refusal }

func (n noResults) WriteRow([]byte) error { return n.refusal }

func (n noResults) EndRows(uint16) error { return n.refusal }

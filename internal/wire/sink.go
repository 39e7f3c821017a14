package wire

import "slices"

// Sink receives the reply to a statement: an OK, or results of text rows. After a write has failed, all later writes
// fail too, so a caller may check only the last.
type Sink interface {
	// SetStatus sets the server status that the following packets carry.
	SetStatus(status uint16)
	// WriteColumns starts a result.
	WriteColumns(columns []Column) error
	// WriteRow adds a row, built with [AppendField] and [AppendNull]. The sink must not keep it.
	WriteRow(text []byte) error
	// EndRows ends a result.
	EndRows(warnings uint16) error
	// WriteOK answers a statement that has no rows.
	WriteOK(ok OK) error
}

// PacketSink is a sink that also takes a node's packets undecoded.
type PacketSink interface {
	Sink
	// WantsBinary reports whether rows go out in the binary format of prepared statements.
	WantsBinary() bool
	// WriteColumnCount starts a result, whose definitions follow through WritePacket and end with EndColumns.
	WriteColumnCount(n int) error
	WritePacket(payload []byte) error
	EndColumns() error
	// CopyRow adds a row that is in the sink's own format.
	CopyRow(payload []byte) error
}

// Renamed returns the columns with the names of the headings, or unchanged if the counts differ. It lets a rewritten
// statement keep the column names of the original.
func Renamed(columns, headings []Column) []Column {
	if len(headings) != len(columns) {
		return columns
	}
	columns = slices.Clone(columns)
	for i := range columns {
		columns[i].Name = headings[i].Name
	}
	return columns
}

package spill

import "sync/atomic"

// Memory counts the bytes that all queries and queues of one process hold. A nil Memory has no limit.
type Memory struct {
	// Limit is the number of bytes past which all holders should spill, or 0 for no limit.
	Limit int64
	used  atomic.Int64
}

// Pressure says how the bytes in use compare with the limit.
type Pressure uint8

// The levels of pressure.
const (
	WithinLimit Pressure = iota
	OverLimit
	OverTwiceLimit
)

// Small is a size at which spilling frees too little to be worth a file.
const Small = 1 << 20

// Add counts bytes that were taken, or given back if negative, and returns the resulting pressure.
func (m *Memory) Add(bytes int64) Pressure {
	if m == nil {
		return WithinLimit
	}
	switch used := m.used.Add(bytes); {
	case m.Limit == 0 || used <= m.Limit:
		return WithinLimit
	case used <= 2*m.Limit:
		return OverLimit
	}
	return OverTwiceLimit
}

// Used returns the number of bytes in use.
func (m *Memory) Used() int64 { return m.used.Load() }

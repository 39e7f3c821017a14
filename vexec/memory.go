package vexec

import (
	"sync"
	"sync/atomic"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
)

// Memory is the room that the queries of one process share. The zero value has no limit.
type Memory struct {
	// Limit is the number of bytes past which all queries spill, and half of that past which they fail.
	Limit int64
	used  atomic.Int64
}

// Budget is the room of one query. The zero value has no limit.
type Budget struct {
	// Limit is the number of bytes past which its operators spill.
	Limit int64
	// Shared may be nil.
	Shared *Memory
}

// accounts are what one run holds, in memory and on disk.
type accounts struct {
	Budget
	used atomic.Int64

	mu    sync.Mutex
	files []*spillFile
}

// close gives everything back, however the run has ended.
func (a *accounts) close() {
	used := a.used.Swap(0)
	if a.Shared != nil {
		a.Shared.used.Add(-used)
	}
	for _, file := range a.files {
		file.close()
	}
}

// lease is one operator's share of the room.
type lease struct {
	*accounts
	held int64
}

// slack allows for the room that slices have to grow in, and for what they leave to the collector.
const slack = 2

// hold says how many bytes of data the operator has now, and reports whether it may keep them. One that
// has little may, since spilling it would not help.
func (l *lease) hold(bytes int) (fits bool, err error) {
	change := slack*int64(bytes) - l.held
	l.held += change
	used := l.used.Add(change)
	fits = l.Limit == 0 || used <= l.Limit || l.held <= l.Limit/16
	if l.Shared == nil {
		return fits, nil
	}
	const little = 1 << 20
	switch shared := l.Shared.used.Add(change); {
	case l.Shared.Limit == 0 || shared <= l.Shared.Limit || l.held <= little:
		return fits, nil
	case shared > 2*l.Shared.Limit && change > 0:
		return false, sqlerr.New(mysql.ER_OUT_OF_RESOURCES,
			"Out of memory: the proxy's queries hold twice the %d bytes that they may", l.Shared.Limit)
	}
	return false, nil
}

// release says that the operator has let go of its data.
func (l *lease) release() {
	if l.held != 0 {
		_, _ = l.hold(0) // only growth can fail
	}
}

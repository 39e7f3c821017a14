package pool

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// lease limits an endpoint's use to the time for which its server is known to have its role. Without one, the endpoint
// may be used at any time.
type lease struct {
	// expiry is nil while there is no lease.
	expiry atomic.Pointer[time.Time]

	leasing sync.Mutex
	// revoked is the time of the latest [Endpoint.Recheck], and recheck asks the watcher to look at the server again.
	revoked time.Time
	recheck func()
	// changed is nil unless somebody waits.
	changed chan struct{}
}

// Extend lets the endpoint be used until a time, on the strength of a check that began at another. From the first call
// on, the caller must soon either extend the lease again or close the endpoint. recheck asks it to hurry.
func (e *Endpoint) Extend(checked, until time.Time, recheck func()) {
	e.leasing.Lock()
	e.recheck = recheck
	if checked.After(e.revoked) {
		e.expiry.Store(&until)
	}
	e.leasing.Unlock()
	e.wakeWaiters()
}

// DropLease lets the endpoint be used at any time again.
func (e *Endpoint) DropLease() {
	e.leasing.Lock()
	e.expiry.Store(nil)
	e.leasing.Unlock()
	e.wakeWaiters()
}

// IsLeased reports whether the server can lose its role.
func (e *Endpoint) IsLeased() bool { return e.expiry.Load() != nil }

// Recheck ends the lease after a failure, so that requests wait until the server has been checked again.
func (e *Endpoint) Recheck() {
	e.leasing.Lock()
	defer e.leasing.Unlock()
	if e.IsLeased() {
		e.revoked = time.Now()
		e.expiry.Store(new(time.Time))
		e.recheck()
	}
}

// Confirm returns nil if the endpoint may be used now. If its lease has expired, it waits for the watcher's verdict.
func (e *Endpoint) Confirm(ctx context.Context) error {
	for !e.isSettled() {
		if changed := e.nextChange(); !e.isSettled() {
			select {
			case <-changed:
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		}
	}
	return e.Err()
}

func (e *Endpoint) isSettled() bool {
	expiry := e.expiry.Load()
	return expiry == nil || time.Until(*expiry) > 0 || e.Err() != nil
}

func (l *lease) nextChange() <-chan struct{} {
	l.leasing.Lock()
	defer l.leasing.Unlock()
	if l.changed == nil {
		l.changed = make(chan struct{})
	}
	return l.changed
}

func (l *lease) wakeWaiters() {
	l.leasing.Lock()
	defer l.leasing.Unlock()
	if l.changed != nil {
		close(l.changed)
		l.changed = nil
	}
}

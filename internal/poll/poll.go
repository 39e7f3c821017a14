// Package poll waits for a condition by checking it repeatedly, with growing pauses.
package poll

import (
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// Interval is the pause between two checks. It doubles from First up to Longest.
type Interval struct {
	First, Longest time.Duration
	// Jitter varies each pause by up to this fraction, so that rivals do not collide again.
	Jitter float64
}

// Every returns an interval that stays the same.
func Every(pause time.Duration) Interval { return Interval{First: pause, Longest: pause} }

var errNotYet = errors.New("not yet")

// Until calls check until it reports that it is done or fails. It calls check at least once, and returns the cause
// of ctx if that ends first.
func Until(ctx context.Context, interval Interval, check func() (done bool, err error)) error {
	pauses := &backoff.ExponentialBackOff{
		InitialInterval: interval.First, MaxInterval: interval.Longest,
		Multiplier: 2, RandomizationFactor: interval.Jitter,
	}
	_, err := backoff.Retry(ctx, func() (bool, error) {
		done, err := check()
		if err == nil && !done {
			return false, errNotYet
		}
		return done, backoff.Permanent(err)
	}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(0))
	return err
}

// Sleep waits for some time, unless ctx ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}

package poll

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestPausesDoubleUpToTheLongest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		var seconds []float64
		err := Until(t.Context(), Interval{First: time.Second, Longest: 4 * time.Second}, func() (bool, error) {
			seconds = append(seconds, time.Since(start).Seconds())
			return len(seconds) == 5, nil
		})
		assert.NoError(t, err)
		assert.Equal(t, []float64{0, 1, 3, 7, 11}, seconds)
	})
}

func TestAFailureEndsTheWait(t *testing.T) {
	failure := errors.New("broken")
	assert.Same(t, failure, Until(t.Context(), Every(time.Hour), func() (bool, error) { return false, failure }))
}

func TestACancelledContextGivesItsCauseAfterOneCheck(t *testing.T) {
	cause, checks := errors.New("killed"), 0
	ctx, cancel := context.WithCancelCause(t.Context())
	cancel(cause)
	assert.Same(t, cause, Until(ctx, Every(time.Hour), func() (bool, error) { checks++; return false, nil }))
	assert.Equal(t, 1, checks)
}

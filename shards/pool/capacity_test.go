package pool

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAPoolTakesWhatItsServerLeaves(t *testing.T) {
	for _, c := range []struct{ own, connected, want int }{
		{1, 7, 135}, {130, 136, 135}, {1, 61, 81}, {130, 148, 123}, {1, 141, 8}, {37, 149, 36}, {0, 151, 1},
	} {
		assert.Equal(t, c.want, serverLoad{151, c.connected}.capacity(c.own), c)
	}
	for capacity, want := range map[int][2]int{1: {1, 1}, 7: {7, 7}, 8: {6, 4}, 20: {16, 12}, 135: {127, 119}} {
		assert.Equal(t, want, [2]int{share(capacity, Transaction), share(capacity, Waiter)})
	}
}

func TestASemaphoreServesInOrderAndCanShrink(t *testing.T) {
	var s Semaphore
	s.Resize(2)
	require.True(t, s.TryAcquire())
	require.NoError(t, s.Acquire(t.Context()))
	first, gone, second := s.enqueue(), s.enqueue(), s.enqueue()
	s.withdraw(gone)
	s.Resize(1)
	s.Release()
	require.Len(t, s.waiters, 2)
	s.Release()
	<-first
	require.Len(t, s.waiters, 1)
	s.withdraw(first)
	<-second
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	require.ErrorIs(t, s.Acquire(ctx), context.Canceled)
	require.False(t, s.TryAcquire())
}

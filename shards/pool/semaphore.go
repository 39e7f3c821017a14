package pool

import (
	"context"
	"slices"
	"sync"
)

// Semaphore is a counting semaphore whose size can change. Waiters are served in order. The zero value has size 0.
type Semaphore struct {
	mu         sync.Mutex
	size, used int
	waiters    []chan struct{}
}

// TryAcquire takes a unit if one is free.
func (s *Semaphore) TryAcquire() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.used >= s.size {
		return false
	}
	s.used++
	return true
}

// Acquire waits for a unit. If ctx is done first, it returns the cause.
func (s *Semaphore) Acquire(ctx context.Context) error {
	turn := s.enqueue()
	select {
	case <-turn:
		return nil
	case <-ctx.Done():
		s.withdraw(turn)
		return context.Cause(ctx)
	}
}

// enqueue returns a channel that is closed when the caller has a unit.
func (s *Semaphore) enqueue() chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	turn := make(chan struct{})
	s.waiters = append(s.waiters, turn)
	s.serve()
	return turn
}

// withdraw leaves the queue, or gives the unit back if it has been granted meanwhile.
func (s *Semaphore) withdraw(turn chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if at := slices.Index(s.waiters, turn); at >= 0 {
		s.waiters = slices.Delete(s.waiters, at, at+1)
		return
	}
	s.used--
	s.serve()
}

// Release gives a unit back.
func (s *Semaphore) Release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.used--
	s.serve()
}

// Resize changes the number of units. Those that are in use beyond it stay so until they are released.
func (s *Semaphore) Resize(size int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.size = size
	s.serve()
}

// Load returns the number of units in use, and the size.
func (s *Semaphore) Load() (used, size int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.used, s.size
}

func (s *Semaphore) serve() {
	for ; len(s.waiters) > 0 && s.used < s.size; s.used++ {
		close(s.waiters[0])
		s.waiters = s.waiters[1:]
	}
}

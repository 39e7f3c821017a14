package window

import "time"

const (
	// agePeriod is how long a request may hold up a window, give or take one period, before it counts as slow.
	agePeriod = 10 * time.Millisecond
	// silentPeriods is how long a window keeps its place in the queue while it waits for an acknowledgement.
	silentPeriods = 25
)

// startAging runs a timer for as long as there are windows. So a request reads no clock.
func (t *Table) startAging() {
	if t.agedAt == 0 {
		t.agedAt = t.tick()
		time.AfterFunc(agePeriod, t.age)
	}
}

// age marks the requests that have been running for a whole period as slow, and the proxies that keep a window waiting
// as silent. Both only change how windows wait, so no guarantee depends on the timer.
func (t *Table) age() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, r := range t.requests {
		if r.Open && !r.Slow && r.openedAt < t.agedAt {
			r.Slow = true
			t.requestChanged(r)
		}
	}
	t.agedAt = 0
	for _, w := range t.windows {
		if !w.Stalled {
			t.startAging()
		}
		w.ages++
		for _, p := range t.peers {
			if w.waiting && w.ages >= silentPeriods && p.owesAcknowledgement(w) {
				p.silentUntil = max(p.silentUntil, w.ID)
			}
		}
	}
	t.advanceWindows()
}

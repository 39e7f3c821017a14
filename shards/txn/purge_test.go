package txn

import "testing"

func TestPurgeTakesOneBatchForEachPassOfRecovery(t *testing.T) {
	const backlog = 3
	var schedule purgeSchedule
	batches := 0
	for pass := 1; pass <= backlog+1; pass++ {
		schedule.runIfDue(func() (more bool) {
			batches++
			return batches < backlog
		})
		if want := min(pass, backlog); batches != want {
			t.Fatalf("%d batches were purged in %d passes, want %d", batches, pass, want)
		}
	}
}

package main

import (
	"runtime"
	"runtime/metrics"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestTheHeapMayGrowByAFixedAmountMoreThanGoWouldAllow(t *testing.T) {
	t.Setenv("GOGC", "")
	tuneGC()
	for _, live := range []int{8 << 20, 200 << 20} {
		data := make([]byte, live)
		runtime.GC()
		require.Eventually(t, func() bool {
			goal := []metrics.Sample{{Name: "/gc/heap/goal:bytes"}}
			metrics.Read(goal)
			extra := int(goal[0].Value.Uint64()) - 2*live
			return minGarbage*3/4 < extra && extra < 2*minGarbage
		}, time.Minute, time.Millisecond, "with %d live bytes", live)
		runtime.KeepAlive(data)
	}
}

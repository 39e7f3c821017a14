package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// minGarbage is how much the heap may always grow between two garbage collections. Go collects whenever the heap has
// doubled, which is very often for a proxy's live heap of a few megabytes.
const minGarbage = 24 << 20

// tuneGC sets the collector's target, and runs again after each collection. A fixed target will not do: it would let
// the heap of a large query grow to many times its memory limit. The GOGC environment variable overrides this.
func tuneGC() {
	if os.Getenv("GOGC") != "" {
		return
	}
	const smallestHeap = 4 << 20 // Go treats a smaller heap as this large
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(100 + int(100*minGarbage/max(live[0].Value.Uint64(), smallestHeap)))
	runtime.AddCleanup(new(*byte), func(struct{}) { tuneGC() }, struct{}{})
}

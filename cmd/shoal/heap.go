package main

import "runtime"

// ballast spaces out garbage collections. A proxy's live heap is a few megabytes, and Go collects each
// time that has doubled. These pages are never touched, so they take no memory.
var ballast []byte

func init() {
	ballast = make([]byte, 24<<20)
	runtime.KeepAlive(ballast)
}

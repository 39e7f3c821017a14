//go:build !failpoints

// Package failpoint lets tests stop the process at a chosen step of a commit or a schema change. It
// does nothing unless the binary is built with the tag failpoints.
package failpoint

// Reach marks a step.
func Reach(string) {}

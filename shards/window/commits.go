package window

import (
	"context"
	"slices"
)

// Commits is the commit windows that were open on some nodes at one time.
//
// Work that windows do not keep out, such as a statement that waited for a row lock, may see such a commit before it
// has reached all its nodes. That work must wait for those windows before its own result or commit can be seen.
type Commits struct {
	table *Table
	ended []<-chan struct{}
}

// Commits returns the commit windows that may be open on some nodes now.
func (t *Table) Commits(nodes ...int) Commits {
	t.mu.Lock()
	defer t.mu.Unlock()
	c := Commits{table: t}
	for _, w := range t.windows {
		mayBeOpen := w.Open || w.owner != nil
		if w.Kind == Commit && mayBeOpen && !w.Stalled && slices.ContainsFunc(nodes, w.covers) {
			c.ended = append(c.ended, w.ended)
		}
	}
	return c
}

// Await waits until the windows have ended, and until none has stalled on the nodes that it was made for.
func (c Commits) Await(ctx context.Context, nodes ...int) error {
	if len(c.ended) > 0 {
		ctx, cancel := context.WithTimeoutCause(ctx, WaitLimit, errWaitLimit)
		defer cancel()
		for _, ended := range c.ended {
			select {
			case <-ended:
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		}
	}
	for _, node := range nodes {
		if err := c.table.AwaitNode(ctx, node); err != nil {
			return err
		}
	}
	return nil
}

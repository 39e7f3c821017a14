package main

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/shoal-sql/shoal/internal/localnodes"
	"github.com/shoal-sql/shoal/internal/poll"
)

// restartDelay leaves the time to watch a failover before the server that was killed returns.
const restartDelay = 20 * time.Second

func formGroups(ctx context.Context, groups []localnodes.Group) error {
	forming, ctx := errgroup.WithContext(ctx)
	for _, group := range groups {
		forming.Go(func() error { return group.Form(ctx) })
	}
	return forming.Wait()
}

// keepRunning starts a member again whenever it has ended, as a service manager would, until ctx is done.
func keepRunning(ctx context.Context, group localnodes.Group, member *localnodes.Node) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-member.Exited():
		}
		fmt.Printf("The server at %s has ended. It will be started again in %v.\n", member.Address(), restartDelay)
		if poll.Sleep(ctx, restartDelay) != nil {
			return
		}
		err := member.Start(ctx)
		if err == nil {
			err = group.Join(ctx, member)
		}
		if err == nil {
			fmt.Printf("The server at %s is back in its group, as process %d.\n", member.Address(), member.ProcessID())
		} else if ctx.Err() == nil {
			fmt.Printf("%v\nA group that has lost its majority is formed anew when you restart shoal dev.\n", err)
		}
	}
}

func printGroups(ctx context.Context, groups []localnodes.Group) {
	victim := 0
	fmt.Print("\nEach node is a group of servers:\n\n")
	for i, group := range groups {
		for _, member := range group {
			role := member.Role(ctx)
			fmt.Printf("  node %d  %s  process %-7d  %s\n", i, member.Address(), member.ProcessID(), role)
			if i == 0 && role == "PRIMARY" {
				victim = member.ProcessID()
			}
		}
	}
	fmt.Printf("\nTo see a failover, run `kill -9 %d` and watch the status page or SELECT * FROM shoal.servers.\n",
		victim)
}

// Bench measures Shoal side by side with MySQL, on servers that it starts on this machine. It
// needs Linux, and sysbench and HAProxy on the PATH. docs/performance.md explains its figures.
//
//	go run ./bench [flags] [suite ...]
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"
)

var (
	seconds     = flag.Int("seconds", 5, "length of each run of sysbench or of order entry")
	tpchFolder  = flag.String("tpch", "", "`folder` with dbgen's .tbl or .tbl.xz files, and a .sql file for each query")
	copies      = flag.Int("copies", 10, "how many times the growth suite repeats the TPC-H rows")
	movedRows   = flag.Int("rows", 5_000_000, "how many rows the move suite loads and shards")
	alteredRows = flag.Int("altered-rows", 1_000_000, "how many rows the table of the alter suite has")
)

type suite struct {
	name      string
	needsTPCH bool
	run       func(*rig)
}

var suites = []suite{
	{"oltp", false, oltp},
	{"network", false, network},
	{"stream", false, stream},
	{"neighbour", false, neighbour},
	{"width", false, width},
	{"move", false, move},
	{"alter", false, alter},
	{"binlog", false, binlog},
	{"tpch", true, tpch},
	{"growth", true, growth},
}

func main() {
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, flag.Args())
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, names []string) error {
	for _, name := range names {
		at := slices.IndexFunc(suites, func(s suite) bool { return s.name == name })
		if at < 0 {
			return fmt.Errorf("there is no suite %q", name)
		}
		if suites[at].needsTPCH && *tpchFolder == "" {
			return fmt.Errorf("the suite %s needs --tpch", name)
		}
	}
	for _, s := range suites {
		if len(names) > 0 && !slices.Contains(names, s.name) {
			continue
		}
		fmt.Printf("\n## %s\n\n", s.name)
		if s.needsTPCH && *tpchFolder == "" {
			fmt.Println("Not run: it needs --tpch.")
		} else if err := withRig(ctx, s.run); err != nil {
			return err
		}
	}
	return nil
}

// rounds is how often each figure is measured. The median is reported.
const rounds = 3

// sideBySide interleaves the measurements, so that a slow period of the machine affects them equally, and returns the
// median of each.
func sideBySide(measurements ...func() float64) []float64 {
	samples := make([][]float64, len(measurements))
	for range rounds {
		for i, measure := range measurements {
			samples[i] = append(samples[i], measure())
		}
	}
	medians := make([]float64, len(samples))
	for i := range samples {
		medians[i] = median(samples[i])
	}
	return medians
}

func median(samples []float64) float64 { return slices.Sorted(slices.Values(samples))[len(samples)/2] }

// Shoal makes several MySQL servers answer as one.
//
// `shoal serve` is the proxy. `shoal dev` also runs the servers, on this machine, with sample data.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/peterbourgon/ff/v3"
	"github.com/peterbourgon/ff/v3/ffcli"
	"github.com/peterbourgon/ff/v3/fftoml"
)

func main() {
	tuneGC()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	// A second signal ends the process without waiting.
	context.AfterFunc(ctx, stop)
	root := &ffcli.Command{
		ShortUsage:  "shoal <subcommand> [flags]",
		ShortHelp:   "Shoal makes several MySQL servers answer as one.",
		FlagSet:     flag.NewFlagSet("shoal", flag.ExitOnError),
		Subcommands: []*ffcli.Command{devCommand(), serveCommand(), jobsCommand(), versionCommand()},
		Exec:        func(context.Context, []string) error { return flag.ErrHelp },
	}
	switch err := root.ParseAndRun(ctx, os.Args[1:]); {
	case errors.Is(err, flag.ErrHelp):
		os.Exit(2)
	case err != nil && ctx.Err() == nil:
		fmt.Fprintln(os.Stderr, "shoal:", err)
		os.Exit(1)
	}
}

// subcommand returns a command that takes each flag from the command line, else from the environment,
// else from a TOML file.
func subcommand(flags *flag.FlagSet, usage, help string, run func(context.Context) error) *ffcli.Command {
	flags.String("config", "", "TOML `file` whose keys are the names of these flags")
	return &ffcli.Command{
		Name: flags.Name(), ShortUsage: usage, ShortHelp: help, FlagSet: flags,
		LongHelp: help + ".\n\nEach flag is also an environment variable: --pool-size is SHOAL_POOL_SIZE.",
		Options: []ff.Option{
			ff.WithEnvVarPrefix("SHOAL"), ff.WithConfigFileFlag("config"), ff.WithConfigFileParser(fftoml.Parser),
		},
		Exec: func(ctx context.Context, arguments []string) error {
			if len(arguments) > 0 {
				return fmt.Errorf("%s takes only flags; see shoal %[1]s --help", flags.Name())
			}
			return run(ctx)
		},
	}
}

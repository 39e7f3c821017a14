package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"os"
	"time"

	"github.com/shoal-sql/shoal/session"
)

// logConfig is the flags about logs.
type logConfig struct {
	level            slog.Level
	format, slowFile string
	slow             session.SlowLog
}

func (c *logConfig) addFlags(flags *flag.FlagSet) {
	flags.TextVar(&c.level, "log-level", slog.LevelInfo, "least `level` to log: debug, info, warn or error")
	flags.StringVar(&c.format, "log-format", "text", "text or json")
	flags.DurationVar(&c.slow.Threshold, "slow-query-time", time.Second,
		"log the statements that take this long; 0 logs none")
	flags.StringVar(&c.slowFile, "slow-query-log", "",
		"`file` to append slow statements to, in place of standard error")
}

func (c *logConfig) open() error {
	if c.format != "text" && c.format != "json" || c.slow.Threshold < 0 {
		return errors.New("--log-format must be text or json, and --slow-query-time must not be negative")
	}
	slog.SetDefault(c.logger(os.Stderr, c.level))
	c.slow.Logger = slog.Default()
	if c.slowFile != "" {
		file, err := os.OpenFile(c.slowFile, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
		if err != nil {
			return fmt.Errorf("--slow-query-log: %w", err)
		}
		c.slow.Logger = c.logger(file, slog.LevelInfo)
	}
	return nil
}

func (c *logConfig) logger(to io.Writer, level slog.Level) *slog.Logger {
	options := &slog.HandlerOptions{Level: level, ReplaceAttr: errorAsMessage}
	if c.format == "json" {
		return slog.New(slog.NewJSONHandler(to, options))
	}
	return slog.New(slog.NewTextHandler(to, options))
}

// errorAsMessage keeps out of the log the stack trace that an error of go-mysql prints when slog formats it.
func errorAsMessage(_ []string, attribute slog.Attr) slog.Attr {
	if attribute.Value.Kind() != slog.KindAny {
		return attribute
	}
	if err, ok := attribute.Value.Any().(error); ok {
		return slog.String(attribute.Key, err.Error())
	}
	return attribute
}

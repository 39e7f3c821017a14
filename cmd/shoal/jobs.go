package main

import (
	"context"
	"database/sql"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/go-sql-driver/mysql"
	"github.com/peterbourgon/ff/v3/ffcli"

	"github.com/shoal-sql/shoal/shards"
)

// job is a row of shoal.jobs. done, total and secondsLeft are -1 unless it is copying or comparing rows.
type job struct {
	id, copied, done, total, secondsLeft int64
	phase, statement, failure            string
	ended                                bool
}

func jobsCommand() *ffcli.Command {
	flags := flag.NewFlagSet("jobs", flag.ExitOnError)
	proxy := flags.String("proxy", "mysql://root@"+defaultListen, "mysql://user:password@host:port `URL` of any proxy")
	watch := flags.Bool("watch", false, "show progress until no job is running")
	return subcommand(flags, "shoal jobs [--proxy URL] [--watch]", "Show the running and the latest jobs",
		func(ctx context.Context) error {
			account, err := shards.ParseNode(*proxy)
			if err != nil {
				return fmt.Errorf("--proxy: %w", err)
			}
			config := mysql.NewConfig()
			config.Net, config.Addr = "tcp", account.Address
			config.User, config.Passwd = account.User, account.Password
			config.TLSConfig, config.Timeout = "preferred", shards.DefaultDialTimeout
			connector, err := mysql.NewConnector(config)
			if err != nil {
				return err
			}
			db := sql.OpenDB(connector)
			defer db.Close()
			return showJobs(ctx, db, *watch)
		})
}

// showJobs draws over its last table on a terminal, and elsewhere prints each one that differs.
func showJobs(ctx context.Context, db *sql.DB, watch bool) error {
	const refresh = 500 * time.Millisecond
	info, err := os.Stdout.Stat()
	terminal := err == nil && info.Mode()&os.ModeCharDevice != 0
	shown := ""
	for {
		jobs, err := readJobs(ctx, db)
		if err != nil {
			return err
		}
		var table strings.Builder
		printJobs(&table, jobs)
		if terminal && watch {
			// Lines are cut rather than wrapped, so that they can be counted.
			fmt.Print(strings.Repeat("\x1b[A", strings.Count(shown, "\n")), "\x1b[J\x1b[?7l", &table, "\x1b[?7h")
		} else if table.String() != shown {
			fmt.Print(&table)
		}
		shown = table.String()
		if !watch || !slices.ContainsFunc(jobs, func(j job) bool { return !j.ended }) {
			return nil
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(refresh):
		}
	}
}

func readJobs(ctx context.Context, db *sql.DB) (jobs []job, err error) {
	rows, err := db.QueryContext(ctx,
		`SELECT id, rows_copied, IFNULL(rows_done, -1), IFNULL(rows_total, -1), IFNULL(seconds_left, -1),
		phase, statement, IFNULL(error, ''), ended_at IS NOT NULL
		FROM shoal.jobs ORDER BY ended_at IS NOT NULL, id DESC LIMIT 10`)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var j job
		if err := rows.Scan(&j.id, &j.copied, &j.done, &j.total, &j.secondsLeft, &j.phase, &j.statement, &j.failure,
			&j.ended); err != nil {
			return nil, err
		}
		jobs = append(jobs, j)
	}
	slices.Reverse(jobs)
	return jobs, rows.Err()
}

func printJobs(out io.Writer, jobs []job) {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "JOB\tPHASE\tROWS\tLEFT\tSTATEMENT")
	for _, j := range jobs {
		rows, left, text := fmt.Sprint(j.copied), "", oneLine(j.statement, 60)
		if j.total > 0 {
			const width = 20
			full := int(width * j.done / j.total)
			rows = fmt.Sprintf("[%s%s] %d/%d", strings.Repeat("#", full), strings.Repeat(".", width-full),
				j.done, j.total)
		}
		if j.secondsLeft >= 0 {
			left = (time.Duration(j.secondsLeft) * time.Second).String()
		}
		if j.failure != "" {
			text += " -- " + oneLine(j.failure, 200)
		}
		fmt.Fprintf(table, "%d\t%s\t%s\t%s\t%s\n", j.id, j.phase, rows, left, text)
	}
	_ = table.Flush() // a broken pipe ends the process
}

// oneLine returns the start of a text, without anything that a terminal would act on.
func oneLine(text string, limit int) string {
	letters := []rune(strings.Join(strings.FieldsFunc(text, func(r rune) bool {
		return unicode.IsSpace(r) || !unicode.IsPrint(r)
	}), " "))
	if len(letters) > limit {
		return string(letters[:limit]) + "..."
	}
	return string(letters)
}

package main

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/shoal-sql/shoal/internal/localnodes"
)

// binlog measures the cluster's binary log: what its marks and a reader cost the writers, how far the reader lags, and
// how fast it catches up.
func binlog(r *rig) {
	const workload, threads = "oltp_write_only", 8
	nodes := r.mysql(shardCount, localnodes.ReplicationFlags...)
	logged, unlogged := r.shoal(nodes), r.shoal(r.mysql(shardCount))
	for _, s := range []*server{logged, unlogged} {
		s.prepareSysbench()
	}
	for _, s := range []*server{logged, nodes[0]} {
		s.exec("CREATE USER IF NOT EXISTS "+appUser+" IDENTIFIED BY '"+appPassword+"'",
			"GRANT REPLICATION SLAVE ON *.* TO "+appUser)
	}
	start, startOfNode := logged.position(), nodes[0].position()
	writing := func(s *server) func() float64 {
		return func() float64 { return s.runSysbench(workload, threads, true).perSecond }
	}
	var lags []time.Duration
	followed := func() float64 {
		ctx, stop := context.WithCancel(r.ctx)
		defer stop()
		from, done := logged.position(), make(chan error)
		go func() {
			done <- logged.readLog(ctx, from, nil, func(_ int, committed time.Time) {
				lags = append(lags, time.Since(committed))
			})
		}()
		time.Sleep(time.Second) // the time that a reader takes to connect is no lag
		rate := writing(logged)()
		time.Sleep(time.Second) // a reader that has fallen behind gets the time to show it
		stop()
		check(<-done)
		return rate
	}
	rates := sideBySide(writing(unlogged), writing(logged), followed)
	slices.Sort(lags)
	fmt.Printf("%s runs %.0f queries a second without GTIDs, %.2f of that with them, and %.2f with a reader too.\n",
		workload, rates[0], rates[1]/rates[0], rates[2]/rates[0])
	fmt.Printf("Of %d changes, half reach the reader within %v, 99%% within %v and all within %v.\n", len(lags),
		lags[len(lags)/2].Round(time.Millisecond), lags[len(lags)*99/100].Round(time.Millisecond),
		lags[len(lags)-1].Round(time.Millisecond))

	compare := func(what, from, fromOfNode string) {
		rates := sideBySide(logged.catchingUp(from), nodes[0].catchingUp(fromOfNode))
		fmt.Printf("mysqlbinlog reads %s at %.0f rows a second, which is %.2f of its rate from one node.\n",
			what, rates[0], rates[0]/rates[1])
	}
	compare("those transactions", start, startOfNode)
	start, startOfNode = logged.position(), nodes[0].position()
	for range 5 {
		logged.exec("UPDATE sbtest.sbtest1 SET pad = REVERSE(pad)")
	}
	compare("updates of all rows", start, startOfNode)
	fmt.Printf("The proxy used at most %d MiB.\n", logged.peakMiB())
}

func (s *server) position() (set string) {
	check(s.db.QueryRowContext(s.rig.ctx, "SELECT @@global.gtid_executed").Scan(&set))
	return set
}

// readLog passes on each event with rows of sysbench's, until ctx ends or it has read all of a GTID set.
func (s *server) readLog(
	ctx context.Context, from string, until mysql.GTIDSet, visit func(rows int, committed time.Time),
) error {
	host, port, _ := net.SplitHostPort(s.address)
	syncer := replication.NewBinlogSyncer(replication.BinlogSyncerConfig{
		ServerID: 1, Host: host, Port: uint16(must(strconv.Atoi(port))), User: appUser, Password: appPassword,
		Flavor: mysql.MySQLFlavor, DiscardGTIDSet: true, Logger: slog.New(slog.DiscardHandler),
	})
	defer syncer.Close()
	has := must(mysql.ParseMysqlGTIDSet(from))
	events, err := syncer.StartSyncGTID(has.Clone())
	var committed time.Time
	for err == nil && (until == nil || !has.Contain(until)) {
		var next *replication.BinlogEvent
		if next, err = events.GetEvent(ctx); err != nil {
			break
		}
		switch e := next.Event.(type) {
		case *replication.GTIDEvent:
			committed = e.OriginalCommitTime()
			has.(*mysql.MysqlGTIDSet).AddGTID([16]byte(e.SID), e.GNO)
		case *replication.RowsEvent:
			if rows := len(e.Rows); string(e.Table.Schema) == "sbtest" {
				if e.Type() == replication.EnumRowsEventTypeUpdate {
					rows /= 2
				}
				visit(rows, committed)
			}
		}
	}
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// catchingUp returns a measurement of the rows a second that mysqlbinlog prints, from a position on.
func (s *server) catchingUp(from string) func() float64 {
	s.exec("CREATE DATABASE last", "DROP DATABASE last") // the count below ends at the start of the last transaction
	total := 0
	check(s.readLog(s.rig.ctx, from, must(mysql.ParseMysqlGTIDSet(s.position())), func(rows int, _ time.Time) {
		total += rows
	}))
	host, port, _ := net.SplitHostPort(s.address)
	first := "shoal-bin.000001"
	if !s.sharded {
		check(s.db.QueryRowContext(s.rig.ctx, "SHOW BINARY LOGS").Scan(&first, new(any), new(any)))
	}
	return func() float64 {
		start := time.Now()
		s.rig.output(must(localnodes.Program("mysqlbinlog")), "--no-defaults", "-h"+host, "-P"+port, "-u"+appUser,
			"-p"+appPassword, "--read-from-remote-source=BINLOG-DUMP-GTIDS", "--exclude-gtids="+from, "--to-last-log",
			"--result-file="+os.DevNull, first)
		return float64(total) / time.Since(start).Seconds()
	}
}

package main

import (
	"bufio"
	"fmt"
	"io"

	"github.com/go-sql-driver/mysql"
)

const streamedRows = 1_000_000

// stream compares reading a million rows through Shoal with reading them from the MySQL that has them.
func stream(r *rig) {
	nodes := r.mysql(shardCount)
	shoal, owner := r.shoal(nodes), nodes[0]
	shoal.exec("CREATE DATABASE bench")
	shoal.fillMillion("bench.single", "")
	shoal.fillMillion("bench.sharded", "PARTITION BY KEY(id)")
	before := shoal.peakMiB()
	times := sideBySide(owner.timing("TABLE bench.single"), shoal.timing("TABLE bench.single"),
		shoal.timing("TABLE bench.sharded"))
	fmt.Printf("A direct read takes %.2f s. Through Shoal it takes %.2f times that from one node, "+
		"and %.2f from four shards.\n", times[0], times[1]/times[0], times[2]/times[0])
	fmt.Printf("The proxy's peak memory was %d MiB before reading and %d MiB after.\n", before, shoal.peakMiB())
}

func (s *server) fillMillion(table, placement string) {
	s.create(table+" (id INT PRIMARY KEY, qty INT, price DECIMAL(12,2), name CHAR(32), day DATE)", placement)
	s.load(table, func(w io.Writer) error {
		for i := range streamedRows {
			fmt.Fprintf(w, "%d|%d|%d.25|%032x|2001-02-%02d\n", i, i%50, i%997, uint64(i)*0x9e3779b97f4a7c15, 1+i%28)
		}
		return nil
	})
}

// load fills a table with the lines that write gives, whose fields are separated by bars.
func (s *server) load(table string, write func(io.Writer) error) {
	reader, writer := io.Pipe()
	go func() {
		buffered := bufio.NewWriter(writer)
		err := write(buffered)
		if err == nil {
			err = buffered.Flush()
		}
		writer.CloseWithError(err)
	}()
	mysql.RegisterReaderHandler("rows", func() io.Reader { return reader })
	s.exec("LOAD DATA LOCAL INFILE 'Reader::rows' INTO TABLE " + table + " FIELDS TERMINATED BY '|'")
}

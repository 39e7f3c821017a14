package main

import (
	"database/sql"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var queryFile = regexp.MustCompile(`(?i)^q?\d+\.sql$`)

// tpch compares the answers and times of four shards with those of one MySQL.
func tpch(r *rig) {
	servers := r.mysql(shardCount + 1)
	shoal, single := r.shoal(servers[1:]), servers[0]
	shoal.loadTPCH("tpch", 1)
	single.loadTPCH("tpch", 1)
	compareQueries("Shoal", "MySQL", func(query string) []float64 {
		if !slices.Equal(shoal.answer(query), single.answer(query)) {
			check(fmt.Errorf("the answers differ for\n%s", query))
		}
		return sideBySide(shoal.timing(query), single.timing(query))
	})
	fmt.Printf("The proxy's peak memory was %d MiB.\n", shoal.peakMiB())
}

// growth compares Shoal's times on many copies of the rows with those on one.
func growth(r *rig) {
	large := r.shoal(r.mysql(shardCount))
	small := r.connect(large.address, large.process)
	small.sharded = true
	small.loadTPCH("small", 1)
	large.loadTPCH("large", *copies)
	compareQueries(fmt.Sprint(*copies, " copies"), "One copy", func(query string) []float64 {
		small.answer(query)
		large.answer(query)
		return sideBySide(large.timing(query), small.timing(query))
	})
	fmt.Printf("The proxy's peak memory was %d MiB.\n", large.peakMiB())
}

// answer returns a query's rows, sorted since ORDER BY may leave ties. It also warms the caches.
func (s *server) answer(query string) (rows []string) {
	s.each(query, func(fields []sql.RawBytes) { rows = append(rows, fmt.Sprintf("%q", fields)) })
	slices.Sort(rows)
	return rows
}

// compareQueries prints a table of the two times that measure gives for each query.
func compareQueries(first, second string, measure func(query string) []float64) {
	files := tpchFiles(queryFile.MatchString)
	if len(files) == 0 {
		check(fmt.Errorf("%s has no queries, such as q01.sql", *tpchFolder))
	}
	fmt.Printf("| Query | %s (ms) | %s (ms) | Ratio |\n|---|---|---|---|\n", first, second)
	var logs, worst float64
	for _, file := range files {
		times := measure(string(must(os.ReadFile(file))))
		ratio := times[0] / times[1]
		logs += math.Log(ratio)
		worst = max(worst, ratio)
		name := strings.TrimSuffix(filepath.Base(file), ".sql")
		fmt.Printf("| %s | %.0f | %.0f | %.2f |\n", name, times[0]*1e3, times[1]*1e3, ratio)
	}
	fmt.Printf("\nThe geometric mean is %.2f, and the worst ratio %.2f.\n", math.Exp(logs/float64(len(files))), worst)
}

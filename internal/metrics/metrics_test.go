package metrics

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func spell(text []byte) string { return string(text) }

func TestCountingAKnownCounterAllocatesNothing(t *testing.T) {
	s, text := new(Statements), []byte("SELECT ?")
	require.Zero(t, testing.AllocsPerRun(100, func() {
		s.Record(s.Find("d", text, spell), Sample{Took: time.Millisecond, Nodes: 1})
	}))
}

func TestConcurrentCountsAddUp(t *testing.T) {
	s := new(Statements)
	var running sync.WaitGroup
	for range 8 {
		running.Go(func() {
			for i := range 1000 {
				s.Record(s.Find("d", fmt.Append(nil, i%10), spell), Sample{
					Took: time.Duration(i%10) * time.Second, Nodes: 4, Rows: 2, Failed: i%10 == 9,
				})
			}
		})
	}
	running.Wait()
	ranked := Rank(append(s.Summaries(), s.Summaries()...))
	require.Len(t, ranked, 10)
	top := ranked[0]
	require.Equal(t, Summary{
		top.Digest, "d", "9", 1600, 1600, 3200, 6400, 1600 * 9 * time.Second, 9 * time.Second, top.LastSeen, 0, false,
	}, top)
	require.EqualValues(t, 8000, s.Totals().ByReach[2].Count())
}

func TestADearCounterOutlivesAFloodOfCheapOnes(t *testing.T) {
	s := new(Statements)
	s.Record(s.Find("", []byte("dear"), spell), Sample{Took: time.Second})
	for i := range 50_000 {
		s.Record(s.Find("", fmt.Append(nil, i), spell), Sample{Took: time.Microsecond})
	}
	ranked := Rank(s.Summaries())
	require.Len(t, ranked, counterSets*counterWays)
	require.Equal(t, "dear", ranked[0].Text)
}

func TestQuantiles(t *testing.T) {
	s := new(Statements)
	s.Record(nil, Sample{Took: time.Hour})
	before := s.Totals()
	require.Zero(t, before.Since(before).Quantile(0.5))
	require.Equal(t, time.Minute, before.Since(Totals{}).Quantile(0.5))
	for range 10 {
		s.Record(nil, Sample{Took: 7 * time.Millisecond, Nodes: 1})
	}
	require.Equal(t, 7500*time.Microsecond, s.Totals().Since(before).Quantile(0.5))
}

func TestUnmeasuredCallsCountAsTheQuickOnes(t *testing.T) {
	var c Counter
	_, known := c.examined.total(10)
	assert.False(t, known)
	c.AddExamined(2, false)
	c.AddExamined(4, false)
	c.AddExamined(1000, true)
	rows, _ := c.examined.total(10)
	assert.EqualValues(t, 1000+9*3, rows)
}

package rowcopy

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/shards"
)

func TestATrackingKeepsTheColumnsThatTellRowsApart(t *testing.T) {
	for _, c := range []struct {
		values func(i int) []int
		want   []int
	}{
		{func(i int) []int { return []int{0, i % 3, i, i % 7} }, []int{2, 3}},
		{func(i int) []int { return []int{i % 2, 0, i % 5, i % 3} }, []int{2, 3, 0}},
	} {
		sample := make([]shards.Row, 60)
		for i := range sample {
			for _, value := range c.values(i) {
				sample[i] = append(sample[i], fmt.Append(nil, value))
			}
		}
		tracking := Tracking{Columns: []int{0, 1, 2, 3}, CopyColumns: []int{0, 1, 2, 3}}
		tracking.Narrow(sample)
		assert.Equal(t, Tracking{Columns: c.want, CopyColumns: c.want}, tracking)
	}
}

func TestAMoveWithoutAKeyEndsIfItGainsNothing(t *testing.T) {
	fails := func(tracking *Tracking, seconds ...int) bool {
		a := &Applier{transfers: []*Transfer{{
			From: new(schema.Table), converter: &converter{Conversion: &Conversion{Tracking: tracking}},
		}}}
		return slices.ContainsFunc(seconds, func(s int) bool {
			return a.checkKeepingUp(time.Duration(s)*time.Second) != nil
		})
	}
	assert.True(t, fails(new(Tracking), 1, 6, 10, 10, 10))
	assert.False(t, fails(new(Tracking), 600, 300, 150, 70, 30, 10, 1, 1, 1, 1, 1))
	assert.False(t, fails(nil, 1, 6, 10, 10, 10))
}

package stats

import (
	"hash/crc32"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSketchCountsRegularKeys(t *testing.T) {
	assert.Zero(t, new(sketch).estimate())
	for _, stride := range []int{1, 7, 1000} {
		for _, distinct := range []int{1, 25, 1000, 12_000, 200_000} {
			var s sketch
			for i := range 2 * distinct {
				s.add(crc32.ChecksumIEEE([]byte(strconv.Itoa(i%distinct*stride))) * multiplier)
			}
			assert.InEpsilon(t, distinct, s.estimate(), 0.06, "stride %d", stride)
		}
	}
}

package shards

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestATrailFindsItsRequests(t *testing.T) {
	long := "SELECT " + strings.Repeat("a", 2000)
	assert.Equal(t, markOf([]byte(long[:1021]+"...")), markOf([]byte("\n"+long)))
	assert.Equal(t, markOf([]byte("SELECT 'é'")), markOf([]byte("SELECT '\xe9';")))

	page, other := markOf([]byte("SELECT 1")), markOf([]byte("SELECT 2"))
	for _, c := range []struct {
		trail   Trail
		wasSlow bool
		rows    uint64
	}{
		{Trail{count: 2, last: [8]mark{page, page}}, false, 30},
		{Trail{count: 4, last: [8]mark{page, page, page, page}}, false, 60},
		{Trail{count: 3, sent: 70, last: [8]mark{page, page, page}}, false, 70},
		{Trail{count: 1, last: [8]mark{{prepared: 3}}}, false, 7},
		{Trail{count: 1, last: [8]mark{{prepared: 3}}}, true, 900},
		{Trail{count: 1, last: [8]mark{{prepared: 4}}}, false, 0},
	} {
		rows, found := c.trail.rowsIn([]pastRequest{
			{mark: other, rows: 500}, {mark: page, rows: 10}, {isExecution: true, rows: 1, picoseconds: 1},
			{isExecution: true, rows: 900, picoseconds: 9}, {mark: page, rows: 20}, {mark: mark{prepared: 3}, rows: 7},
		}, c.wasSlow)
		assert.Equal(t, c.rows, rows)
		assert.Equal(t, c.rows > 0, found)
	}
}

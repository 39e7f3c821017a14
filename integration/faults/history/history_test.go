package history

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestEachKindOfAnomalyIsFound(t *testing.T) {
	always := Span{1, 9}
	both := []Commit{{always, 1, []int{0, 1}, Committed}}
	apart := []Commit{{always, 1, []int{0}, Committed}, {always, 2, []int{1}, Committed}}
	inTurn := []Commit{{Span{1, 2}, 1, []int{0}, Committed}, {Span{3, 4}, 2, []int{1}, Committed}}
	together, separate := map[int][]int{0: {1}, 1: {1}}, map[int][]int{0: {1}, 1: {2}}
	onlyFirst, onlySecond := View{always, []List{{0, []int{1}}, {1, nil}}}, View{always, []List{{0, nil}, {1, []int{2}}}}
	for name, c := range map[string]struct {
		commits []Commit
		views   []View
		final   map[int][]int
		allowed bool
	}{
		"either order":     {apart, []View{onlySecond}, separate, true},
		"cause and effect": {inTurn, []View{onlyFirst}, separate, true},
		"late commit":      {[]Commit{{Span{1, 2}, 1, []int{0}, Unknown}}, []View{{Span{3, 4}, []List{{0, nil}}}}, map[int][]int{0: {1}}, true},
		"fractured read":   {both, []View{onlyFirst}, together, false},
		"long fork":        {apart, []View{onlyFirst, onlySecond}, separate, false},
		"no cause":         {inTurn, []View{onlySecond}, separate, false},
		"stale read":       {inTurn, []View{{Span{5, 6}, []List{{0, nil}}}}, separate, false},
		"back in time":     {both, []View{{Span{2, 3}, []List{{0, []int{1}}}}, {Span{4, 5}, []List{{1, nil}}}}, together, false},
		"dirty read":       {[]Commit{{always, 1, []int{0}, RolledBack}}, []View{onlyFirst}, nil, false},
		"torn commit":      {both, nil, map[int][]int{0: {1}}, false},
		"lost commit":      {both, nil, nil, false},
	} {
		h := &History{commits: c.commits, views: c.views}
		h.clock.Store(10)
		assert.Equal(t, c.allowed, h.Check(c.final) == nil, name)
	}
}

package functions

import (
	"fmt"
	"sync"

	"github.com/shoal-sql/shoal/internal/fulltext"
	"github.com/shoal-sql/shoal/internal/types"
)

// Relevance returns the call that ranks a row of a sharded table. Its arguments are the search, and the text of the row
// if that matches or else NULL.
func Relevance(index fulltext.Index, boolean bool) *Call {
	const anyLength = 1 << 30
	text := types.StringType(anyLength, types.Utf8mb4Default, types.Implicit)
	call := &Call{
		Name: "RELEVANCE", Option: fmt.Sprintf("%q %q %q %t", index.Database, index.Table, index.Columns, boolean),
		Type: types.DoubleType, ArgTypes: []types.Type{text, text}, Internal: true, Volatility: Stable,
	}
	call.NewKernel = func() Kernel {
		var ranker *fulltext.Ranker
		return func(ctx *Context, out *types.Vector, args []*types.Vector, rows types.Sel) error {
			for _, i := range rows {
				against, row := args[0].Value(i), args[1].Value(i)
				out.Floats[i] = 0
				if against.Null || row.Null {
					continue
				}
				search, err := ctx.searches.get(call.Option+string(against.Bytes), func() (*fulltext.Search, error) {
					return ctx.Client.WeighSearch(index, string(against.Bytes), boolean)
				})
				if err != nil {
					return err
				}
				if ranker == nil || ranker.Search != search {
					ranker = search.NewRanker()
				}
				out.Floats[i] = float64(ranker.Rank(string(row.Bytes)))
			}
			return nil
		}
	}
	return call
}

// searchCache makes all parts of a run rank by the same counts.
type searchCache struct {
	mu     sync.Mutex
	byText map[string]*fulltext.Search
}

func (c *searchCache) get(key string, weigh func() (*fulltext.Search, error)) (*fulltext.Search, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if search := c.byText[key]; search != nil {
		return search, nil
	}
	search, err := weigh()
	if err != nil {
		return nil, err
	}
	if c.byText == nil {
		c.byText = map[string]*fulltext.Search{}
	}
	c.byText[key] = search
	return search, nil
}

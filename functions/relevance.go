package functions

import (
	"fmt"
	"sync"

	"github.com/shoal-sql/shoal/internal/fulltext"
	"github.com/shoal-sql/shoal/internal/types"
)

// searchText is the type of a search and of a searched row, which may have any length.
var searchText = types.StringType(1<<30, types.Utf8mb4Default, types.Implicit)

// Relevance returns the call that ranks a row of a sharded table. Its arguments are the search, and the text of the row
// if that matches or else NULL.
func Relevance(index fulltext.Index, boolean bool) *Call {
	call := &Call{
		Name: "RELEVANCE", Option: fmt.Sprintf("%q %q %q %t", index.Database, index.Table, index.Columns, boolean),
		Type: types.DoubleType, ArgTypes: []types.Type{searchText, searchText}, Internal: true, Volatility: Stable,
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
				key := call.Option + string(against.Bytes)
				search, err := ctx.searches.weighed.get(key, func() (*fulltext.Search, error) {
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

// ExpandedSearch returns the call that gives the text of the second search of WITH QUERY EXPANSION, from the first's.
func ExpandedSearch(index fulltext.Index) *Call {
	call := &Call{
		Name: "EXPANDED SEARCH", Option: fmt.Sprintf("%q %q %q", index.Database, index.Table, index.Columns),
		Type: searchText, ArgTypes: []types.Type{searchText}, Internal: true, Volatility: Stable,
	}
	call.NewKernel = func() Kernel {
		return func(ctx *Context, out *types.Vector, args []*types.Vector, rows types.Sel) error {
			text := string(args[0].Value(rows[0]).Bytes) // it is the same for all rows
			expanded, err := ctx.searches.expanded.get(call.Option+text, func() ([]byte, error) {
				return ctx.Client.ExpandSearch(index, text)
			})
			fill(out, rows, types.Value{Type: searchText, Bytes: expanded})
			return err
		}
	}
	return call
}

// searchCache makes all parts of a run search for the same words, and rank by the same counts.
type searchCache struct {
	weighed  onceByText[*fulltext.Search]
	expanded onceByText[[]byte]
}

type onceByText[T any] struct {
	mu     sync.Mutex
	values map[string]T
}

func (c *onceByText[T]) get(key string, compute func() (T, error)) (T, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if value, ok := c.values[key]; ok {
		return value, nil
	}
	value, err := compute()
	if err != nil {
		return value, err
	}
	if c.values == nil {
		c.values = map[string]T{}
	}
	c.values[key] = value
	return value, nil
}

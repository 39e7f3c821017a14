package vexec

import "github.com/shoal-sql/shoal/internal/types"

// keyRequest has the distinct values of a join's first key, for a scan to ask the nodes for.
type keyRequest struct {
	values []types.Value
	// all asks for every row instead.
	all  bool
	seen keySet
}

func (r *keyRequest) reset() {
	r.values, r.all = r.values[:0], false
	r.seen.reset()
}

// add takes the values of rows whose keys have been evaluated.
func (r *keyRequest) add(keys *joinKeys, rows []int32) {
	first, encode := keys.vectors[0], keys.key.parts[0].encode
	for _, row := range rows {
		if first.Nulls[row] {
			continue
		}
		keys.scratch = encode(keys.scratch[:0], first, row)
		if _, isNew := r.seen.insert(keys.scratch); isNew {
			key := first.Value(row)
			key.Type.Coercibility = types.Coercible // the column's collation is the one to compare in
			r.values = append(r.values, key)
		}
	}
}

func (r *keyRequest) size() int {
	if r == nil {
		return 0
	}
	const valueSize = 112
	return 2*r.seen.size() + len(r.values)*valueSize
}

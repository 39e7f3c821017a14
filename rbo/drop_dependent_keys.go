package rbo

import (
	"slices"

	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/types"
)

// dropDependentKeys carries a string through a grouping instead of grouping by it, if integer keys determine it.
// Hashing a string by its collation costs far more than the rest of a grouping. A string that leads an index stays a
// key, because the groups may be wanted in its order or looked up by it.
//
//	SUM(o.total) by c.id, c.name  =>  SUM(o.total), ANY_VALUE(c.name) by c.id
var dropDependentKeys = on("DropDependentKeys", func(p *Planner, a *rel.Aggregate) rel.Node {
	if len(a.Aggs) == 0 { // a DISTINCT can give each row as it arrives
		return nil
	}
	integers, _ := rel.Split(a.Keys, func(c *rel.Column) bool {
		return c.Type().Kind == types.Int || c.Type().Kind == types.Uint
	})
	determined := determinedBy(rel.SetOf(integers...), a.Input)
	dropped, kept := rel.Split(a.Keys, func(c *rel.Column) bool {
		return determined.Has(c) && c.Type().Kind == types.String && !c.LeadsIndex()
	})
	if len(dropped) == 0 {
		return nil
	}
	return rel.NewAggregate(a.Input, kept, slices.Concat(a.Aggs, p.Carry(rel.SetOf(dropped...))), a.Partial)
})

// determinedBy returns the columns of each table whose unique key is among some columns. That holds on the inner side
// of an outer join too, where the key is NULL only if all the table's columns are.
func determinedBy(cols rel.ColSet, n rel.Node) (determined rel.ColSet) {
	switch n := n.(type) {
	case *rel.Scan:
		if n.Props().UniqueOn(cols) {
			return n.Props().Cols
		}
	case *rel.Filter, *rel.Project, *rel.Join:
		for _, input := range n.Inputs() {
			determined = determined.Union(determinedBy(cols, input))
		}
	}
	return determined
}

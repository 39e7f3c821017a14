package history

import "slices"

// graph has a vertex for each instant of the clock, followed by one for each commit and view.
type graph struct {
	times int
	names []string
	after [][]int
}

func newGraph(end int) *graph {
	g := &graph{times: end + 1, names: make([]string, end+1), after: make([][]int, end+1)}
	for t := range end {
		g.link(t, t+1)
	}
	return g
}

// add returns a new vertex that lies within a span.
func (g *graph) add(name string, within Span) int {
	vertex := len(g.names)
	g.names, g.after = append(g.names, name), append(g.after, []int{within.End})
	g.link(within.Start, vertex)
	return vertex
}

func (g *graph) link(from, to int) { g.after[from] = append(g.after[from], to) }

// cycle returns the names on some cycle, or nil.
func (g *graph) cycle() []string {
	const onPath, done = 1, 2
	state := make([]uint8, len(g.names))
	var path []int
	var search func(vertex int) []int
	search = func(vertex int) []int {
		switch state[vertex] {
		case onPath:
			return path[slices.Index(path, vertex):]
		case done:
			return nil
		}
		state[vertex], path = onPath, append(path, vertex)
		for _, next := range g.after[vertex] {
			if found := search(next); found != nil {
				return found
			}
		}
		state[vertex], path = done, path[:len(path)-1]
		return nil
	}
	var names []string
	for _, vertex := range search(0) {
		if vertex >= g.times {
			names = append(names, g.names[vertex])
		}
	}
	return names
}

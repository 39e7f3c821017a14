// Package randsql makes random schemas, rows and queries whose answers do not depend on the plan, for
// comparing Shoal with one MySQL.
//
// A query is a function of a [Tape] of choices, in which 0 is always the simplest. So [Shrink] needs
// to know nothing of SQL: it cuts and zeroes the tape for as long as the query still fails.
package randsql

import (
	"math/rand/v2"
	"slices"
)

// Tape is a recorded sequence of choices.
type Tape struct {
	// source makes up choices past the end of the record; without it they are 0.
	source  *rand.Rand
	choices []int
	at      int
}

// NewTape returns a tape that records the choices of a seeded source.
func NewTape(seed, stream uint64) *Tape { return &Tape{source: rand.New(rand.NewPCG(seed, stream))} }

// Intn chooses a number below n.
func (t *Tape) Intn(n int) int {
	if t.at == len(t.choices) {
		if t.source == nil {
			return 0
		}
		t.choices = append(t.choices, t.source.IntN(n))
	}
	t.at++
	return t.choices[t.at-1] % n
}

// oneIn is true once in n times, and false on a blank tape.
func (t *Tape) oneIn(n int) bool { return t.Intn(n) == n-1 }

func oneOf[T any](t *Tape, options ...T) T { return options[t.Intn(len(options))] }

// Shrink returns the shortest query that it can derive from a tape and that still fails.
func Shrink(tape *Tape, generate func(*Tape) Query, fails func(Query) bool) Query {
	best := tape.choices
	shortest := generate(&Tape{choices: best})
	passed := map[Query]bool{}
	try := func(choices []int) bool {
		sql := generate(&Tape{choices: choices})
		if len(sql) >= len(shortest) || passed[sql] || !fails(sql) {
			passed[sql] = true
			return false
		}
		best, shortest = choices, sql
		return true
	}
	for improved := true; improved; {
		improved = false
		for _, size := range []int{32, 12, 6, 4, 3, 2, 1} {
			for at := 0; at+size <= len(best); at++ {
				improved = try(slices.Concat(best[:at], best[at+size:])) ||
					try(slices.Concat(best[:at], make([]int, size), best[at+size:])) ||
					try(slices.Concat(best[:at], []int{0}, best[at+size:])) || improved
			}
		}
	}
	return shortest
}

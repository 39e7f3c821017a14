package functions

import (
	"math/rand/v2"

	"github.com/shoal-sql/shoal/internal/types"
)

func init() {
	define("RAND", 0, 1, func(r *Request) (*Call, error) {
		// A constant seed starts one sequence for all rows; any other starts one for each.
		reseeds := len(r.Args) == 1 && !r.Args[0].Constant
		return &Call{Type: types.DoubleType, ArgTypes: r.each(asInteger), NewKernel: eachRowWith(func() func(*row) {
			var sequence *seeded
			return func(r *row) {
				if len(r.args) == 0 {
					r.setFloat(rand.Float64()) //nolint:gosec // RAND() is not for secrets
					return
				}
				if sequence == nil || reseeds {
					seed := uint32(r.int(0))
					if r.isNull(0) {
						seed = 0
					}
					sequence = newSeeded(seed)
				}
				r.setFloat(sequence.next())
			}
		})}, nil
	})
}

const seedModulus = 1<<30 - 1

// seeded gives the numbers that MySQL gives for a seed.
type seeded struct{ first, second uint64 }

func newSeeded(seed uint32) *seeded {
	return &seeded{uint64(seed*0x10001+55555555) % seedModulus, uint64(seed*0x10000001) % seedModulus}
}

func (s *seeded) next() float64 {
	s.first = (3*s.first + s.second) % seedModulus
	s.second = (s.first + s.second + 33) % seedModulus
	return float64(s.first) / seedModulus
}

package stats

import (
	"fmt"
	"math"
	"math/bits"
)

// A hash's leading bits choose a register, and the zeros that follow them are its rank. 4096
// registers give a standard error of 1.6%.
const (
	registers = 1 << 12
	rankBits  = 32 - 12
)

// multiplier spreads the bits of a CRC-32, which alone is too regular on keys that count up.
const multiplier = 2654435761

func hashSQL(operand string) string {
	return fmt.Sprintf("(CRC32(%s) * %d & %d)", operand, uint32(multiplier), uint32(math.MaxUint32))
}

// sketch is a HyperLogLog. Only the least hash of each register matters to it.
type sketch [registers]uint8

func (s *sketch) add(hash uint32) {
	rank := 1 + rankBits - bits.Len32(hash&(1<<rankBits-1))
	s[hash>>rankBits] = max(s[hash>>rankBits], uint8(rank))
}

func (s *sketch) estimate() int64 {
	const m = float64(registers)
	var sum, empty float64
	for _, rank := range s {
		sum += math.Ldexp(1, -int(rank))
		if rank == 0 {
			empty++
		}
	}
	estimate := 0.7213 / (1 + 1.079/m) * m * m / sum
	if estimate <= 3*m && empty > 0 {
		estimate = m * math.Log(m/empty) // counting empty registers is closer while there are many
	}
	return int64(math.Round(estimate))
}

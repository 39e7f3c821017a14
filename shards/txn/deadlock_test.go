package txn

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheYoungestOnEachCycleIsTheVictim(t *testing.T) {
	waitsFor := map[party][]party{
		"1": {"2"}, "2": {"#0/7"}, "#0/7": {"1"}, // through a statement in autocommit
		"3": {"4", "5"}, "4": {"3"}, "5": {"3"}, // two cycles
		"9": {"1"}, // waits for a cycle without being on it
	}
	var victims []party
	for _, candidate := range []party{"1", "2", "3", "4", "5", "9"} {
		if isVictim(candidate, waitsFor) {
			victims = append(victims, candidate)
		}
	}
	assert.Equal(t, []party{"2", "4", "5"}, victims)
}

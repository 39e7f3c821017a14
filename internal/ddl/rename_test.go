package ddl

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/internal/schema"
)

func TestRenamingsTakeEffectInOrder(t *testing.T) {
	a, b, spare := named("a"), named("b"), named("spare")
	snapshot := &schema.Snapshot{Tables: map[schema.Name]*schema.Table{a: {Name: a}, b: {Name: b}}}
	simulate := func(renamings ...renaming) *renameEffect {
		effect, err := simulateRenamings(renamings, snapshot, func(name schema.Name) (*schema.Table, error) {
			return snapshot.Table(name), nil
		})
		require.NoError(t, err)
		return effect
	}

	swap := simulate(renaming{a, spare}, renaming{b, a}, renaming{spare, b})
	assert.Equal(t, map[schema.Name]*schema.Table{a: {Name: b}, b: {Name: a}, spare: nil}, swap.after)
	assert.Equal(t, []*schema.Table{{Name: a}, {Name: b}, {Name: a}}, swap.moved)
	assert.Nil(t, simulate(renaming{a, b}), "the new name is taken")
	assert.Nil(t, simulate(renaming{a, spare}, renaming{a, named("c")}), "the table is gone")
}

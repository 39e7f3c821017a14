package rebuild

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/internal/jobs"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/tabledef"
)

func TestEachStepOfASwapIsDueWhileTheScratchTableExists(t *testing.T) {
	j, err := jobs.Restore(nil, &schema.Snapshot{Nodes: []string{"a", "b"}}, &jobs.Record{ID: 7, Plan: []byte("{}")})
	require.NoError(t, err)
	const drop, rename = "DROP TABLE IF EXISTS `shop`.`t`", "`shoal_job_7_placed`.`t` TO `shop`.`t`"
	for _, c := range []struct {
		to        string
		dropLater bool
		want      []string
	}{
		{"t", false, []string{drop, "RENAME TABLE " + rename}},
		{"u", false, []string{drop, "RENAME TABLE " + rename + ", `shop`.`t` TO `shop`.`u`"}},
		{"t", true, []string{"RENAME TABLE `shop`.`t` TO `shoal_job_7_retired`.`t`, " + rename}},
	} {
		r := Rebuild{
			Alteration: tabledef.Alteration{
				Old: &schema.Table{Name: schema.Name{Database: "shop", Table: "t"}},
				To:  schema.Name{Database: "shop", Table: c.to},
			},
			Job:     j,
			Scratch: schema.Name{Database: tabledef.ScratchDatabase(j, placed), Table: "t"},
		}
		var got []string
		for _, step := range r.swapSteps(c.dropLater) {
			got = append(got, string(step.SQL))
			assert.Equal(t, []int{0, 1}, step.Nodes)
			assert.Equal(t, &r.Scratch, step.Watch)
		}
		assert.Equal(t, c.want, got)
	}
}

package schema

import (
	"fmt"
	"maps"
	"slices"

	"github.com/shoal-sql/shoal/internal/types"
)

// HashProbe is a test of a node's hashing: SQL evaluates to Bucket if the node hashes as Shoal does.
type HashProbe struct {
	Collation, SQL string
	Bucket         int
}

// HashProbes returns probes of each collation that a shard key may have. MySQL does not promise to keep
// its weights from one version to the next.
func HashProbes() (probes []HashProbe) {
	for _, name := range slices.Sorted(maps.Keys(textHashes)) {
		collation, _ := types.CollationByName(name)
		t := types.Type{Kind: types.String, Collation: collation}
		table := &Table{Columns: []Column{{Type: t}}, ShardKey: []int{0}}
		for _, sample := range []string{"Shoal_0-9 ", "Äßé\u00a0", "Жλ魚😀"} {
			text := types.Transcode([]byte(sample), types.Utf8mb4Default, collation)
			operand := fmt.Sprintf("(_%s X'%X' COLLATE `%s`)", collation.Charset(), text, name)
			probes = append(probes, HashProbe{
				name, table.BucketSQL([]string{operand}), table.Bucket([]types.Value{{Type: t, Bytes: text}}),
			})
		}
	}
	return probes
}

package mdl

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/internal/catalog"
)

// Proxies of different versions read each other's locks.
func TestATargetKeepsItsStoredForm(t *testing.T) {
	stored, err := json.Marshal(target{Scope: catalog.Scope{Database: "shop", Table: "orders"}, Blocked: Write})
	require.NoError(t, err)
	require.JSONEq(t, `{"Scope":{"Database":"shop","Table":"orders"},"Access":1}`, string(stored))
}

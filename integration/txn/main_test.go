// Package txn tests transactions, locks and concurrent writers.
package txn

import (
	"testing"

	"github.com/shoal-sql/shoal/integration/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// Package sql tests that queries and writes give MySQL's answers, and what they ask of the nodes.
package sql

import (
	"testing"

	"github.com/shoal-sql/shoal/integration/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// Package protocol tests what clients see of a connection: logins, rights, session state, prepared statements and drivers.
package protocol

import (
	"testing"

	"github.com/shoal-sql/shoal/integration/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

package functions

import (
	"strings"

	"github.com/shoal-sql/shoal/internal/types"
)

// The kernels follow MySQL. Where MariaDB computes something else, a cluster of MariaDB nodes has no kernel, so a node
// evaluates the call.

// differsOnMariaDB reports whether MariaDB may give another value or type than a resolved call does.
func (r *Request) differsOnMariaDB(call *Call) bool {
	if r.Name == "*" || r.Name == "/" {
		return call.Type.Kind == types.Numeric && call.Type.Scale == types.MaxScale // MariaDB goes on to 38 decimals
	}
	return strings.HasPrefix(r.Name, "JSON_") // its documents are text
}

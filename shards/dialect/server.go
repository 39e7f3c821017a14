package dialect

import (
	"fmt"
	"strings"
)

// Server is the kind and version of the program at the other end of a connection.
type Server struct {
	Dialect Dialect
	// Version is spelled as in a version comment, such as 80402.
	Version int
}

// The oldest servers that can be nodes. Before 8.0.30, a crash inside an XA statement can leave MySQL's
// binary log and its tables inconsistent.
const oldestMySQL, oldestMariaDB = 80030, 101100

// ParseServer reads the version that a server announces, and refuses one that is too old to be a node.
func ParseServer(version string) (Server, error) {
	s, oldest := Server{Dialect: MySQL}, oldestMySQL
	if strings.Contains(version, "MariaDB") {
		s.Dialect, oldest = MariaDB, oldestMariaDB
		version = strings.TrimPrefix(version, replicationPrefix)
	}
	var major, minor, patch int
	_, err := fmt.Sscanf(version, "%d.%d.%d", &major, &minor, &patch)
	s.Version = major*10000 + minor*100 + patch
	if err != nil || s.Version < oldest {
		return s, fmt.Errorf("its version is %q: upgrade it to MySQL 8.0.30 or MariaDB 10.11, or later", version)
	}
	return s, nil
}

func (s Server) String() string {
	return fmt.Sprintf("%s %d.%d.%d", s.Dialect.Name(), s.Version/10000, s.Version/100%100, s.Version%100)
}

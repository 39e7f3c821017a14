package session

import "github.com/shoal-sql/shoal/sqlparse/lex"

// onlyMariaDBs names the form of a statement that begins like one of MySQL's but means more to MariaDB,
// or returns "". Handlers count on the home node to reject these, and would let them act on its rows alone.
func onlyMariaDBs(text *lex.Text) string {
	switch {
	case !text.Mode.MariaDB:
	case text.Is(0, "ANALYZE") && !text.IsAny(1, "TABLE", "TABLES", "LOCAL", "NO_WRITE_TO_BINLOG"):
		return "ANALYZE of a statement"
	case text.Is(0, "CREATE", "OR", "REPLACE") && !createsView(text):
		return "CREATE OR REPLACE of anything but a view"
	case text.Is(0, "ALTER") && text.IsAny(1, "IGNORE", "ONLINE"):
		return upperWords(text, 2)
	case text.IsAny(0, "ALTER", "RENAME") && text.IsAny(1, "TABLE", "TABLES"):
		for _, words := range [][]string{{"IF", "EXISTS"}, {"CONVERT", "TABLE"}, {"CONVERT", "PARTITION"}} {
			if text.Find(0, words...) >= 0 {
				return upperWords(text, 2) + " with " + words[0] + " " + words[1]
			}
		}
	case text.IsAny(0, "CREATE", "ALTER") && text.Find(0, "EXECUTE", "IMMEDIATE") >= 0:
		return "EXECUTE IMMEDIATE"
	}
	return ""
}

func createsView(text *lex.Text) bool {
	for i := range text.Tokens {
		if text.IsAny(i, "VIEW", "TABLE", "DATABASE", "SCHEMA", "INDEX", "TRIGGER", "PROCEDURE", "FUNCTION", "EVENT",
			"USER", "ROLE") && !text.IsAny(i-1, "=", ".", "@") {
			return text.Is(i, "VIEW")
		}
	}
	return false
}

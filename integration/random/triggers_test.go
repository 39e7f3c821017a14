package random

import (
	"fmt"
	"strings"
)

// triggers returns the statements that create a few triggers, and the table in which they record their order.
func (g *keyGenerator) triggers() []string {
	statements := []string{
		"CREATE TABLE fired (seq INT PRIMARY KEY, what VARCHAR(99)) " + g.of("PARTITION BY KEY(seq)", "BROADCAST", ""),
	}
	for i := range g.IntN(2) * (1 + g.IntN(5)) {
		table := g.tables[g.IntN(len(g.tables))].name
		name, timing, event := fmt.Sprint("r", i), g.of("BEFORE", "AFTER"), g.of("INSERT", "UPDATE", "DELETE")
		body := make([]string, 1+g.IntN(2))
		for n := range body {
			body[n] = g.triggerStatement(name, timing, event)
		}
		statements = append(statements, fmt.Sprintf("CREATE TRIGGER %s %s %s ON %s FOR EACH ROW BEGIN %s; END",
			name, timing, event, table, strings.Join(body, "; ")))
	}
	return statements
}

func (g *keyGenerator) triggerStatement(name, timing, event string) string {
	row := map[string]string{"INSERT": "NEW", "UPDATE": g.of("OLD", "NEW"), "DELETE": "OLD"}[event]
	other := g.tables[g.IntN(len(g.tables))].name
	record := "INSERT INTO fired SELECT COUNT(*), CONCAT_WS(',', '" + name + "', %s) FROM fired"
	choices := []string{
		fmt.Sprintf(record, "ROW.id, ROW.a, ROW.b, ROW.s, ROW.n"),
		fmt.Sprintf(record, "ROW.id, (SELECT CONCAT_WS('/', COUNT(*), SUM(a), SUM(n)) FROM "+other+")"),
		"IF ROW.a = " + g.value("id") + " THEN SIGNAL SQLSTATE '45000'; END IF",
		g.of("UPDATE "+other+" SET n = n + 1 WHERE id = ROW.a", "DELETE FROM "+other+" WHERE id = ROW.b",
			"INSERT IGNORE INTO "+other+" (id, a) VALUES (ROW.id, ROW.b)"),
	}
	if timing == "BEFORE" && event != "DELETE" {
		choices = append(choices, "SET NEW.n = NEW.n + 1", g.of("SET NEW.a = NEW.b", "SET NEW.s = LOWER(NEW.s)",
			"SET NEW.id = IF(NEW.id = 3, 9, NEW.id)", "SET NEW.b = NULL"))
	}
	return strings.ReplaceAll(g.of(choices...), "ROW.", row+".")
}

package sql

import (
	"testing"

	"github.com/shoal-sql/shoal/integration/harness"
)

func TestWritesThroughViewsKeepTheirCheckOptions(t *testing.T) {
	for _, placement := range []string{"PARTITION BY KEY(id)", "BROADCAST"} {
		t.Run(placement, func(t *testing.T) {
			s := harness.NewStorageTwin(t)
			s.ExecOnBoth("CREATE TABLE pet (id INT AUTO_INCREMENT PRIMARY KEY, kind ENUM('cat', 'dog') DEFAULT 'cat', "+
				"age INT, tag INT UNIQUE) "+placement,
				"CREATE VIEW cat AS SELECT * FROM pet WHERE kind = 1",
				"CREATE VIEW young (no, years, kind) AS SELECT id, age, kind FROM cat c WHERE age < 7 WITH CHECK OPTION",
				"CREATE VIEW old AS SELECT * FROM cat WHERE age > 6 WITH LOCAL CHECK OPTION",
				"CREATE VIEW odd AS SELECT no, years AS age FROM young WHERE years % 2 = 1",
				"CREATE VIEW local_odd AS SELECT no, years FROM young WHERE years % 2 = 1 WITH LOCAL CHECK OPTION",
				"CREATE TABLE vaccine (age INT PRIMARY KEY) PARTITION BY KEY(age)",
				"INSERT INTO vaccine VALUES (1), (2), (9)",
				"CREATE VIEW due AS SELECT id, age FROM pet WHERE age IN (SELECT age FROM vaccine) WITH CHECK OPTION")
			s.CheckExactly("INSERT INTO young (years) VALUES (1), (2), (3), (4), (5), (6)",
				"INSERT INTO young (years) VALUES (7)", "INSERT INTO young (years) VALUES (NULL)",
				"INSERT INTO young (years, kind) VALUES (1, 'dog')",
				"INSERT INTO old (age, kind) VALUES (9, 'dog'), (8, 'cat')",
				"INSERT INTO odd (age) VALUES (2)", "INSERT INTO odd (age) VALUES (9)",
				"INSERT IGNORE INTO young (no, years) VALUES (20, 1), (21, 8), (1, 9), (2, 2), (22, 3)",
				"INSERT IGNORE INTO odd SELECT age + 30, age FROM vaccine ORDER BY age",
				"INSERT INTO young (no, years) VALUES (6, 1) ON DUPLICATE KEY UPDATE years = years + VALUES(years)",
				"INSERT IGNORE INTO young (no, years) VALUES (5, 1), (6, 1) ON DUPLICATE KEY UPDATE years = years + 1",
				"REPLACE INTO odd VALUES (1, 5)", "REPLACE INTO odd VALUES (2, 5)", "REPLACE INTO odd VALUES (1, 7)",
				"UPDATE young SET years = years + 2, no = no + 100 ORDER BY no",
				"UPDATE IGNORE young SET years = years + 2 ORDER BY no LIMIT 9",
				"UPDATE odd SET age = age + 10 ORDER BY no LIMIT 1", "UPDATE old SET kind = 'dog' ORDER BY id LIMIT 1",
				"INSERT INTO due VALUES (40, 9), (41, 2)", "INSERT INTO due VALUES (42, 3)",
				"UPDATE IGNORE due SET age = age + 1 ORDER BY id", "DELETE FROM young ORDER BY no LIMIT 1",
				harness.LoadSQL(t, "50\t1\n51\t7\n52\t2\n", "INTO TABLE odd"),
				harness.LoadSQL(t, "53\t1\n54\t4\n", "INTO TABLE young (no, @half) SET years = @half * 2"),
				harness.LoadSQL(t, "60\t1\tdog\n61\t8\tcat\n62\t1\tcat\n", "INTO TABLE young"),
				harness.LoadSQL(t, "63\t2\n64\t9\n65\t1\n", "INTO TABLE local_odd"),
				harness.LoadSQL(t, "55\tcat\t30\t1\n56\tdog\t31\t2\n", "INTO TABLE cat"))
			s.CheckRows("pet")
		})
	}
}

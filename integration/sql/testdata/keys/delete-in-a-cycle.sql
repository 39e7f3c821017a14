-- A DELETE sees what its cascades have done to the rows that it has yet to reach.
CREATE TABLE t (id INT PRIMARY KEY, boss INT, n INT, FOREIGN KEY (boss) REFERENCES t (id) ON DELETE SET NULL) PARTITION BY KEY(id);
INSERT INTO t VALUES (1, NULL, 0), (2, 1, 0), (3, 2, 0), (4, 3, 0), (5, 4, 0), (6, 5, 0), (7, 1, 0), (8, NULL, 1), (9, NULL, 1), (10, NULL, 1);
BEGIN;
DELETE FROM t WHERE boss IS NOT NULL;
SELECT * FROM t;
ROLLBACK;
BEGIN;
DELETE FROM t WHERE id = 2 OR boss + 0 IN (2, 4);
SELECT * FROM t;
ROLLBACK;
BEGIN;
DELETE FROM t WHERE boss + 0 > 1 LIMIT 2;
SELECT * FROM t;
ROLLBACK;
BEGIN;
DELETE FROM t WHERE boss = 1;
DELETE FROM t WHERE boss IS NULL AND n = 1 ORDER BY id LIMIT 2;
DELETE FROM t WHERE boss IS NULL AND n = 1;
DELETE FROM t WHERE id NOT IN (SELECT boss FROM (SELECT DISTINCT boss FROM t WHERE boss > 0) AS bosses);
DELETE FROM t WHERE boss > 0 ORDER BY id DESC;
SELECT * FROM t;
ROLLBACK;
-- MySQL's plan decides whether it meets a row that has come to match, and whether it sorts the rows first.
-- refused
DELETE FROM t WHERE boss IS NULL;
-- refused
DELETE FROM t WHERE boss > 0 ORDER BY id;
SELECT * FROM t;
-- A row that a cascade has deleted does not count towards LIMIT.
CREATE TABLE tree (id INT PRIMARY KEY, parent INT, FOREIGN KEY (parent) REFERENCES tree (id) ON DELETE CASCADE) PARTITION BY KEY(id);
CREATE TABLE pin (id INT PRIMARY KEY, node INT, FOREIGN KEY (node) REFERENCES tree (id));
INSERT INTO tree VALUES (1, NULL), (2, 1), (3, 2), (4, NULL), (5, 4), (6, NULL), (7, 6), (8, 6), (9, NULL), (10, NULL), (11, 10), (12, 10), (13, NULL), (14, NULL);
INSERT INTO pin VALUES (1, 9);
DELETE FROM tree LIMIT 2;
SELECT * FROM tree;
DELETE IGNORE FROM tree ORDER BY id LIMIT 4;
SELECT * FROM tree;
-- Rows that a later query has found stay chosen.
CREATE TABLE staff_line (id INT PRIMARY KEY, boss INT, FOREIGN KEY (boss) REFERENCES staff_line (id) ON DELETE SET NULL) PARTITION BY KEY(id);
INSERT INTO staff_line VALUES (1,NULL),(2,1),(3,2),(4,2),(5,3),(6,5),(7,6);
DELETE FROM staff_line WHERE boss + 0 > 0 LIMIT 4;
SELECT * FROM staff_line;

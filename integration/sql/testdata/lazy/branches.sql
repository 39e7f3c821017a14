-- A branch raises no error, warning or assignment for the rows that do not reach it.
CREATE TABLE t (id INT PRIMARY KEY, n BIGINT, text VARCHAR(9)) PARTITION BY KEY(id);
CREATE TABLE u (id INT PRIMARY KEY, t_id INT) PARTITION BY KEY(id);
INSERT INTO t VALUES (1,0,'1'),(2,9223372036854775807,'x'),(3,NULL,'3'),(4,4,'y'),(5,0,'5'),(6,6,NULL),(7,7,'7'),(8,8,'8');
INSERT INTO u VALUES (11,1),(12,2),(13,2),(14,3),(15,4),(16,5),(17,6),(18,7),(19,8);
-- The join and its aggregates make Shoal, not a node, evaluate what is above them.
CREATE VIEW v AS SELECT t.id, MAX(n) n, MAX(text) text, COUNT(*) c FROM t JOIN u ON u.t_id = t.id GROUP BY t.id;
-- Errors.
SELECT id, n + c FROM v;
SELECT id, IF(id = 2, 0, n + c), CASE WHEN id <> 2 THEN n + c END, CASE id WHEN 2 THEN 0 WHEN n + c THEN 1 ELSE n + c END FROM v;
SELECT id, IFNULL(n, n + c), COALESCE(NULL, n, n + c), id <> 2 AND n + c > 1, id = 2 OR n + c > 1 FROM v;
SELECT id, IF(c > 9, 9223372036854775807 + 1, 0), IF(c > 9, (SELECT id FROM u), 0) FROM v;
SELECT id, NULLIF(NULLIF(id, 2), id + c), NULLIF(NULL, c) FROM v;
SELECT id FROM v WHERE c = 2 OR n + c > 5;
SELECT id FROM v WHERE c = 1 AND n + c > 5;
SELECT SUM(IF(t.id = 2, 0, n + u.id)) FROM t JOIN u ON u.t_id = t.id;
SELECT id, id = 2 OR (SELECT u.id FROM u WHERE u.t_id = t.id) > 14, id <> 2 AND (SELECT u.id FROM u WHERE u.t_id = t.id) > 14 FROM t;
SELECT id, IFNULL(n, (SELECT u.id FROM u WHERE u.t_id = t.id)), COALESCE(text, (SELECT u.id FROM u WHERE u.t_id = t.id)) FROM t;
SELECT id, IF(id = 2, 0, (SELECT MAX(u.id + t.n) FROM u WHERE u.t_id = t.id)) FROM t;
SELECT id, IF(id = 2, 0, (SELECT MAX(s.n + 1) FROM t s WHERE s.id = t.id)) FROM t;
SELECT t_id, IF(t_id = 2, 0, (SELECT SUM(t.n + 1) FROM t WHERE t.id = u.t_id)) FROM u;
SELECT id, IF(id = 2, 0, (SELECT SUM(s.n + 1) FROM t s WHERE s.text = t.text)) FROM t;
SELECT id FROM t WHERE id <> 2 AND (SELECT u.id FROM u WHERE u.t_id = t.id) > 14;
SELECT id FROM t WHERE id + 0 > 0 OR n = (SELECT id FROM u);
SELECT id FROM t WHERE IF(id > 100, (SELECT id FROM u), 1);
SELECT id, IF(id < 3, (SELECT u.id FROM u WHERE u.t_id = t.id), 0) FROM t;
-- Warnings.
SELECT id, IF(n = 0, 0, c / n), n = 0 OR c DIV n > 0, CASE WHEN text < 'a' THEN text + c END, IF(c > 9, 1 / 0, 0) FROM v;
SHOW WARNINGS;
SELECT id, IF(id = 1, c / n, 0) FROM v;
SELECT @@warning_count;
SELECT id, IF(id = 1, c / n, 0) FROM v;
SHOW WARNINGS;
SELECT id, IF(id = 2, text + c, 0), IFNULL(text, 'z' + c) FROM v ORDER BY id;
SHOW WARNINGS;
SELECT id, IF(n = 0, 0, (SELECT MAX(u.id / t.n) FROM u WHERE u.t_id = t.id)) FROM t;
SHOW WARNINGS;
SELECT id, IF(n = 0, 0, (SELECT MAX(1 / s.n) FROM t s WHERE s.text = t.text)) FROM t;
SHOW WARNINGS;
-- Assignments.
SET @a = 0, @b = 0, @c = 0, @d = 0, @e = 0, @f = 0;
DO (SELECT COUNT(IF(id > 5, @a := @a + 1, @b := @b + 1)) FROM t);
SELECT COUNT(IFNULL(n, @c := @c + 1)), COUNT(COALESCE(text, @d := @d + id)), COUNT(id > 2 AND (@e := @e + 1)), COUNT(id > 2 OR (@f := @f + 1)) FROM t;
SELECT @a, @b, @c, @d, @e, @f;
SET @a = 0;
SELECT id, CASE WHEN id % 2 THEN @a := @a + id ELSE @a END, @a FROM t ORDER BY id;
SELECT IF(COUNT(*) > 0, 1, @a := -1), @a FROM t;

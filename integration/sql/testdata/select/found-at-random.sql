-- Faults that random queries have found, each in its shortest form.
CREATE TABLE a (id INT PRIMARY KEY, n BIGINT, f FLOAT, d DECIMAL(8,2), s VARCHAR(8), KEY (n)) PARTITION BY KEY(id);
CREATE TABLE b (id INT PRIMARY KEY, n INT, s VARCHAR(8), t CHAR(4)) BROADCAST;
INSERT INTO a VALUES (1, 2, 2.25, 1.75, 'a'), (2, 0, 0.5, 2.00, 'b'), (3, 1, 1, NULL, NULL), (4, NULL, NULL, 0.25, 'ab'), (5, 2, 2, 1.00, 'a');
INSERT INTO b VALUES (1, 1, 'a', NULL), (2, 2, NULL, 'b'), (3, NULL, 'c', 'a');

-- An outer value with a fraction must not be rounded to fit an index on integers.
SELECT id, IF(id > 0, (SELECT COUNT(*) FROM a x WHERE x.n = a.f), NULL) FROM a;
SELECT id, IF(id > 0, (SELECT COUNT(*) FROM a x WHERE x.n = a.d + 0.25), NULL) FROM a;
SELECT id, IF(id > 0, (SELECT COUNT(*) FROM a x WHERE x.n = ABS(a.f)), NULL) FROM a;

-- HAVING cannot name a key that comes from a derived table and is not selected.
SELECT k.id FROM a k WHERE k.n IN (SELECT d.n FROM (SELECT DISTINCT COALESCE(s, t) AS v, n FROM b) d WHERE HEX(d.v) < '63');

-- A NULL keeps its type on the way to a node: BIT_OR of a bare NULL is a string.
SELECT BIT_OR(DAY(NULL)), COUNT(*) FROM a GROUP BY id + 1;

-- A rolled-up key is computed in Shoal, also where a subquery's fragment reads it.
SELECT d.f FROM (SELECT f FROM a GROUP BY f WITH ROLLUP) d WHERE (SELECT COUNT(*) FROM b WHERE b.n = d.f) = d.f;
SELECT d.n FROM (SELECT n FROM a GROUP BY n WITH ROLLUP) d WHERE IF(d.n >= 0, (SELECT COUNT(*) FROM b WHERE b.n = d.n), 0) = 1;

-- An outer string whose collation ignores trailing spaces must not go through an index that does not.
CREATE TABLE c (id INT PRIMARY KEY, s VARCHAR(8), padded VARCHAR(8) COLLATE utf8mb4_bin, KEY (s)) PARTITION BY KEY(id);
INSERT INTO c VALUES (1, 'a ', 'b'), (2, 'a', 'a '), (3, 'B', NULL), (4, 'c', 'x'), (5, 'd', 'y');
SELECT IF(id > 0, (SELECT COUNT(*) FROM c x WHERE x.s = c.padded), NULL) FROM c WHERE id + 0 = 2;

-- A node may send a BIT from a temporary table as digits rather than as bytes.
CREATE TABLE d (id INT PRIMARY KEY, n INT, wide BIT(64), narrow BIT(8));
INSERT INTO d VALUES (1, 1, 18446744073709551615, 5), (2, 2, 65, 10), (3, 0, 0, NULL);
SELECT a.id, x.wide + 0, x.narrow + 0 FROM (SELECT DISTINCT wide, narrow, n + 1 AS m FROM d) x JOIN a ON a.id = x.m;
WITH x AS (SELECT DISTINCT wide, ABS(n) * ABS(id) AS m FROM d) SELECT 'a' FROM x JOIN x y USING (m) JOIN a ON a.n = x.m;

-- A constant of an outer join's derived table is NULL for an unmatched row.
CREATE TABLE vacant (id INT PRIMARY KEY) BROADCAST;
CREATE TABLE lone (id INT PRIMARY KEY) PARTITION BY KEY(id);
INSERT INTO lone VALUES (1), (2), (3);
SELECT l.id FROM lone l LEFT JOIN (SELECT COALESCE(c, c) AS c, v FROM (SELECT 'a' AS c, COALESCE((SELECT id FROM lone WHERE id = 7 LIMIT 1), id) AS v FROM vacant) x) y ON l.id = y.v WHERE y.c IS NULL;
-- In HAVING, a node cannot tell apart two keys of one name.
CREATE TABLE keyed (id INT PRIMARY KEY) PARTITION BY KEY(id);
CREATE TABLE keyed_copy (id INT PRIMARY KEY) BROADCAST;
INSERT INTO keyed VALUES (1), (2), (3);
INSERT INTO keyed_copy VALUES (1), (2);
SELECT n FROM (SELECT COUNT(*) AS n, COUNT(*) = a.id AS same FROM keyed a JOIN keyed_copy b GROUP BY a.id, b.id) d WHERE same;

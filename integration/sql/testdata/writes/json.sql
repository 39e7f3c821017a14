-- A document keeps the types of its values, however it gets to where it is stored.
CREATE TABLE s (id INT PRIMARY KEY, g INT, price DECIMAL(6,2), day DATE, at TIMESTAMP NULL, n INT UNSIGNED, raw VARBINARY(4), body BLOB, j JSON) PARTITION BY KEY(id);
CREATE TABLE t (id INT PRIMARY KEY, j JSON, words TEXT) PARTITION BY KEY(id);
CREATE TABLE loose (id INT, j JSON) PARTITION BY KEY(id);
CREATE TABLE copies (id INT PRIMARY KEY, j JSON) BROADCAST;
INSERT INTO s VALUES (1, 2, 1.50, '2020-01-02', '2020-01-02 03:04:05', 1, X'00FF', 'x', NULL), (2, 3, 7, '2021-01-02', NULL, 2, '', NULL, NULL),
  (3, 1, NULL, NULL, NULL, NULL, NULL, NULL, NULL), (4, 1, 2.5, NULL, NULL, 4, NULL, NULL, '{"p": 2.5, "d": ["2020-01-02"]}'), (5, 4, 0, NULL, NULL, 5, NULL, NULL, NULL),
  (6, 5, 0, NULL, NULL, 6, NULL, NULL, CAST(2.50 AS JSON));
UPDATE s SET j = JSON_OBJECT('p', price, 'd', JSON_ARRAY(day, raw, n, at), 'é''"\\', 1.0) WHERE id < 4;
-- The temporary table, and rows that move.
INSERT INTO t (id, j) VALUES (1 + 0, JSON_OBJECT('p', 1.50, 'd', JSON_ARRAY(DATE'2020-01-02', X'00FF', TIME'01:02:03'))), (2, JSON_OBJECT('p', 1.5));
UPDATE s SET id = id + 10;
UPDATE s SET id = id - 10;
SELECT id, CAST(j AS CHAR), JSON_TYPE(j), JSON_TYPE(j->'$.p'), JSON_TYPE(j->'$.d[0]'), JSON_TYPE(j->'$.d[1]'), JSON_TYPE(j->'$.d[2]'), JSON_TYPE(j->'$.d[3]'), JSON_TYPE(j->'$.in.p') FROM s;
UPDATE t SET j = j ORDER BY id LIMIT 5;
UPDATE t SET j = JSON_OBJECT('p', 1.5e0) ORDER BY id DESC LIMIT 1;
INSERT INTO t (id) VALUES (1) ON DUPLICATE KEY UPDATE id = 9, j = JSON_SET(j, '$.p', 2.50);
-- Documents from nodes, and documents that the query makes.
INSERT INTO t SELECT id + 10, j, NULL FROM s ORDER BY g, id;
INSERT INTO t (id, words) SELECT id + 20, j FROM s;
INSERT INTO t (id, j) SELECT id + 30, JSON_OBJECT('p', price, 'd', JSON_ARRAY(day, raw, n, at)) FROM s;
INSERT INTO t (id, j) SELECT a.id + 40, JSON_OBJECT('p', a.price, 'd', JSON_ARRAY(a.day, b.raw, b.n, a.at), 'in', b.j) FROM s a JOIN s b ON b.id = a.g;
INSERT INTO t (id, j) SELECT id + 50, JSON_OBJECT('p', 1.50) FROM s;
INSERT INTO t (id, j) SELECT id + 60, JSON_SET(j, '$.in', JSON_OBJECT('p', 1.50), '$.d', JSON_ARRAY(DATE'2020-01-02')) FROM s WHERE id IN (4, 5);
INSERT INTO t (id, j) SELECT id + 70, JSON_OBJECT('d', JSON_ARRAYAGG(price)) FROM s GROUP BY id;
INSERT INTO t (id, j) SELECT g + 80, JSON_OBJECT('p', SUM(price), 'd', JSON_ARRAY(MAX(day), COUNT(*))) FROM s GROUP BY g;
INSERT INTO t (id, j) SELECT g + 90, CAST(SUM(price) AS JSON) FROM s GROUP BY g;
INSERT INTO t (id, j) SELECT id + 100, j FROM s WHERE id < 3 UNION ALL SELECT id + 100, JSON_ARRAY(price) FROM s WHERE id > 2;
INSERT INTO t (id, j) SELECT g + 110, JSON_OBJECT('d', JSON_ARRAYAGG(price)) FROM s WHERE id <> 3 GROUP BY g;
INSERT INTO t (id, j) VALUES (120, (SELECT j FROM s WHERE g = 2));
INSERT INTO t (id, j) SELECT id + 130, CAST(DATE'2020-01-02' AS JSON) FROM s;
INSERT INTO t (id, j) SELECT id + 140, JSON_OBJECT('d', JSON_ARRAY(DATE'2020-01-02', TRUE, NULL)) FROM s;
INSERT INTO copies SELECT id, j FROM s;
SELECT id, CAST(j AS CHAR), JSON_TYPE(j), JSON_TYPE(j->'$.p'), JSON_TYPE(j->'$.d[0]'), JSON_TYPE(j->'$.d[1]'), JSON_TYPE(j->'$.d[2]'), JSON_TYPE(j->'$.d[3]'), JSON_TYPE(j->'$.in.p') FROM t;
SELECT id, words FROM t WHERE words IS NOT NULL;
SELECT id, CAST(j AS CHAR), JSON_TYPE(j), JSON_TYPE(j->'$.p'), JSON_TYPE(j->'$.d[0]'), JSON_TYPE(j->'$.d[1]'), JSON_TYPE(j->'$.d[2]'), JSON_TYPE(j->'$.d[3]'), JSON_TYPE(j->'$.in.p') FROM copies;
DELETE FROM t WHERE id > 16;
-- Assignments from other tables.
UPDATE t JOIN s ON s.g = t.id - 10 AND s.id <> 4 SET t.j = s.j;
SELECT id, CAST(j AS CHAR), JSON_TYPE(j), JSON_TYPE(j->'$.p'), JSON_TYPE(j->'$.d[0]'), JSON_TYPE(j->'$.d[1]'), JSON_TYPE(j->'$.d[2]'), JSON_TYPE(j->'$.d[3]'), JSON_TYPE(j->'$.in.p') FROM t;
UPDATE t SET j = (SELECT j FROM s WHERE s.g = t.id - 11 AND s.id <> 3);
SELECT id, CAST(j AS CHAR), JSON_TYPE(j), JSON_TYPE(j->'$.p'), JSON_TYPE(j->'$.d[0]'), JSON_TYPE(j->'$.d[1]'), JSON_TYPE(j->'$.d[2]'), JSON_TYPE(j->'$.d[3]'), JSON_TYPE(j->'$.in.p') FROM t;
-- Rows without a key that differ only in a type.
INSERT INTO loose VALUES (1, JSON_OBJECT('p', 1.5e0)), (1, JSON_OBJECT('p', 1.5)), (2, NULL);
UPDATE loose SET id = 7 WHERE JSON_TYPE(j->'$.p') = 'DECIMAL' OR j IS NULL;
SELECT id, CAST(j AS CHAR), JSON_TYPE(j), JSON_TYPE(j->'$.p'), JSON_TYPE(j->'$.d[0]'), JSON_TYPE(j->'$.d[1]'), JSON_TYPE(j->'$.d[2]'), JSON_TYPE(j->'$.d[3]'), JSON_TYPE(j->'$.in.p') FROM loose;
-- The client's settings do not matter.
SET cte_max_recursion_depth = 0, sql_mode = 'ANSI,NO_BACKSLASH_ESCAPES';
SET NAMES latin1;
UPDATE s SET id = id + 10;
INSERT INTO t (id, j) SELECT id + 200, j FROM s;
SET NAMES utf8mb4;
SET cte_max_recursion_depth = DEFAULT, sql_mode = DEFAULT;
SELECT id, CAST(j AS CHAR), JSON_TYPE(j), JSON_TYPE(j->'$.p'), JSON_TYPE(j->'$.d[0]'), JSON_TYPE(j->'$.d[1]'), JSON_TYPE(j->'$.d[2]'), JSON_TYPE(j->'$.d[3]'), JSON_TYPE(j->'$.in.p') FROM s;
-- A document that Shoal takes apart is refused only if its text loses something.
INSERT INTO t (id, j) SELECT a.id + 300, JSON_SET(a.j, '$.p', b.price) FROM s a JOIN s b ON b.id = a.g + 10 WHERE a.g = 1 AND a.n = 4;
-- refused
INSERT INTO t (id, j) SELECT a.id + 400, JSON_SET(a.j, '$.x', b.price) FROM s a JOIN s b ON b.id = a.g + 10;
-- refused
INSERT INTO t (id, j) SELECT DISTINCT g + 500, j FROM s WHERE g = 5;
UPDATE s SET j = JSON_ARRAY(body) WHERE id = 11;
-- refused
UPDATE s SET id = id + 100;
-- refused
INSERT INTO t (id, j) SELECT id + 600, j FROM s;
SELECT id, CAST(j AS CHAR), JSON_TYPE(j), JSON_TYPE(j->'$.p'), JSON_TYPE(j->'$.d[0]'), JSON_TYPE(j->'$.d[1]'), JSON_TYPE(j->'$.d[2]'), JSON_TYPE(j->'$.d[3]'), JSON_TYPE(j->'$.in.p') FROM t;
-- Rows with documents keep the query's order.
CREATE TABLE ranked (id INT AUTO_INCREMENT PRIMARY KEY, was INT, j JSON) PARTITION BY KEY(id);
INSERT INTO ranked (was, j) SELECT id, j FROM t ORDER BY id DESC;
SELECT id, was, CAST(j AS CHAR) FROM ranked;
DELETE FROM loose WHERE JSON_TYPE(j->'$.p') = 'DOUBLE' LIMIT 1;
SELECT id, JSON_TYPE(j->'$.p') FROM loose;

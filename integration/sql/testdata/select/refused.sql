-- One statement for each refusal in docs/compatibility.md.
CREATE TABLE t (id INT PRIMARY KEY, g INT, s VARCHAR(20), d DECIMAL(8,2), f FLOAT, dt DATETIME, tm TIME, j JSON, e ENUM('z','a','m'), n INT NOT NULL DEFAULT 7) PARTITION BY KEY (id);
CREATE TABLE u (k INT PRIMARY KEY, id INT, g INT, s VARCHAR(20) CHARACTER SET latin1 DEFAULT 'dé', x DOUBLE(6,2)) PARTITION BY KEY (k);
INSERT INTO t VALUES (1,1,'Smith',1.50,1.1,'2020-01-02 03:04:05','10:00:00','{"a":1,"b":"x"}','z',1),(2,1,'smyth',2.25,2.5,'2021-06-30 23:59:59','-01:02:03','{"a":2.5}','a',2),(3,2,'é_%',NULL,NULL,NULL,NULL,NULL,NULL,3),(4,2,'Éa',-4.00,1e10,'1999-12-31 00:00:00','100:00:00','[1,2]','m',4),(5,NULL,NULL,0.00,0,'2020-02-29 12:00:00','00:00:00','{"a":"no"}','a',5),(6,3,'straße',7.77,3.14159,'2020-01-02 03:04:05','23:59:59','{"a":null}','z',6),(7,3,'',100.10,-1,'2038-01-01 00:00:00','01:00:00','7','m',7),(8,1,'b ',1.50,1.1,'2000-01-01 00:00:00','02:00:00','{"a":"2020-01-01"}','a',8);
INSERT INTO u VALUES (1,2,1,'smith',1.10),(2,2,1,'é',2.25),(3,4,2,'Éa',1.5),(4,NULL,NULL,NULL,NULL),(5,9,3,'b',7.77),(6,1,4,'',0.3),(7,6,2,'ÿ',100.1);
CREATE TABLE w (id INT PRIMARY KEY, de VARCHAR(9) COLLATE latin1_german2_ci, gb VARCHAR(9) CHARACTER SET gbk, b BINARY(3), body TEXT, FULLTEXT (body)) PARTITION BY KEY (id);
INSERT INTO w VALUES (1,'ä','中','a','some words'),(2,'ae','文','b','other words');

-- refused
SELECT t.id, x.a FROM t, JSON_TABLE(t.j, '$[*]' COLUMNS (a ENUM('1', '2') PATH '$')) x;
-- refused
DELETE FROM w WHERE MATCH (body) AGAINST ((SELECT 'words'));
-- refused
SELECT DEFAULT(u.s) FROM t LEFT JOIN u USING (id);
-- refused
SELECT DEFAULT(n) FROM (SELECT DISTINCT n FROM t) x;
-- refused
SELECT /*+ SET_VAR(sql_mode = 'PIPES_AS_CONCAT') */ id || g FROM t;
-- refused
SELECT id FROM t INTO OUTFILE '/nonexistent/rows';
-- refused
SELECT id FROM t WHERE s SOUNDS LIKE id + 1;
-- refused
SELECT id FROM t WHERE s LIKE 'a' ESCAPE (SELECT s FROM u WHERE k = 5);
-- refused
SELECT 1 WHERE 1 IN (SELECT id FROM t) GROUP BY 1 HAVING 1;
-- refused
WITH c0 AS (SELECT id FROM t), c1 AS (SELECT a.id FROM c0 a JOIN c0 b USING (id)), c2 AS (SELECT a.id FROM c1 a JOIN c1 b USING (id)), c3 AS (SELECT a.id FROM c2 a JOIN c2 b USING (id)), c4 AS (SELECT a.id FROM c3 a JOIN c3 b USING (id)), c5 AS (SELECT a.id FROM c4 a JOIN c4 b USING (id)), c6 AS (SELECT a.id FROM c5 a JOIN c5 b USING (id)), c7 AS (SELECT a.id FROM c6 a JOIN c6 b USING (id)), c8 AS (SELECT a.id FROM c7 a JOIN c7 b USING (id)), c9 AS (SELECT a.id FROM c8 a JOIN c8 b USING (id)), c10 AS (SELECT a.id FROM c9 a JOIN c9 b USING (id)) SELECT COUNT(*) FROM c10;
-- refused
SELECT (WITH c AS (SELECT UUID() r FROM u WHERE k > t.id) SELECT COUNT(*) FROM c a JOIN c b USING (r)) FROM t;
-- refused
WITH RECURSIVE c (n, p) AS (SELECT id, NULL FROM t UNION ALL SELECT n + 1, n FROM c WHERE n < 4) SELECT * FROM c;

-- refused
WITH RECURSIVE c (n) AS (SELECT MAX(id) FROM t UNION ALL SELECT n * 100000 FROM c WHERE n < 10000000) SELECT * FROM c;
CREATE TABLE wide (id INT PRIMARY KEY, members SET('a', 'b') CHARACTER SET utf16, tiny TIME(2), g GEOMETRY) PARTITION BY KEY (id);
INSERT INTO wide VALUES (1, 'a', '-00:00:00.01', NULL), (2, 'b', NULL, NULL);
-- refused
SELECT id FROM wide ORDER BY members;
-- refused
SELECT CAST(tiny AS TIME) FROM wide;
-- refused
SELECT CAST(MIN(tiny) AS TIME) FROM wide;
-- refused
SELECT ST_Collect(g) FROM wide;
-- refused
SELECT MAX(d) / 7 * MAX(CAST(id * 1e30 AS DECIMAL(65,30))) / 7 * MAX(CAST(id * 1e30 AS DECIMAL(65,30))) FROM t;
-- refused
SELECT x.n + t.id FROM (SELECT 0.1234567890123456789012345678901234567 AS n) x, t JOIN u USING (g);
SET @text = CONVERT('a' USING utf16);
-- refused
SELECT @text, @text := 1.5e0 FROM t ORDER BY id;
-- refused
SELECT id FROM w ORDER BY CONVERT(gb USING big5);
-- refused
SELECT COUNT(*) FROM w GROUP BY CONVERT(gb USING big5);
-- refused
SELECT MAX(CONVERT(gb USING big5)) FROM w;
-- refused
SELECT _gbk X'D6D0' FROM w;
-- refused
SELECT LAG(tm, 1, dt) OVER (ORDER BY id) FROM t;
-- refused
SELECT f FROM t UNION SELECT 'a';
-- refused
SELECT DATE(CONCAT(MAX(dt), '+14:00')) FROM t;
-- refused
SELECT LOWER(CONCAT(MAX(id), 'Ⱥ')) FROM t;
-- refused
SELECT tm + INTERVAL RAND() SECOND IN (SELECT dt FROM t) FROM t;
-- refused
SELECT id FROM t WHERE d < 1000000000000000000000000000000000000000000000000000000000000000000000000000000000000000;

-- refused
EXPLAIN ANALYZE DELETE FROM t WHERE (@n := 1);

SET sql_mode = '';
-- refused
WITH RECURSIVE c (n, p) AS (SELECT id, 'a' FROM t UNION ALL SELECT n + 1, CONCAT(p, 'b') FROM c WHERE n < 3) SELECT * FROM c;
-- refused
WITH RECURSIVE c (n) AS (SELECT id FROM t UNION ALL SELECT n * 100000 FROM c WHERE n < 10000000) SELECT * FROM c;
SET character_set_results = NULL;
-- refused
SELECT gb FROM w;

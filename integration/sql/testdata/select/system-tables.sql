-- information_schema can be read in one statement with a sharded table.
CREATE TABLE caption (id INT PRIMARY KEY, tbl VARCHAR(64), col VARCHAR(64), text VARCHAR(20)) PARTITION BY KEY(id);
CREATE TABLE snapshot (col VARCHAR(64) PRIMARY KEY, pos INT) PARTITION BY KEY(col);
INSERT INTO caption VALUES (1,'caption','id','Number'),(2,'caption','tbl','Table'),(3,'caption','col','Column'),(4,'caption','text','Text'),(5,'gone','a','A'),(6,'gone','b','B'),(7,'snapshot','col','Name'),(8,'snapshot','old','Old'),(10,'snapshot','pos','Place'),(12,'gone','c','C');
INSERT INTO snapshot SELECT COLUMN_NAME, ORDINAL_POSITION FROM information_schema.COLUMNS WHERE TABLE_SCHEMA = DATABASE() AND TABLE_NAME = 'caption';
SELECT * FROM snapshot ORDER BY pos;
SELECT c.id, s.ORDINAL_POSITION FROM caption c LEFT JOIN information_schema.COLUMNS s ON s.TABLE_SCHEMA = DATABASE() AND s.TABLE_NAME = c.tbl AND s.COLUMN_NAME = c.col ORDER BY c.id;
SELECT (SELECT COUNT(*) FROM caption) AS captions, (SELECT COUNT(*) FROM information_schema.TABLES WHERE TABLE_SCHEMA = DATABASE()) AS tables_here;
DELETE FROM caption WHERE tbl NOT IN (SELECT TABLE_NAME FROM information_schema.TABLES WHERE TABLE_SCHEMA = DATABASE());
SELECT id FROM caption ORDER BY id;

SELECT s.COLUMN_NAME, c.text FROM information_schema.columns s JOIN caption c ON c.col = s.COLUMN_NAME AND c.tbl = s.TABLE_NAME WHERE s.TABLE_SCHEMA = DATABASE() ORDER BY s.COLUMN_NAME, c.id;
SELECT c.id FROM caption c JOIN information_schema.COLUMNS s ON s.COLUMN_NAME = UPPER(c.col) WHERE s.TABLE_SCHEMA = DATABASE() AND s.COLUMN_NAME LIKE 'C%' ORDER BY 1;
SELECT s.COLUMN_KEY, s.DATA_TYPE, s.IS_NULLABLE, COUNT(*) FROM caption c JOIN information_schema.COLUMNS s ON s.TABLE_NAME = c.tbl WHERE s.TABLE_SCHEMA = DATABASE() GROUP BY 1, 2, 3 ORDER BY 1, 2, 3;
SELECT s.* FROM caption c JOIN information_schema.COLUMNS s ON s.TABLE_NAME = c.tbl AND s.ORDINAL_POSITION = c.id WHERE s.TABLE_SCHEMA = DATABASE() ORDER BY c.id;
SELECT tbl FROM caption UNION SELECT TABLE_NAME FROM information_schema.TABLES WHERE TABLE_SCHEMA = DATABASE() ORDER BY 1;
SELECT t.TABLE_NAME, (SELECT COUNT(*) FROM caption WHERE tbl = t.TABLE_NAME) FROM information_schema.TABLES t WHERE t.TABLE_SCHEMA = DATABASE() AND t.TABLE_ROWS >= 0 ORDER BY 1;
SELECT id FROM caption c WHERE NOT EXISTS (SELECT 1 FROM information_schema.COLUMNS WHERE TABLE_SCHEMA = DATABASE() AND TABLE_NAME = c.tbl AND COLUMN_NAME = c.col);
SELECT c.id, k.CONSTRAINT_NAME FROM information_schema.KEY_COLUMN_USAGE k JOIN information_schema.TABLE_CONSTRAINTS t USING (TABLE_SCHEMA, TABLE_NAME, CONSTRAINT_NAME) JOIN caption c ON c.tbl = k.TABLE_NAME AND c.col = k.COLUMN_NAME WHERE k.TABLE_SCHEMA = DATABASE() ORDER BY 1;
SELECT c.id, v.VARIABLE_VALUE FROM caption c, performance_schema.global_variables v WHERE v.VARIABLE_NAME = 'innodb_page_size' ORDER BY 1;
SELECT c.id, s.value FROM caption c JOIN sys.sys_config s ON s.variable = 'statement_truncate_len' ORDER BY 1;
SELECT c.id, e.cost_name FROM caption c JOIN mysql.engine_cost e ON c.id = 1 ORDER BY 2;
SELECT COUNT(*) FROM caption c JOIN information_schema.PROCESSLIST p ON p.ID = CONNECTION_ID();
SELECT id FROM caption, information_schema.no_such_table;
SELECT id FROM caption, mysql.no_such_table;
CREATE VIEW described AS SELECT c.id, s.DATA_TYPE FROM caption c JOIN information_schema.COLUMNS s ON s.TABLE_SCHEMA = DATABASE() AND s.TABLE_NAME = c.tbl AND s.COLUMN_NAME = c.col;
SELECT * FROM described ORDER BY id;

CREATE TABLE one (name VARCHAR(64) PRIMARY KEY, n INT);
CREATE TABLE copied (name VARCHAR(64) PRIMARY KEY, n INT) BROADCAST;
BEGIN;
SELECT c.id FROM caption c JOIN information_schema.TABLES t ON t.TABLE_NAME = c.tbl AND t.TABLE_SCHEMA = DATABASE() ORDER BY 1 FOR UPDATE OF c;
UPDATE caption c JOIN information_schema.COLUMNS s ON s.TABLE_SCHEMA = DATABASE() AND s.TABLE_NAME = c.tbl AND s.COLUMN_NAME = c.col SET text = s.COLUMN_TYPE;
UPDATE caption c JOIN information_schema.COLLATIONS s ON s.ID = c.id + 4 SET text = s.CHARACTER_SET_NAME;
UPDATE caption SET text = (SELECT MAXLEN FROM information_schema.CHARACTER_SETS WHERE CHARACTER_SET_NAME = text) WHERE id = 4;
INSERT INTO one SELECT c.tbl, COUNT(*) FROM caption c JOIN information_schema.TABLES t ON t.TABLE_NAME = c.tbl AND t.TABLE_SCHEMA = DATABASE() GROUP BY 1;
INSERT INTO copied SELECT TABLE_NAME, 0 FROM information_schema.TABLES WHERE TABLE_SCHEMA = DATABASE();
UPDATE copied SET n = (SELECT COUNT(*) FROM information_schema.COLUMNS WHERE TABLE_SCHEMA = DATABASE() AND TABLE_NAME = name);
DELETE FROM one WHERE name NOT IN (SELECT TABLE_NAME FROM information_schema.COLUMNS WHERE TABLE_SCHEMA = DATABASE() AND COLUMN_NAME = 'pos');
INSERT INTO snapshot VALUES ('sets', (SELECT COUNT(*) FROM information_schema.CHARACTER_SETS));
COMMIT;
SELECT * FROM caption ORDER BY id;
SELECT * FROM one ORDER BY name;
SELECT * FROM copied ORDER BY name;
SELECT * FROM snapshot ORDER BY col;
CREATE TABLE made (PRIMARY KEY (name)) PARTITION BY KEY (name) SELECT TABLE_NAME name FROM information_schema.TABLES WHERE TABLE_SCHEMA = DATABASE() AND TABLE_NAME IN (SELECT tbl FROM caption);
SELECT * FROM made ORDER BY name;

-- A view of information_schema has the numbers of all nodes.
CREATE TABLE counted (id INT AUTO_INCREMENT PRIMARY KEY) PARTITION BY KEY(id);
INSERT INTO counted VALUES (), (), (), (), (), (), (), (), (), (), (), ();
ANALYZE TABLE counted;
CREATE VIEW sizes (name, n) AS SELECT table_name, table_rows FROM information_schema.tables WHERE table_schema = DATABASE();
SELECT * FROM sizes WHERE name = 'counted';
SELECT s.n + 1, (SELECT MAX(n) FROM sizes WHERE name = 'counted') FROM sizes AS s WHERE name = 'counted';
SELECT id FROM counted JOIN sizes ON sizes.n = id AND name = 'counted';
SELECT missing FROM sizes;
CREATE VIEW mixed AS SELECT id FROM counted JOIN sizes ON n = id;
-- refused
SELECT * FROM mixed;

-- Rows that are only gathered reach the client as the nodes spell them, unless a column needs respelling.
CREATE TABLE t (id INT PRIMARY KEY, n DECIMAL(9,3), d DOUBLE, at DATETIME(2), span TIME(1), name VARCHAR(9) CHARACTER SET latin1, raw VARBINARY(4), filled INT(4) ZEROFILL, f FLOAT) PARTITION BY KEY(id);
INSERT INTO t VALUES (1, -0.5, 1e21, '2001-02-03 04:05:06.7', '-00:00:00.1', 'é', 0xFF00, 7, 0.1), (2, 0, -1e-7, '2001-02-03', '838:59:59', '', '', 0, 16777217), (3, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
SELECT id, n, d, at, span, name, raw FROM t;
SELECT * FROM t;
SELECT a.id, b.n, b.at FROM t a LEFT JOIN t b ON b.id = a.id AND b.n < 0;
SELECT id, name FROM t WHERE n < (SELECT MAX(id) FROM t);
CREATE VIEW first AS SELECT id, name FROM t WHERE id = 1 ORDER BY n LIMIT 1;
SELECT name FROM first;
SELECT SQL_CALC_FOUND_ROWS raw FROM t WHERE id > 0 AND raw IS NULL LIMIT 1;
SELECT FOUND_ROWS();
SET character_set_results = latin1;
SELECT id, name FROM t;
SET character_set_results = NULL;
SELECT id, name FROM t;

-- An ENUM, a SET or a ZEROFILL variable is a string or a number, as its place wants.
CREATE TABLE t (id INT PRIMARY KEY, n INT, tx TEXT, vc VARCHAR(20), dc DECIMAL(5,1), en ENUM('2','10'), yr YEAR, bt BIT(4)) PARTITION BY KEY(id);
CREATE TABLE u (id INT PRIMARY KEY, n VARCHAR(9)) PARTITION BY KEY(id);
INSERT INTO u VALUES (2, '10'), (10, '2');
CREATE PROCEDURE stores(e ENUM('20','10'), s SET('8','7'), z INT(4) ZEROFILL) BEGIN DELETE FROM t; INSERT INTO t VALUES (1, e, z, z, s, e, e, s); INSERT INTO t SELECT id, e, z, z, s, e, e, s FROM u; INSERT INTO t (id, n, tx, vc) VALUES (3, IF(1, e, e), e, s), (4, (e), CONCAT(z), e), (5, COALESCE(e, 0), z + 0, z), (6, CASE WHEN 1 THEN e ELSE 0 END, NULL, NULL); INSERT INTO t SET id = e + 20, n = s, tx = z ON DUPLICATE KEY UPDATE n = 0; INSERT INTO t (id) VALUES (7), (8); INSERT INTO t (id) VALUES (7) ON DUPLICATE KEY UPDATE n = e, tx = z, vc = z; UPDATE t SET n = s, tx = z ORDER BY id DESC LIMIT 1; SELECT id, n, tx, vc, dc, en, yr, bt + 0 FROM t ORDER BY id; END;
CALL stores('10', '8,7', 5);
CALL stores('10', NULL, NULL);
CREATE PROCEDURE compares(e ENUM('20','10'), i INT) BEGIN SELECT t.id, u.id FROM t, u WHERE t.n = e AND u.n = e; SELECT id FROM u WHERE id = e; SELECT id, id IN (e, 99), e BETWEEN id AND id FROM u; SELECT e = i, e = 2.0, e IN (2, 3), e IN ('10'), 2 IN (e), e = @x, e IN (SELECT id FROM u WHERE id < 5), REPEAT('x', e), GREATEST(e, 1), FIELD(2, e), HEX(e), BIN(e), FORMAT(e, 1), CASE 2 WHEN e THEN 'y' END, IFNULL(e, 0), CONCAT(IF(1, e, 0)), DATE '2020-01-01' + INTERVAL e DAY, JSON_ARRAY(e), SUM(e), MAX(e) FROM u; END;
SET @x = 2;
CALL compares('10', 2);
CALL compares('10', 10);
CALL compares('20', 1);
CREATE PROCEDURE takes(i INT, tx TEXT) SELECT i, tx, COUNT(*) FROM u;
CREATE PROCEDURE assigns(e ENUM('20','10'), z INT(4) ZEROFILL) BEGIN DECLARE i, j INT DEFAULT e; DECLARE a, b TEXT; DECLARE other ENUM('10','2') DEFAULT e; SET a = z, @e = e; SELECT e, z INTO j, b FROM u LIMIT 1; SELECT i, j, a, b, other, @e; CALL takes(e, z); END;
CALL assigns('10', 5);
CREATE TABLE rated (id INT PRIMARY KEY, stars ENUM('5','4'), code INT(3) ZEROFILL) PARTITION BY KEY(id);
CREATE TRIGGER copies AFTER INSERT ON rated FOR EACH ROW INSERT INTO t (id, n, tx, vc) VALUES (NEW.id, NEW.stars, NEW.code, NEW.stars);
INSERT INTO rated VALUES (31, '4', 7), (32, '5', 8);
SELECT n, tx, vc FROM t WHERE id > 30;
-- A result has the types of the variables.
CREATE PROCEDURE shows(z INT(4) ZEROFILL, d DECIMAL(6,2) ZEROFILL, x SMALLINT) BEGIN SELECT z, d AS price, x, z named, -x, -(x + 1), -LEAST(x, 0), 1 - x, IFNULL(z, -1), COUNT(*) FROM u; SELECT z, u.* FROM u WHERE id = 2; SELECT z UNION ALL SELECT id FROM u; WITH q AS (SELECT id FROM u) SELECT id, z FROM q; END;
CALL shows(5, 1, -5);
CALL shows(NULL, NULL, NULL);
-- So has a table that is made from them.
CREATE PROCEDURE creates(given INT) BEGIN DECLARE e ENUM('20','10') DEFAULT given; DECLARE z INT(4) ZEROFILL DEFAULT given; DECLARE x SMALLINT DEFAULT -given; DECLARE s VARCHAR(7) DEFAULT given; DECLARE l CHAR(3) CHARSET latin1 DEFAULT given; DECLARE c VARCHAR(5) CHARSET utf8mb4 COLLATE utf8mb4_unicode_ci DEFAULT given; DECLARE d DECIMAL(26,20) DEFAULT given / 3; DECLARE f FLOAT DEFAULT given / 3; DECLARE db DOUBLE DEFAULT given / 3e0; DECLARE m DATETIME(2) DEFAULT TIMESTAMP '2020-01-01 00:00:00.5' + INTERVAL given DAY; DECLARE tm TIME DEFAULT given; DECLARE tx TEXT DEFAULT given; DECLARE y YEAR DEFAULT given; DECLARE bi BIGINT UNSIGNED DEFAULT ~given; DECLARE bl VARBINARY(9) DEFAULT CHAR(250 + given); DECLARE bits BIT(9) DEFAULT given; DECLARE ts TIMESTAMP(2) DEFAULT m; DECLARE j JSON DEFAULT JSON_ARRAY(given); DROP TABLE IF EXISTS made; CREATE TABLE made SELECT id, given, e, z, x, s, l, c, d, f, db, m, tm, tx, y, bi, bl, bits, ts, j, -x, x + 1, CONCAT(s, 'x'), d * 2 FROM u WHERE id <> x; SHOW COLUMNS FROM made; SELECT * FROM made; CREATE TEMPORARY TABLE kept SELECT s, x, id FROM u; INSERT INTO kept VALUES ('longest', NULL, 1); SELECT * FROM kept; DROP TEMPORARY TABLE kept; END;
CALL creates(2);
CALL creates(NULL);
-- No literal can stand for this.
CREATE PROCEDURE chooses(e ENUM('z','a')) SELECT MAX(IF(id, e, e) + 1) INTO @n FROM u;
-- refused
CALL chooses('a');
-- A name that is a number would be misread without a warning.
CREATE PROCEDURE digits(e ENUM('20','0'), form INT) CASE form WHEN 1 THEN SELECT MAX(IF(id, e, e) + 1) FROM u; WHEN 2 THEN SELECT MAX(CASE WHEN e THEN 1 ELSE 2 END) FROM u; WHEN 3 THEN SELECT COUNT(*) FROM u WHERE e IN ('a', 2); WHEN 4 THEN SELECT MAX(CASE WHEN id THEN e END * 2) FROM u; ELSE SELECT MAX(IF(id, e, 'x')), MAX(e IN ('0', 'b')), MAX(e IN (2, 3)), MAX(COALESCE(e, 'y')) FROM u; END CASE;
-- refused
CALL digits('0', 1);
-- refused
CALL digits('0', 2);
-- refused
CALL digits('0', 3);
-- refused
CALL digits('0', 4);
CALL digits('0', 5);

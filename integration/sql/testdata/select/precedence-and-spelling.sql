-- Operators bind, and words and literals read, as they do in MySQL.
CREATE TABLE t (id INT PRIMARY KEY, g INT, s VARCHAR(20), d DECIMAL(8,2), f FLOAT, dt DATETIME, tm TIME, j JSON, e ENUM('z','a','m'), n INT NOT NULL DEFAULT 7) PARTITION BY KEY (id);
CREATE TABLE u (k INT PRIMARY KEY, id INT, g INT, s VARCHAR(20) CHARACTER SET latin1 DEFAULT 'dé', x DOUBLE(6,2)) PARTITION BY KEY (k);
INSERT INTO t VALUES (1,1,'Smith',1.50,1.1,'2020-01-02 03:04:05','10:00:00','{"a":1,"b":"x"}','z',1),(2,1,'smyth',2.25,2.5,'2021-06-30 23:59:59','-01:02:03','{"a":2.5}','a',2),(3,2,'é_%',NULL,NULL,NULL,NULL,NULL,NULL,3),(4,2,'Éa',-4.00,1e10,'1999-12-31 00:00:00','100:00:00','[1,2]','m',4),(5,NULL,NULL,0.00,0,'2020-02-29 12:00:00','00:00:00','{"a":"no"}','a',5),(6,3,'straße',7.77,3.14159,'2020-01-02 03:04:05','23:59:59','{"a":null}','z',6),(7,3,'',100.10,-1,'2038-01-01 00:00:00','01:00:00','7','m',7),(8,1,'b ',1.50,1.1,'2000-01-01 00:00:00','02:00:00','{"a":"2020-01-01"}','a',8);
INSERT INTO u VALUES (1,2,1,'smith',1.10),(2,2,1,'é',2.25),(3,4,2,'Éa',1.5),(4,NULL,NULL,NULL,NULL),(5,9,3,'b',7.77),(6,1,4,'',0.3),(7,6,2,'ÿ',100.1);

SELECT id FROM t WHERE id BETWEEN 2 AND 4 XOR g = 1 OR NOT id IN (1, 2) AND id <> 3 IS TRUE;
SELECT id, -id ^ 1, ~id + 1, 1 | id & 2 << 1, id DIV 2 * 3, -id % 3, BINARY s = 'smith', -d COLLATE latin1_bin, !id = 0, id - -1, 2 - id - 1, id ^ 1 * 2 FROM t;
SELECT id, id = 1 IS NULL, id IS NULL = 0, id > 1 BETWEEN 0 AND 0, id BETWEEN 1 AND 3 IN (1), id LIKE 1 = 0, id + 1 IN (2, 3) = 1, NOT NOT id, id IS NULL IS NULL FROM t;
SELECT id, dt + INTERVAL 1 DAY > dt, INTERVAL 1 DAY + dt > dt, INTERVAL 1 DAY + dt + INTERVAL 1 DAY, INTERVAL 1 DAY + dt - 1, dt + INTERVAL id > 2 DAY FROM t;
SELECT id, @a := id > 2 OR 0, 1 + (@b := 2) * 3, NOT @c := 0 FROM t;
SELECT id, CASE g WHEN 1 THEN 'a' END COLLATE utf8mb4_bin, s COLLATE utf8mb4_bin LIKE 'S%', 'a' COLLATE utf8mb4_bin = 'A', CONCAT(id) COLLATE utf8mb4_bin FROM t;
SELECT id, 1e3, 1.e1, .1e-1, 0x, 1a FROM (SELECT id, 1 `0x`, 2 `1a` FROM t) q;
SELECT id, 'a\%\_\Z\0\q', "x""y", '', x'', b'', 0b101 + 0, 0x10 + id, TRUE + TRUE, NULL <=> NULL FROM t;
SELECT 1.id FROM t `1`;
SELECT t.select, $a, é, `a``b` FROM (SELECT id `select`, g $a, n é, 1 `a``b` FROM t) t;
SELECT id AS offset, g window_, n AS rows_, 1 AS `rank`, 2 current, 3 following, 4 nulls, 5 others, 6 vector, 7 `system`, 8 role, 9 tiflash, 10 stats, 11 regions, 12 split FROM t ORDER BY offset;
SELECT count, sum, min, now, date, time, position, cast FROM (SELECT id count, 1 sum, 2 min, 3 now, 4 date, 5 time, 6 position, 7 cast FROM t) q;
SELECT id, TIMESTAMP(dt), TIMESTAMP(dt, tm), DATE(dt), TIME(dt), YEAR(dt), LOCALTIME > dt, CURTIME(0) IS NULL, CHAR(id + 64 USING utf8mb4), ASCII(s), REPLACE(s, 'a', 'b'), MOD(id, 2), SCHEMA() IS NULL, USER() IS NULL, CURRENT_USER IS NULL, QUARTER(dt), MICROSECOND(dt), DATE_ADD(dt, INTERVAL '1.5' SECOND_MICROSECOND), EXTRACT(DAY_HOUR FROM dt) FROM t;
SELECT id, JSON_OBJECT('a', id > 1, 'b', d / 3, 'c', dt, 'e', e, 'f', f), JSON_ARRAY(TRUE, id IN (1), NOT id, EXISTS (SELECT 1 FROM u), id IN (SELECT k FROM u), j), JSON_CONTAINS(j, '1') FROM (SELECT * FROM t LIMIT 99) q;
SELECT CHARSET(MAX(s)), COERCIBILITY(MAX(s)), COLLATION(COUNT(*)), COERCIBILITY(CONCAT(MAX(k))), COLLATION(GROUP_CONCAT(s)), COLLATION(MIN(s)), CHARSET(SUM(k)) FROM u;
SELECT NAME_CONST('a', 1), COUNT(*), FORMAT(SUM(d) / 3, 8), ELT(COUNT(*) - 7, 1 / 3), CONV(SUM(id), 10, 2), INET_NTOA(SUM(id)), LAST_DAY(MAX(dt)), STR_TO_DATE(MAX(dt), '%Y-%m-%d %T'), SEC_TO_TIME(AVG(id)), FROM_UNIXTIME(AVG(id)), ROUND(AVG(d), COUNT(*)) FROM t;
SELECT id FROM t WHERE dt >= '2020-01-02 05:04:05+02:00' OR id IN (SELECT k FROM u WHERE x > 50);
DO 1 OFFSET 2;
SELECT id offset FROM t WHERE id < 3;
SELECT offset 'a' FROM (SELECT id offset FROM t) q;
SELECT id, INTERVAL 1 DAY + dt - 1 - 1 AND 1, (INTERVAL 1 DAY + dt) - 1, INTERVAL (1) DAY + dt IS NULL, DATE_ADD(dt, INTERVAL 1 DAY) - 1 FROM t;

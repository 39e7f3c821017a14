-- A CASE prints a DECIMAL with the scale of its branch, until the value is stored.
CREATE TABLE t (id INT PRIMARY KEY, g INT, s VARCHAR(20), d DECIMAL(8,2), f FLOAT, dt DATETIME, tm TIME, j JSON, e ENUM('z','a','m'), n INT NOT NULL DEFAULT 7) PARTITION BY KEY (id);
CREATE TABLE u (k INT PRIMARY KEY, id INT, g INT, s VARCHAR(20) CHARACTER SET latin1 DEFAULT 'dé', x DOUBLE(6,2)) PARTITION BY KEY (k);
INSERT INTO t VALUES (1,1,'Smith',1.50,1.1,'2020-01-02 03:04:05','10:00:00','{"a":1,"b":"x"}','z',1),(2,1,'smyth',2.25,2.5,'2021-06-30 23:59:59','-01:02:03','{"a":2.5}','a',2),(3,2,'é_%',NULL,NULL,NULL,NULL,NULL,NULL,3),(4,2,'Éa',-4.00,1e10,'1999-12-31 00:00:00','100:00:00','[1,2]','m',4),(5,NULL,NULL,0.00,0,'2020-02-29 12:00:00','00:00:00','{"a":"no"}','a',5),(6,3,'straße',7.77,3.14159,'2020-01-02 03:04:05','23:59:59','{"a":null}','z',6),(7,3,'',100.10,-1,'2038-01-01 00:00:00','01:00:00','7','m',7),(8,1,'b ',1.50,1.1,'2000-01-01 00:00:00','02:00:00','{"a":"2020-01-01"}','a',8);
INSERT INTO u VALUES (1,2,1,'smith',1.10),(2,2,1,'é',2.25),(3,4,2,'Éa',1.5),(4,NULL,NULL,NULL,NULL),(5,9,3,'b',7.77),(6,1,4,'',0.3),(7,6,2,'ÿ',100.1);

SELECT CONCAT(IF(COUNT(*), 1, COUNT(*) / 4)), CAST(IF(COUNT(*), 1, COUNT(*) / 4) AS CHAR), (SELECT IF(COUNT(*), 1, COUNT(*) / 4) FROM u) FROM t;
SELECT id, IF(g = 1, id, d / 3) FROM t WHERE id < 100;
SELECT id, IF(g = 1, id, d / 3) FROM t ORDER BY id;
SELECT g, IF(g = 1, COUNT(*), SUM(d) / 3) FROM t GROUP BY g;
SELECT g, IF(g = 1, COUNT(*), SUM(d) / 3) FROM t GROUP BY g ORDER BY 1;
SELECT g, IF(g = 1, COUNT(*), SUM(d)) FROM t GROUP BY g ORDER BY 2;
SELECT IF(g = 1, id, d) v FROM t ORDER BY v;
SELECT DISTINCT IF(g = 1, id, d) FROM t;
SELECT IF(g = 1, id, d) v FROM t GROUP BY v;
SELECT * FROM (SELECT IF(g = 1, id, d / 3) v FROM t) x;
SELECT * FROM (SELECT IF(g = 1, id, d) v FROM t LIMIT 100) x;
SELECT IF(g = 1, id, d), ROW_NUMBER() OVER (ORDER BY id) FROM t;
SELECT id, (SELECT IF(k = 1, k, k / 3) FROM u WHERE k = t.id) FROM t;
SELECT CASE COUNT(*) WHEN COUNT(*) THEN COUNT(*) ELSE COUNT(*) / 4 END, IF(COUNT(*), MAX(d) / 3, 1 / 3.0000), IF(COUNT(*) = 0, 1, MAX(d) / 3) * 3, CASE WHEN MAX(id) < 0 THEN 1 / 3 WHEN 1 THEN IF(1, MAX(d), 2 / 3) END FROM t;

-- All references to a volatile common table expression see the same rows.
CREATE TABLE t (id INT PRIMARY KEY, g INT, s VARCHAR(20), d DECIMAL(8,2), f FLOAT, dt DATETIME, tm TIME, j JSON, e ENUM('z','a','m'), n INT NOT NULL DEFAULT 7) PARTITION BY KEY (id);
CREATE TABLE u (k INT PRIMARY KEY, id INT, g INT, s VARCHAR(20) CHARACTER SET latin1 DEFAULT 'dé', x DOUBLE(6,2)) PARTITION BY KEY (k);
INSERT INTO t VALUES (1,1,'Smith',1.50,1.1,'2020-01-02 03:04:05','10:00:00','{"a":1,"b":"x"}','z',1),(2,1,'smyth',2.25,2.5,'2021-06-30 23:59:59','-01:02:03','{"a":2.5}','a',2),(3,2,'é_%',NULL,NULL,NULL,NULL,NULL,NULL,3),(4,2,'Éa',-4.00,1e10,'1999-12-31 00:00:00','100:00:00','[1,2]','m',4),(5,NULL,NULL,0.00,0,'2020-02-29 12:00:00','00:00:00','{"a":"no"}','a',5),(6,3,'straße',7.77,3.14159,'2020-01-02 03:04:05','23:59:59','{"a":null}','z',6),(7,3,'',100.10,-1,'2038-01-01 00:00:00','01:00:00','7','m',7),(8,1,'b ',1.50,1.1,'2000-01-01 00:00:00','02:00:00','{"a":"2020-01-01"}','a',8);
INSERT INTO u VALUES (1,2,1,'smith',1.10),(2,2,1,'é',2.25),(3,4,2,'Éa',1.5),(4,NULL,NULL,NULL,NULL),(5,9,3,'b',7.77),(6,1,4,'',0.3),(7,6,2,'ÿ',100.1);

WITH c AS (SELECT id, UUID() r FROM t) SELECT COUNT(*), SUM(a.id = b.id) FROM c a JOIN c b ON a.r = b.r;
WITH c AS (SELECT RAND() r) SELECT COUNT(*) FROM t WHERE (SELECT r FROM c) = (SELECT r FROM c);
WITH c (n, r) AS (SELECT id, UUID() FROM t), d AS (SELECT r FROM c WHERE n > 2) SELECT COUNT(*) FROM (TABLE d UNION SELECT r FROM c UNION TABLE d) x;
WITH c AS (SELECT id, id, UUID() r FROM t) SELECT 1 FROM c a, c b;
WITH c AS (SELECT id a, id b, UUID() r FROM t ORDER BY id DESC LIMIT 3) SELECT x.a, y.b FROM c x JOIN c y USING (r);
WITH RECURSIVE c (n, r) AS (SELECT MIN(id), UUID() FROM t UNION ALL SELECT n + 1, UUID() FROM c WHERE n < 4) SELECT a.n, b.n FROM c a JOIN c b USING (r);

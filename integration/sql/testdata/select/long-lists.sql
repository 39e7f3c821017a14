-- Alternatives that differ only in their literals reach the nodes as one list.
CREATE TABLE t (id INT PRIMARY KEY, n INT, u INT UNSIGNED, s VARCHAR(5), day DATE, d DECIMAL(5,2), KEY (n, s)) PARTITION BY KEY (id);
INSERT INTO t VALUES (1,1,1,'a','2020-01-01',1),(2,2,2,'B','2020-01-02',2.5),(3,NULL,3,'c',NULL,NULL),(4,3,NULL,NULL,'2020-01-04',4),(5,-5,0,'e ','2020-01-05',5),(6,NULL,NULL,NULL,NULL,NULL);
SELECT id FROM t WHERE (n, s) IN ((1,'A'),(2,'b'),(3,'c'),(4,'d'),(-5,'e'),(6,'f'),(7,'g'),(8,'h'));
SELECT id, (n, s) IN ((1,'A'),(2,'x'),(3,'c'),(4,'d'),(-5,'e '),(6,'f'),(7,'g'),(8,'h')) FROM t;
SELECT id FROM t WHERE (n, s) NOT IN ((1,'A'),(2,'x'),(9,'z'),(4,'d'),(5,'e'),(6,'f'),(7,'g'),(8,'h'));
SELECT id FROM t WHERE (n, s) NOT IN ((1,'A'),(2,NULL),(9,'z'),(4,'d'),(5,'e'),(6,'f'),(7,'g'),(8,'h'));
SELECT id FROM t WHERE (u, d) IN ((1,1),(2,2.50),(-1,5),(0,5.001),(5,5),(6,6),(7,7),(8,8));
SELECT id FROM t WHERE (id, day) IN ((1,'2020-01-01'),(2,'2020-1-2'),(4,'2020-01-04 10:00:00'),(5,'20200105'),(6,'2020-01-01'),(7,'2020-01-01'),(8,'2020-01-01'),(9,'2020-01-01'));
SELECT id FROM t WHERE n = 1 OR n = 3 OR n = -5 OR n = 10 OR n = 11 OR n = 12 OR n = 13 OR n = 14;
SELECT id FROM t WHERE n = 1 OR n = 2.5 OR n = -5 OR n = 10 OR n = 11 OR n = 12 OR n = 13 OR n = 14;
SELECT x.id, y.id FROM t x LEFT JOIN t y ON y.id = x.id AND y.n > 1 WHERE ((y.n, x.id) IN ((2,2),(3,3),(4,4),(5,5),(6,6),(7,7),(8,8),(9,9))) IS NOT TRUE;
SELECT x.id, y.id FROM t x LEFT JOIN t y ON y.id = x.id AND y.n > 1 WHERE NOT (y.n = 2 AND x.id = 2 OR y.n = 3 AND x.id = 3 OR y.n = 4 AND x.id = 4 OR y.n = 5 AND x.id = 5 OR y.n = 6 AND x.id = 6 OR y.n = 7 AND x.id = 7 OR y.n = 8 AND x.id = 8 OR y.n = 9 AND x.id = 9);

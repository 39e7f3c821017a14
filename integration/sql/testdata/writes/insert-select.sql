-- INSERT ... SELECT works from any placement into any, and reads its own table as it was.
CREATE TABLE spread (id INT AUTO_INCREMENT PRIMARY KEY, n INT, tag VARCHAR(8)) PARTITION BY KEY(id);
CREATE TABLE copied (id INT AUTO_INCREMENT PRIMARY KEY, n INT, tag VARCHAR(8)) BROADCAST;
CREATE TABLE single (id INT AUTO_INCREMENT PRIMARY KEY, n INT, tag VARCHAR(8));
INSERT INTO spread (n, tag) VALUES (1,'a'),(2,'b'),(3,NULL),(4,'d'),(5,'it''s');
INSERT INTO spread (n, tag) SELECT n + 10, tag FROM spread;
INSERT INTO spread (n) VALUES (0);
INSERT INTO copied (n, tag) SELECT n, tag FROM spread WHERE n < 12 ORDER BY id DESC;
INSERT INTO single (n, tag) SELECT n, tag FROM spread WHERE n > 3 ORDER BY id;
SELECT LAST_INSERT_ID(), ROW_COUNT();
INSERT INTO single (n) VALUES (0);
INSERT INTO copied (n) SELECT n FROM copied WHERE n < 3 ORDER BY id;
INSERT INTO spread (n, tag) SELECT s.n, c.tag FROM single s JOIN copied c USING (id) ORDER BY s.id;
INSERT INTO spread (n) WITH RECURSIVE r (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 3) SELECT n FROM r;
INSERT INTO spread (n) (SELECT MAX(n) FROM spread) UNION ALL (SELECT 7) ORDER BY 1;
INSERT INTO spread (SELECT id + 200, n, tag FROM single);
INSERT INTO spread SELECT * FROM spread WHERE FALSE;
INSERT INTO spread TABLE copied;
INSERT IGNORE INTO spread TABLE copied;
REPLACE INTO single TABLE spread;
INSERT INTO spread SELECT 1;
INSERT INTO spread (n) SELECT n, tag FROM copied;
INSERT INTO spread SELECT * FROM missing;
INSERT INTO missing SELECT * FROM spread;
-- The assignments for a duplicate see the query's columns.
INSERT INTO spread SELECT id, n, tag FROM copied c ON DUPLICATE KEY UPDATE n = spread.n + c.n * 100;
INSERT INTO single SELECT * FROM (SELECT id % 4 + 1 AS k, COUNT(*) AS hits, 'sum' FROM spread GROUP BY k) AS d ON DUPLICATE KEY UPDATE n = hits;
INSERT INTO copied (id, n) SELECT id, n FROM spread s WHERE id < 4 ON DUPLICATE KEY UPDATE tag = s.tag, n = VALUES(n);
-- In strict mode a query's warnings are errors.
INSERT INTO spread (n) SELECT 1 / (n - n) FROM spread WHERE id < 3;
INSERT INTO single (n) SELECT n FROM spread WHERE tag = 0;
INSERT IGNORE INTO spread (id, n) SELECT id + 900, 1 / (n - n) FROM spread WHERE id < 3;
-- Subqueries among the values.
INSERT INTO spread VALUES (1000, (SELECT MAX(n) FROM single), 'q'), (1001, (SELECT COUNT(*) FROM copied) + id, EXISTS (SELECT 1 FROM single));
INSERT INTO single VALUES (1002, (SELECT COUNT(*) FROM spread), 3 IN (SELECT n FROM spread));
INSERT INTO copied SET id = (SELECT MAX(id) FROM spread), n = 1;
INSERT INTO spread VALUES (1, 1, 'x') ON DUPLICATE KEY UPDATE n = n + (SELECT COUNT(*) FROM single);
INSERT INTO spread (n) VALUES ((SELECT MAX(n) FROM spread));
INSERT INTO spread (n) VALUES ((SELECT n FROM single));
-- refused
INSERT INTO spread VALUES (1, 1, 'x') ON DUPLICATE KEY UPDATE n = (SELECT MAX(n) FROM single WHERE single.id = spread.id);
SELECT * FROM spread;
SELECT * FROM copied;
SELECT * FROM single;

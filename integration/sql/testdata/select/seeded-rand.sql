-- RAND(seed) numbers the rows in the order in which one MySQL reads them, so its pages are stable.
CREATE TABLE card (id INT PRIMARY KEY, n INT, r DOUBLE) PARTITION BY KEY(id);
INSERT INTO card (id, n) WITH RECURSIVE s (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s WHERE i < 450) SELECT i, i % 7 FROM s;
SELECT id, n FROM card ORDER BY RAND(7) LIMIT 0, 7;
SELECT id, n FROM card ORDER BY RAND(7) LIMIT 7, 7;
SELECT id, n FROM card WHERE n > 2 ORDER BY RAND(7) LIMIT 14, 7;
SELECT id, n FROM card WHERE RAND(3) < 0.05 ORDER BY id;
SELECT id, RAND(1) FROM card WHERE n = 1 AND id < 60;
SELECT * FROM (SELECT id, n FROM card WHERE n < 3) d ORDER BY RAND(5) LIMIT 5;
SELECT id, RAND(id) FROM card WHERE id < 9;
SET @seed = 11;
SELECT id, n FROM card ORDER BY RAND(@seed) LIMIT 3, 4;
CREATE VIEW shuffled AS SELECT id, n FROM card ORDER BY RAND(9) LIMIT 6;
SELECT * FROM shuffled;
UPDATE card SET r = RAND(2);
UPDATE card SET n = n + 1, r = r + n * RAND(4) WHERE n < 5;
DELETE FROM card WHERE RAND(8) < 0.5;
DELETE FROM card ORDER BY RAND(6) LIMIT 9;
SELECT * FROM card ORDER BY id;

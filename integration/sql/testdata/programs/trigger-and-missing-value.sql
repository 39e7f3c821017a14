-- DEFAULT needs a default even if a trigger fills the column, unlike a NULL or a column that is left out.
CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, n INT NOT NULL, k INT NOT NULL DEFAULT 4, twice INT AS (n * 2)) PARTITION BY KEY(id);
CREATE TRIGGER bi BEFORE INSERT ON t FOR EACH ROW BEGIN SET @seen = CONCAT_WS(' ', @seen, 'bi', NEW.n, NEW.k); IF NEW.id < 10 THEN SET NEW.n = 7; END IF; END;
CREATE TRIGGER bu BEFORE UPDATE ON t FOR EACH ROW BEGIN SET @seen = CONCAT_WS(' ', @seen, 'bu', NEW.n, NEW.k); IF NEW.id < 10 THEN SET NEW.n = 8; END IF; END;
CREATE TRIGGER ai AFTER INSERT ON t FOR EACH ROW SET @seen = CONCAT_WS(' ', @seen, 'ai', NEW.n, NEW.twice);
CREATE TRIGGER au AFTER UPDATE ON t FOR EACH ROW SET @seen = CONCAT_WS(' ', @seen, 'au', NEW.n, NEW.twice);
INSERT INTO t (id, n) VALUES (1, DEFAULT);
INSERT INTO t SET id = 1, n = DEFAULT;
INSERT INTO t (id, n) VALUES (1, DEFAULT(n));
INSERT INTO t (id, n, k) VALUES (1, NULL, DEFAULT), (DEFAULT, 2, NULL + 1);
INSERT INTO t (id, n, k) VALUES (1, NULL, DEFAULT), (DEFAULT, 2, 3);
INSERT INTO t (id) VALUES (3);
INSERT IGNORE INTO t (id, n) VALUES (4, DEFAULT), (5, NULL), (11, DEFAULT), (6, DEFAULT);
SHOW WARNINGS;
UPDATE t SET n = DEFAULT WHERE id = 1;
UPDATE t SET n = DEFAULT(n) WHERE id = 1;
UPDATE t SET n = NULL, k = DEFAULT WHERE id = 2;
UPDATE IGNORE t SET n = DEFAULT WHERE id IN (3, 11) ORDER BY id;
SHOW WARNINGS;
INSERT INTO t (id, n) VALUES (4, 1) ON DUPLICATE KEY UPDATE n = DEFAULT;
INSERT IGNORE INTO t (id, n) VALUES (4, NULL) ON DUPLICATE KEY UPDATE n = DEFAULT;
SELECT @seen, t.* FROM t ORDER BY id;
-- Where IGNORE replaces a NULL after the BEFORE triggers, the AFTER triggers see what was generated from the NULL.
SET @seen = '';
INSERT IGNORE INTO t (id, n) VALUES (12, NULL), (7, NULL);
INSERT IGNORE INTO t (id) VALUES (13), (8);
UPDATE IGNORE t SET n = NULL WHERE id IN (7, 11) ORDER BY id;
SELECT @seen, t.* FROM t ORDER BY id;
-- Each DEFAULT has a warning of its own, and a column that is left out has one.
CREATE TABLE plain (id INT PRIMARY KEY, a INT NOT NULL, b INT NOT NULL) PARTITION BY KEY(id);
INSERT IGNORE INTO plain (id, a) VALUES (1, DEFAULT), (2, DEFAULT), (3, 0), (4, DEFAULT), (5, DEFAULT);
SELECT @@warning_count;

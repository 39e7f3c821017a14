-- Triggers fire in MySQL's order around duplicates, skipped rows and missing values, whatever the table's placement.
CREATE TABLE log (seq INT AUTO_INCREMENT PRIMARY KEY, line VARCHAR(99)) PARTITION BY KEY(seq);
CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, code CHAR(3) NOT NULL UNIQUE, n INT NOT NULL, twice INT AS (n * 2), at TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP ON UPDATE CURRENT_TIMESTAMP, CHECK (n <> 13));
CREATE PROCEDURE say(line TEXT) INSERT INTO log (line) VALUES (line);
CREATE TRIGGER bi BEFORE INSERT ON t FOR EACH ROW BEGIN CALL say(CONCAT_WS(' ', 'bi', NEW.id, NEW.code, NEW.n, NEW.at)); IF NEW.code = 'fix' THEN SET NEW.n = 1.6, NEW.id = 50; ELSEIF NEW.code = 'bad' THEN SET NEW.code = 'too long'; END IF; END;
CREATE TRIGGER ai AFTER INSERT ON t FOR EACH ROW CALL say(CONCAT_WS(' ', 'ai', NEW.id, NEW.code, NEW.n, NEW.twice));
CREATE TRIGGER bu BEFORE UPDATE ON t FOR EACH ROW BEGIN CALL say(CONCAT_WS(' ', 'bu', OLD.id, OLD.n, NEW.n, NEW.at)); SET NEW.n = IF(NEW.code = 'fix', 9, NEW.n); END;
CREATE TRIGGER au AFTER UPDATE ON t FOR EACH ROW CALL say(CONCAT_WS(' ', 'au', NEW.id, OLD.twice, NEW.twice));
CREATE TRIGGER bd BEFORE DELETE ON t FOR EACH ROW CALL say(CONCAT_WS(' ', 'bd', OLD.id, (SELECT COUNT(*) FROM t)));
CREATE TRIGGER ad AFTER DELETE ON t FOR EACH ROW CALL say(CONCAT_WS(' ', 'ad', OLD.id, (SELECT COUNT(*) FROM t)));
CREATE PROCEDURE play() BEGIN DECLARE CONTINUE HANDLER FOR SQLEXCEPTION BEGIN GET DIAGNOSTICS CONDITION 1 @code = MYSQL_ERRNO; CALL say(@code); END; TRUNCATE t; TRUNCATE log; SET timestamp = 2000000000; INSERT INTO t (code, n) VALUES ('a', 1), ('b', 2), ('c', 3); CALL say(CONCAT_WS(' ', ROW_COUNT(), LAST_INSERT_ID())); INSERT INTO t (code) VALUES ('x'); INSERT INTO t (code, n) VALUES ('x', NULL); INSERT INTO t (code) VALUES ('bad'); INSERT INTO t (code) VALUES ('fix'); SET timestamp = 2000000005; INSERT IGNORE INTO t (id, code, n) VALUES (4, 'a', 1), (5, 'd', 13), (6, 'e', NULL); CALL say(ROW_COUNT()); INSERT INTO t (id, code, n) VALUES (7, 'a', 5), (8, 'f', 6), (9, 'b', 0), (10, 'fix', 0) ON DUPLICATE KEY UPDATE n = n + VALUES(n); CALL say(ROW_COUNT()); REPLACE INTO t (id, code, n) VALUES (1, 'b', 7), (11, 'g', 8); CALL say(ROW_COUNT()); UPDATE t SET n = NULL WHERE code = 'fix'; UPDATE t SET n = NULL WHERE id = 3; UPDATE IGNORE t SET code = 'g', n = n + 1 WHERE id >= 8 ORDER BY id; CALL say(ROW_COUNT()); DELETE FROM t WHERE id < 7 ORDER BY id DESC; SELECT * FROM t ORDER BY id; SELECT GROUP_CONCAT(line ORDER BY seq SEPARATOR '|') FROM log; END;
SET group_concat_max_len = 100000;
CALL play();
ALTER TABLE t PARTITION BY KEY(id);
CALL play();
ALTER TABLE t BROADCAST;
CALL play();
SELECT TRIGGER_NAME, ACTION_STATEMENT, SQL_MODE FROM information_schema.TRIGGERS WHERE TRIGGER_SCHEMA = DATABASE() ORDER BY 1;
-- IGNORE does not apply to what a trigger does, and a cascade fires nothing.
CREATE TABLE parent (id INT PRIMARY KEY) PARTITION BY KEY(id);
CREATE TABLE child (id INT PRIMARY KEY, parent INT, FOREIGN KEY (parent) REFERENCES parent (id) ON DELETE CASCADE);
CREATE TRIGGER once AFTER INSERT ON child FOR EACH ROW INSERT INTO parent VALUES (NEW.id);
CREATE TRIGGER counts AFTER DELETE ON child FOR EACH ROW SET @deleted = @deleted + 1;
SET @deleted = 0;
INSERT INTO parent VALUES (1), (2);
INSERT IGNORE INTO child VALUES (3, 1), (4, 3), (5, 9);
INSERT IGNORE INTO child VALUES (6, 1), (2, 1);
DELETE FROM parent WHERE id = 1;
DELETE FROM child;
SELECT @deleted, (SELECT COUNT(*) FROM parent);
-- A variable that a trigger changes has its new value in the next row.
CREATE TABLE numbered (id INT PRIMARY KEY, n INT) PARTITION BY KEY(id);
CREATE TRIGGER steps AFTER INSERT ON numbered FOR EACH ROW SET @n = @n + 1;
CREATE TRIGGER steps_too AFTER UPDATE ON numbered FOR EACH ROW SET @n = @n * 2;
SET @n = 0;
INSERT INTO numbered VALUES (1, @n), (2, @n), (3, @n := @n + 10);
INSERT INTO numbered SELECT id + 10, @n FROM parent ORDER BY id;
UPDATE numbered SET n = n + @n ORDER BY id;
SELECT *, @n FROM numbered ORDER BY id;
-- A function sees the columns as the earlier assignments have left them, and the rows before its own.
CREATE FUNCTION below(k INT) RETURNS INT READS SQL DATA RETURN (SELECT COUNT(*) FROM numbered WHERE n < k);
CREATE TABLE ranked (id INT PRIMARY KEY, n INT, place INT);
INSERT INTO ranked VALUES (1, 5, below(5)), (2, 50, 0);
UPDATE ranked SET n = n * 10, place = below(n) + place;
INSERT INTO ranked VALUES (1, 1000, 0), (3, 1, 0) ON DUPLICATE KEY UPDATE place = below(VALUES(n)) + place;
UPDATE numbered SET n = below(n + 1) ORDER BY id;
SELECT * FROM ranked JOIN numbered USING (id) ORDER BY id;

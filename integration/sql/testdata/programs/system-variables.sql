-- A session variable that a procedure sets stays set for the caller's later statements on every shard.
CREATE TABLE alarm (id INT PRIMARY KEY, at TIMESTAMP, note VARCHAR(3)) PARTITION BY KEY(id);
SET time_zone = '+00:00';
INSERT INTO alarm VALUES (1,'2030-01-01 01:00:00','a'),(2,'2030-01-01 02:00:00','b'),(3,'2030-01-01 03:00:00','c'),(4,'2030-01-01 04:00:00','d'),(5,'2030-01-01 05:00:00','e'),(6,'2030-01-01 06:00:00','f'),(7,'2030-01-01 07:00:00','g'),(8,'2030-01-01 08:00:00','h'),(10,'2030-01-01 10:00:00','j'),(17,'2030-01-01 17:00:00','q');
CREATE PROCEDURE start_session() SET SESSION time_zone = '+05:00', SESSION group_concat_max_len = 5;
CALL start_session();
SELECT @@time_zone, @@group_concat_max_len;
SELECT id, at FROM alarm ORDER BY id;
SELECT GROUP_CONCAT(note ORDER BY id) FROM alarm;
INSERT INTO alarm VALUES (11,'2030-06-01 12:00:00','k'),(12,'2030-06-01 12:00:00','l'),(13,'2030-06-01 12:00:00','m'),(14,'2030-06-01 12:00:00','n'),(15,'2030-06-01 12:00:00','o'),(16,'2030-06-01 12:00:00','p');
SELECT UNIX_TIMESTAMP(at), COUNT(*) FROM alarm WHERE id BETWEEN 11 AND 16 GROUP BY 1 ORDER BY 1;

-- So does one that is set before a failure, by a called procedure, by a trigger or by a function.
CREATE PROCEDURE inner_one() SET @@session.div_precision_increment = 2, lc_time_names = 'de_DE';
CREATE PROCEDURE fails() BEGIN CALL inner_one(); SIGNAL SQLSTATE '45000'; END;
CALL fails();
SELECT id / 3, MONTHNAME(at) FROM alarm ORDER BY id LIMIT 2;
CREATE TABLE entry (id INT);
CREATE TRIGGER moves_zone AFTER INSERT ON entry FOR EACH ROW SET time_zone = '+02:00';
BEGIN;
INSERT INTO entry VALUES (1);
SELECT at FROM alarm ORDER BY id LIMIT 2;
SET time_zone = '+05:00';
SELECT FROM_UNIXTIME(86400 * id) FROM entry;
COMMIT;
CREATE FUNCTION long_lists() RETURNS INT DETERMINISTIC BEGIN SET group_concat_max_len = 9; RETURN 1; END;
SELECT long_lists() + COUNT(*) FROM alarm;
SELECT GROUP_CONCAT(note ORDER BY id) FROM alarm;

-- A program's sql_mode ends with it, and a local variable is no system variable.
CREATE PROCEDURE own_mode(time_zone INT) BEGIN DECLARE error_count, timestamp INT; SET sql_mode = '', time_zone = 1, error_count = 2, timestamp = 3; END;
CALL own_mode(0);
SELECT @@sql_mode, @@time_zone, YEAR(NOW()) > 2000;
CREATE PROCEDURE stop_clock() SET timestamp = 1100000000;
CALL stop_clock();
SELECT NOW(), COUNT(*) FROM alarm;
CREATE PROCEDURE committed_reads() SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED;
CALL committed_reads();
SELECT @@transaction_isolation;

SET time_zone = '+05:30', @@session.div_precision_increment = 2, LOCAL foreign_key_checks = OFF;
SELECT @@time_zone AS zone, FROM_UNIXTIME(0) AS epoch, 1/3 AS third, @@foreign_key_checks AS checks;
SET time_zone = DEFAULT, div_precision_increment = DEFAULT, foreign_key_checks = DEFAULT;
SELECT @@time_zone AS zone, 1/3 AS third, @@foreign_key_checks AS checks;

-- As dump files do it.
/*!40101 SET @OLD_CHARACTER_SET_CLIENT=@@CHARACTER_SET_CLIENT */;
/*!40101 SET @OLD_SQL_MODE=@@SQL_MODE, SQL_MODE='NO_AUTO_VALUE_ON_ZERO' */;
/*!40014 SET @OLD_UNIQUE_CHECKS=@@UNIQUE_CHECKS, UNIQUE_CHECKS=0 */;
/*!50503 SET NAMES latin1 */;
SELECT @@sql_mode AS mode, @@unique_checks AS checks, @@character_set_client AS client, @@collation_connection AS c;
/*!40101 SET SQL_MODE=@OLD_SQL_MODE */;
/*!40014 SET UNIQUE_CHECKS=@OLD_UNIQUE_CHECKS */;
/*!40101 SET CHARACTER_SET_CLIENT=@OLD_CHARACTER_SET_CLIENT */;
SELECT @@sql_mode AS mode, @@unique_checks AS checks, @@character_set_client AS client, @@character_set_results AS results;

SET NAMES utf8mb4 COLLATE utf8mb4_bin, autocommit = 1, sql_mode = CONCAT(@@sql_mode, ',ANSI_QUOTES');
SELECT 'a' = 'A' AS same, "x" FROM (SELECT 1 AS x) t;
SET sql_mode = 'NO_BACKSLASH_ESCAPES';
SELECT 'a\' AS text;
SET sql_mode = DEFAULT, CHARACTER SET latin1;
SHOW VARIABLES WHERE variable_name IN ('character_set_client', 'character_set_results', 'collation_connection');
SET character_set_results = NULL, character_set_connection = ascii;
SELECT @@character_set_results IS NULL AS raw, @@collation_connection AS c;
SET NAMES DEFAULT;

SET sql_select_limit = 0;
SET @kept = 1 + 1;
SELECT 1;
SET @@SQL_SELECT_LIMIT = DEFAULT;
SELECT @kept AS kept;

SET timestamp = 1700000000.5;
SELECT NOW(1) AS fixed;
SET timestamp = 0.0;
SELECT UNIX_TIMESTAMP() > 1700000001 AS running;

SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED, READ WRITE;
SELECT @@transaction_isolation AS level;

-- A value out of range is clamped, with a warning.
SET div_precision_increment = 99;
SHOW WARNINGS;
SELECT @@div_precision_increment AS clamped;

SET no_such_variable = 1;
SET time_zone = '+01:00', sql_mode = 'nonsense';
SELECT @@time_zone AS zone;
SET div_precision_increment = 'text';
SET max_connections = 10;
SET version = 'x';
SET NAMES nonsense;
SET NAMES utf16;
SET NAMES utf8mb4 COLLATE latin1_bin;

-- refused
SET GLOBAL read_only = ON;
-- refused
SET @@persist.server_id = 10;
-- refused
SET insert_id = 5;
SET ROLE NONE;
SELECT @@autocommit AS autocommit, @@character_set_client AS client;

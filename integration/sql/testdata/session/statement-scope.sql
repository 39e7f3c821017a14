CREATE TABLE spread (id INT PRIMARY KEY) PARTITION BY KEY(id);
INSERT INTO spread VALUES (1), (2), (3), (4);

-- A hint's settings end with its statement.
SELECT /*+ SET_VAR(div_precision_increment=1) SET_VAR(sql_select_limit=2) */ id / 3 FROM spread ORDER BY id;
SELECT id / 3 FROM spread ORDER BY id;

-- A prepared SET changes the session.
PREPARE setting FROM 'SET time_zone = ''+03:00''';
EXECUTE setting;
SELECT @@time_zone;

-- The characteristics for one transaction end with an autocommit statement.
SET TRANSACTION READ ONLY;
SELECT COUNT(*) FROM spread;
INSERT INTO spread VALUES (5), (6);

-- A SET that uses them up still changes the session's own characteristics.
SET TRANSACTION READ ONLY;
SET @n = (SELECT COUNT(*) FROM spread), SESSION transaction_isolation = 'READ-COMMITTED';
SELECT @n, @@transaction_isolation, @@transaction_read_only;
SET SESSION transaction_isolation = 'REPEATABLE-READ';

CREATE TABLE spread (id INT PRIMARY KEY, name VARCHAR(10)) PARTITION BY KEY(id);
CREATE TABLE plain (id INT PRIMARY KEY);
SHOW TABLES;
SHOW FULL COLUMNS FROM spread;
DESCRIBE spread;
DESC spread name;
EXPLAIN plain;
DESCRIBE missing;
SHOW TABLE STATUS LIKE 'none';
SET @wanted = 'id';
SHOW COLUMNS FROM spread WHERE field = @wanted;

/* only a comment */;
COMMIT;
ROLLBACK WORK AND NO CHAIN NO RELEASE;
UNLOCK TABLES;
SELECT ROW_COUNT() AS affected;
USE no_such_database;
USE;
KILL 4000000000;
KILL QUERY 'text';
SELECT 1; SELECT 2;
SELECT 'unfinished;
SELEKT 1;
COMMIT NOW;
SHOW NONSENSE;

-- refused
SHOW TABLE STATUS;
-- refused
SHOW TABLE STATUS WHERE `rows` > 1000;
-- refused
SHOW TABLES WHERE (SELECT COUNT(*) FROM spread) = 0;
-- refused
SHOW STATUS;
-- refused
SHOW PROCESSLIST;
-- refused
CHECKSUM TABLE spread;
-- refused
XA START 'a';
-- refused
HANDLER spread OPEN;
-- refused
PREPARE s FROM 'SELECT COUNT(*) FROM spread';
-- refused
SELECT GET_LOCK('a', 0);

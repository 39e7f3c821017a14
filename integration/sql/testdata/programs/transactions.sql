-- A transaction that a procedure opens is the caller's to commit or roll back, and a procedure can end the caller's.
CREATE TABLE batch (id INT PRIMARY KEY);
CREATE TABLE item (id INT PRIMARY KEY, n INT) PARTITION BY KEY(id);
INSERT INTO item VALUES (1,1),(2,1),(3,1),(4,1),(5,1),(6,1),(7,1),(8,1),(10,1),(12,1);
CREATE PROCEDURE open_batch(b INT) BEGIN START TRANSACTION; INSERT INTO batch VALUES (b); END;
CREATE PROCEDURE whole_batch(b INT) BEGIN START TRANSACTION; INSERT INTO batch VALUES (b); COMMIT; END;
CALL open_batch(1);
COMMIT;
SELECT * FROM batch ORDER BY id;
CALL open_batch(2);
UPDATE item SET n = 0;
ROLLBACK;
SELECT SUM(n) FROM item;
SET autocommit = 0;
CALL whole_batch(3);
ROLLBACK;
SELECT * FROM batch ORDER BY id;

-- With autocommit off, the statements after a procedure's COMMIT are in a new transaction.
CREATE PROCEDURE commit_between(b INT) BEGIN INSERT INTO batch VALUES (b); COMMIT; INSERT INTO batch VALUES (b + 1); END;
CALL commit_between(10);
UPDATE item SET n = 5;
ROLLBACK;
SELECT * FROM batch ORDER BY id;
SELECT SUM(n) FROM item;
COMMIT;
CALL commit_between(20);
UPDATE item SET n = 6;
COMMIT;
SELECT * FROM batch ORDER BY id;
SELECT SUM(n) FROM item;
COMMIT;
SET autocommit = 1;

-- A procedure that begins with START TRANSACTION commits what its caller has done on any node.
CREATE PROCEDURE guarded(b INT) BEGIN DECLARE made INT DEFAULT 0; DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN ROLLBACK; IF b > 0 THEN SET @failed = CASE WHEN b THEN b END; END IF; END; SET made = 1; START TRANSACTION; INSERT INTO batch VALUES (b); INSERT INTO batch VALUES (b + 1); COMMIT; END;
BEGIN;
UPDATE item SET n = 7;
CALL guarded(1, 2);
CALL guarded(30);
ROLLBACK;
SELECT SUM(n) FROM item;
BEGIN;
UPDATE item SET n = 8;
CALL guarded(29);
ROLLBACK;
SELECT SUM(n), @failed FROM item;
SELECT * FROM batch ORDER BY id;

-- An empty transaction, and one that a procedure began, are the procedure's to end.
CREATE PROCEDURE undo_all() ROLLBACK;
BEGIN;
CALL commit_between(40);
ROLLBACK;
CALL open_batch(50);
SAVEPOINT before_more;
INSERT INTO batch VALUES (51);
UPDATE item SET n = 9;
ROLLBACK TO before_more;
UPDATE item SET n = 10 WHERE id < 5;
COMMIT;
CALL open_batch(52);
CALL undo_all();
INSERT INTO batch VALUES (53);
ROLLBACK;
SELECT * FROM batch ORDER BY id;
SELECT SUM(n) FROM item;

-- A transaction stays open after its procedure has failed.
CREATE PROCEDURE fail_late() BEGIN START TRANSACTION; INSERT INTO batch VALUES (60); INSERT INTO batch VALUES (60); END;
CALL fail_late();
SELECT * FROM batch WHERE id = 60;
COMMIT;
SELECT * FROM batch WHERE id = 60;

CREATE PROCEDURE manual() SET autocommit = 0;
CALL manual();
SELECT @@autocommit;
INSERT INTO batch VALUES (70);
ROLLBACK;
SELECT * FROM batch WHERE id = 70;
COMMIT;
SET autocommit = 1;

-- A COMMIT that a procedure reaches commits on every node.
CREATE PROCEDURE maybe(b INT) BEGIN DECLARE CONTINUE HANDLER FOR SQLEXCEPTION DO 0; DO b; IF b THEN COMMIT; END IF; END;
BEGIN;
UPDATE item SET n = 11;
CALL maybe(0);
CALL maybe(1);
ROLLBACK;
CALL open_batch(80);
UPDATE item SET n = 12;
CALL maybe(1);
ROLLBACK;
SELECT SUM(n) FROM item;
SELECT * FROM batch ORDER BY id;

-- What SET TRANSACTION says passes between a procedure and its caller, and holds for one transaction on any node.
CREATE PROCEDURE read_next() SET TRANSACTION READ ONLY;
CREATE PROCEDURE read_next_too() SET @@transaction_read_only = 1;
CREATE PROCEDURE idle() DO 0;
CREATE PROCEDURE start_reading() START TRANSACTION READ ONLY;
CREATE PROCEDURE count_and_add(b INT) BEGIN SELECT COUNT(*) INTO @batches FROM batch; INSERT INTO batch VALUES (b); END;
CALL read_next();
CALL idle();
BEGIN;
UPDATE item SET n = 13 WHERE id = 2;
UPDATE item SET n = 13 WHERE id = 3;
CALL read_next();
COMMIT;
UPDATE item SET n = 14;
CALL read_next_too();
CALL whole_batch(90);
ROLLBACK;
CALL whole_batch(91);
SET TRANSACTION READ ONLY;
CALL count_and_add(92);
CALL start_reading();
UPDATE item SET n = 15 WHERE id = 2;
UPDATE item SET n = 15 WHERE id = 3;
COMMIT;
SET autocommit = 0;
CALL read_next();
SELECT SUM(n) FROM item;
DELETE FROM item;
COMMIT;
INSERT INTO batch VALUES (93);
SET autocommit = 1;
SELECT * FROM batch WHERE id >= 90 ORDER BY id;
SET TRANSACTION READ ONLY;
DELETE FROM batch;
DELETE FROM item;
ROLLBACK;

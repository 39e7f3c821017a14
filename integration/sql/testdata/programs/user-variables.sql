-- A view that filters by a function of a user variable, the usual way to give a view a parameter, sees the caller's value.
CREATE TABLE memo (id INT PRIMARY KEY, tenant INT, seen INT DEFAULT 0) PARTITION BY KEY(id);
INSERT INTO memo (id, tenant) VALUES (1,1),(2,1),(3,2),(4,2),(5,3),(6,3),(7,2),(8,1),(9,2),(10,3),(11,2),(12,2),(13,1);
CREATE FUNCTION this_tenant() RETURNS INT DETERMINISTIC NO SQL RETURN @tenant;
CREATE VIEW my_memo AS SELECT * FROM memo WHERE tenant = this_tenant();
CREATE VIEW other_memo AS SELECT * FROM memo WHERE NOT tenant <=> this_tenant();
SET @tenant = 2;
SELECT id FROM memo WHERE tenant = this_tenant() ORDER BY id;
SELECT id FROM my_memo ORDER BY id;
SELECT id FROM my_memo WHERE id = 3;
UPDATE my_memo SET seen = 1;
DELETE FROM other_memo;
SELECT * FROM memo ORDER BY id;
CREATE FUNCTION newest() RETURNS INT NO SQL RETURN LAST_INSERT_ID();
CREATE VIEW newest_memo AS SELECT id FROM memo WHERE id = newest();
DO LAST_INSERT_ID(7);
SELECT * FROM newest_memo;

-- The variable reaches a function through further views and functions, and in every kind of statement.
CREATE FUNCTION same_tenant(t INT) RETURNS INT DETERMINISTIC NO SQL RETURN t = this_tenant();
CREATE VIEW checked_memo AS SELECT * FROM memo WHERE same_tenant(tenant);
CREATE VIEW memo_count AS SELECT COUNT(*) n FROM checked_memo;
SELECT n, @tenant FROM memo_count;
SELECT n INTO @n FROM memo_count;
SET @m = (SELECT n FROM memo_count) + @n;
SELECT @m;
CREATE TABLE copied AS SELECT id, this_tenant() t FROM my_memo;
CREATE TEMPORARY TABLE kept AS SELECT id FROM my_memo;
INSERT INTO copied SELECT id + 100, @tenant FROM checked_memo;
SELECT * FROM copied LEFT JOIN kept USING (id) ORDER BY id;
DROP TEMPORARY TABLE kept;
INSERT INTO memo (id, tenant) VALUES (21, this_tenant());
INSERT INTO memo (id, tenant) VALUES (22, this_tenant());
INSERT INTO memo (id, tenant) VALUES (23, this_tenant()), (24, this_tenant()), (25, this_tenant()), (26, this_tenant());
INSERT INTO memo (id) VALUES (21), (22), (23), (24) ON DUPLICATE KEY UPDATE seen = this_tenant();
UPDATE memo SET seen = seen + this_tenant() WHERE id = 25;
UPDATE memo SET seen = seen + this_tenant() WHERE id = 26;
UPDATE memo SET seen = seen + this_tenant();
PREPARE mine FROM 'SELECT COUNT(*) FROM my_memo WHERE id > ?';
EXECUTE mine USING @tenant;
SELECT * FROM memo ORDER BY id;

-- A function that counts runs once for each row, also on a table with several copies.
CREATE FUNCTION next_number() RETURNS INT DETERMINISTIC NO SQL RETURN @number := IFNULL(@number, 0) + 1;
CREATE TABLE ticket (id INT PRIMARY KEY, n INT) BROADCAST;
INSERT INTO ticket VALUES (1, next_number()), (2, next_number());
UPDATE ticket SET n = next_number();
UPDATE memo SET seen = next_number() WHERE id > 20;
SELECT @number;
SELECT * FROM ticket ORDER BY id;
SELECT id, seen FROM memo ORDER BY id;
CREATE TABLE tally (n INT);
INSERT INTO tally VALUES (next_number()), (@number), (next_number()), (@number);
SELECT * FROM tally ORDER BY n;
SELECT next_number(), @number FROM memo;

-- Only the caller's own connection would know the counts of its last statement.
CREATE FUNCTION changed_rows() RETURNS INT NO SQL RETURN ROW_COUNT();
SELECT changed_rows();
CREATE PROCEDURE clear_tally() BEGIN DELETE FROM tally; SET @cleared = ROW_COUNT(); END;
CALL clear_tally();
SELECT @cleared;

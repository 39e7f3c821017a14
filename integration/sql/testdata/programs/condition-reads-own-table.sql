-- A function in WHERE sees the rows that its statement has changed so far.
CREATE TABLE node (id INT PRIMARY KEY, parent INT, n INT, note TINYINT, KEY (parent)) PARTITION BY KEY(id);
CREATE TABLE other (id INT PRIMARY KEY, n INT) PARTITION BY KEY(n, id);
CREATE FUNCTION children(i INT) RETURNS INT READS SQL DATA RETURN (SELECT COUNT(*) FROM node WHERE parent = i);
CREATE FUNCTION total() RETURNS INT READS SQL DATA RETURN (SELECT SUM(n) FROM node);
CREATE FUNCTION others(i INT) RETURNS INT READS SQL DATA RETURN (SELECT COUNT(*) FROM other WHERE n >= i);
INSERT INTO node (id, parent, n) VALUES (1,2,1), (2,3,1), (3,NULL,1), (4,3,1), (5,NULL,1), (6,5,1), (7,6,1), (8,9,1), (9,NULL,1);
INSERT INTO other VALUES (1,1), (2,2), (3,3), (4,4);
UPDATE node SET n = n + 1 WHERE total() < 13;
UPDATE node SET n = total() WHERE total() < 100 AND id > 2;
UPDATE node SET n = 0 WHERE total() < 0;
UPDATE IGNORE node SET n = n + 1, note = 1000 WHERE total() % 2 = id % 2 LIMIT 3;
SELECT * FROM node ORDER BY id;
UPDATE node SET n = n + 1, note = IF(id = 4, 1000, 1) WHERE total() > 0;
-- MySQL chooses all rows first if it must sort them, or if their key changes.
BEGIN;
UPDATE node SET n = 0 WHERE total() > 50 ORDER BY n DESC, id;
SELECT * FROM node ORDER BY id;
UPDATE node SET id = id + 100, parent = NULL WHERE children(id) = 0;
SELECT * FROM node ORDER BY id;
ROLLBACK;
BEGIN;
DELETE FROM node WHERE children(id) = 0;
SELECT * FROM node ORDER BY id;
ROLLBACK;
SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED;
DELETE FROM node WHERE children(parent) = 1 LIMIT 2;
DELETE FROM node WHERE parent = 3 AND children(parent) > 1;
SELECT * FROM node ORDER BY id;
-- The function reads only the table that is not changed.
UPDATE node JOIN other ON other.id = node.id - 3 SET node.n = others(other.n) WHERE others(other.id) > 1;
DELETE node FROM node JOIN other ON other.id = node.id - 3 WHERE others(other.id) = 1;
SELECT * FROM node ORDER BY id;
-- refused
DELETE FROM node WHERE children(id) = 0 ORDER BY id LIMIT 2;
-- refused
DELETE node FROM node JOIN other USING (id) WHERE children(node.id) = 0;
-- Rows that move to another node are not met again.
CREATE TABLE moving (id INT PRIMARY KEY, k INT) PARTITION BY KEY(k);
CREATE FUNCTION moved() RETURNS INT READS SQL DATA RETURN (SELECT COUNT(*) FROM moving WHERE k > 10);
INSERT INTO moving VALUES (1,1), (2,2), (3,3), (4,4), (5,5), (6,6), (7,7), (8,8);
UPDATE moving SET k = k + 11 WHERE moved() < 6;
SELECT * FROM moving ORDER BY id;

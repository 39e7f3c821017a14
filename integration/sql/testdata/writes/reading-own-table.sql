-- Each row of an INSERT or UPDATE sees the rows before it, if a subquery or a function reads the table.
CREATE TABLE invoice (id INT PRIMARY KEY, number INT) PARTITION BY KEY(id);
INSERT INTO invoice VALUES (1, 1);
INSERT INTO invoice VALUES (2, (SELECT MAX(number) + 1 FROM invoice i)), (3, (SELECT MAX(number) + 1 FROM invoice i)), (4, (SELECT COUNT(*) * 10 FROM invoice i));
INSERT INTO invoice VALUES (5, (SELECT n FROM (SELECT MAX(number) + 1 n FROM invoice) d)), (6, (SELECT n FROM (SELECT MAX(number) + 1 n FROM invoice) d));
INSERT INTO invoice VALUES (7, (SELECT MAX(number) + 1 FROM invoice i)), (1, (SELECT MAX(number) + 1 FROM invoice i));
INSERT IGNORE INTO invoice VALUES (7, (SELECT MAX(number) + 1 FROM invoice i)), (1, 0), (8, (SELECT MAX(number) + 1 FROM invoice i));
INSERT INTO invoice VALUES (9, (SELECT MAX(number) + 1 FROM invoice));
INSERT INTO invoice SELECT id + 10, (SELECT MAX(number) + 1 FROM invoice i) FROM invoice;
INSERT INTO invoice VALUES (1, 0), (2, 0) ON DUPLICATE KEY UPDATE number = (SELECT MAX(number) + 1 FROM invoice i);
SELECT * FROM invoice ORDER BY id;

CREATE TABLE rank_list (id INT AUTO_INCREMENT PRIMARY KEY, place INT) BROADCAST;
CREATE FUNCTION next_place() RETURNS INT READS SQL DATA RETURN (SELECT IFNULL(MAX(place), 0) + 1 FROM rank_list);
INSERT INTO rank_list (place) VALUES (next_place()), (next_place()), (next_place());
INSERT INTO rank_list (place) VALUES ((SELECT MAX(place) + 1 FROM rank_list r)), ((SELECT MAX(place) + 1 FROM rank_list r));
UPDATE rank_list SET place = next_place() WHERE id < 3;
INSERT INTO rank_list VALUES (3, 0), (4, 0) ON DUPLICATE KEY UPDATE place = next_place();
INSERT INTO rank_list (place) SELECT next_place() FROM invoice WHERE id = 1;
SELECT * FROM rank_list ORDER BY id;
INSERT INTO rank_list (place) SELECT next_place() FROM invoice;

CREATE TABLE receipt (id INT, number INT);
INSERT INTO receipt VALUES (1, (SELECT COUNT(*) FROM receipt r) + (SELECT MAX(id) FROM invoice)), (2, (SELECT COUNT(*) FROM receipt r) + (SELECT MAX(id) FROM invoice));
SELECT * FROM receipt ORDER BY id;

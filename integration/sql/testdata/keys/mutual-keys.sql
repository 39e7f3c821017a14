-- A row's own cascade can give it the parent that it needs.
SET foreign_key_checks = 0;
CREATE TABLE a (id INT PRIMARY KEY, code INT UNIQUE, FOREIGN KEY (code) REFERENCES b (code)) PARTITION BY KEY(id);
CREATE TABLE b (id INT PRIMARY KEY, code INT UNIQUE, FOREIGN KEY (code) REFERENCES a (code) ON UPDATE CASCADE) PARTITION BY KEY(id);
INSERT INTO a VALUES (1, 10), (2, 20), (3, NULL), (4, 40);
INSERT INTO b VALUES (5, 10), (6, 20);
SET foreign_key_checks = 1;
UPDATE a SET code = 11 WHERE id = 1;
UPDATE a SET code = code + 1, id = id + 10 WHERE id < 3 ORDER BY id;
UPDATE a SET code = 30 WHERE id = 3;
UPDATE a SET code = 40 WHERE id = 11;
UPDATE b SET code = 50 WHERE id = 5;
SELECT * FROM a;
SELECT * FROM b;

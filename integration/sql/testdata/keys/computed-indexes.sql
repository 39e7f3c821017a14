-- An action keeps a child's global indexes right if they are on a prefix, an expression or a generated column.
CREATE TABLE town (name VARCHAR(9) PRIMARY KEY) PARTITION BY KEY(name);
CREATE TABLE street (id INT PRIMARY KEY, town VARCHAR(9), n INT, twice INT AS (n * 2), UNIQUE (town(2), n), UNIQUE ((n + id)), UNIQUE (twice, town), FOREIGN KEY (town) REFERENCES town (name) ON UPDATE CASCADE ON DELETE SET NULL) PARTITION BY KEY(id);
INSERT INTO town VALUES ('ayr'),('bath'),('cork');
INSERT INTO street (id, town, n) VALUES (10,'ayr',1),(20,'ayr',2),(30,'bath',1),(40,'bath',3),(50,'cork',4);
UPDATE town SET name = 'derry' WHERE name = 'ayr';
UPDATE town SET name = 'deal' WHERE name = 'bath';
INSERT INTO town VALUES ('ayton'),('devon'),('colne');
INSERT INTO street (id, town, n) VALUES (60,'ayton',1);
INSERT INTO street (id, town, n) VALUES (70,'devon',2);
INSERT INTO street (id, town, n) VALUES (11,'cork',0);
DELETE FROM town WHERE name = 'cork';
INSERT INTO street (id, town, n) VALUES (80,'colne',4);
SELECT * FROM street ORDER BY id;

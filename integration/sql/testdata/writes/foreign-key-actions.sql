-- What a foreign key does to a child reaches the child's global indexes, and children move with their parent.
CREATE TABLE region (id INT PRIMARY KEY) BROADCAST;
CREATE TABLE buyer (id INT PRIMARY KEY, name VARCHAR(9)) PARTITION BY KEY(id);
CREATE TABLE sale (id INT PRIMARY KEY, buyer INT NOT NULL, region INT, UNIQUE KEY (buyer, id), UNIQUE KEY (region),
  FOREIGN KEY (buyer) REFERENCES buyer (id) ON DELETE CASCADE ON UPDATE CASCADE,
  FOREIGN KEY (region) REFERENCES region (id) ON DELETE SET NULL ON UPDATE CASCADE) PARTITION BY KEY(buyer);
CREATE TABLE line (id INT PRIMARY KEY, buyer INT NOT NULL, sale INT NOT NULL, n INT,
  FOREIGN KEY (buyer, sale) REFERENCES sale (buyer, id) ON DELETE CASCADE ON UPDATE CASCADE) PARTITION BY KEY(buyer);
CREATE TABLE debt (buyer INT PRIMARY KEY, FOREIGN KEY (buyer) REFERENCES buyer (id) ON DELETE CASCADE) PARTITION BY KEY(buyer);
INSERT INTO region VALUES (1),(2),(3);
INSERT INTO buyer (id) VALUES (1),(2),(3),(4),(5),(6);
INSERT INTO sale VALUES (10,1,1),(11,1,2),(12,2,3),(13,3,NULL),(14,4,NULL),(15,5,NULL);
INSERT INTO line (id, buyer, sale) VALUES (100,1,10),(101,1,11),(102,2,12),(103,3,13),(104,4,14);
INSERT INTO debt VALUES (6);
INSERT INTO sale VALUES (16,99,NULL);
INSERT IGNORE INTO sale VALUES (16,99,NULL),(16,2,NULL),(10,3,NULL);
INSERT INTO line VALUES (100,2,12,0),(100,3,13,0),(100,4,14,0) ON DUPLICATE KEY UPDATE n = IFNULL(n, 0) + 1;
DELETE FROM buyer WHERE id = 2;
INSERT INTO sale VALUES (12,3,3);
INSERT INTO line (id, buyer, sale) VALUES (102,3,12);
UPDATE buyer SET id = id + 20 WHERE id < 6;
UPDATE buyer SET id = 41 WHERE id = 6;
UPDATE buyer SET id = 42 WHERE id = 6;
UPDATE IGNORE buyer SET id = id + 100;
UPDATE sale SET buyer = 6 WHERE id = 14;
UPDATE sale SET buyer = 77 WHERE id = 13;
UPDATE region SET id = 9 WHERE id = 1;
DELETE FROM region WHERE id = 2;
INSERT INTO region VALUES (1),(2);
INSERT INTO sale VALUES (20,6,1),(21,6,2);
INSERT INTO sale VALUES (22,6,9);
REPLACE INTO buyer VALUES (123,'again');
INSERT INTO sale VALUES (13,6,NULL);
SET foreign_key_checks = 0;
DELETE FROM buyer WHERE id = 121;
INSERT INTO sale VALUES (10,6,NULL);
SELECT * FROM buyer;
SELECT * FROM sale;
SELECT * FROM line;
SELECT * FROM debt;

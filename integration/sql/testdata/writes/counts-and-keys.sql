-- A row that collides on two keys gets the error of the first, wherever its duplicates are.
CREATE TABLE member (id INT PRIMARY KEY, mail INT NOT NULL, team INT NOT NULL, n INT CHECK (n > 0), UNIQUE mail (mail), UNIQUE place (team, id)) PARTITION BY KEY(team);
INSERT INTO member VALUES (1,1,1,1),(2,2,2,1),(3,3,3,1),(4,4,4,1),(5,5,1,1),(6,6,2,1);
UPDATE member SET id = 2, mail = 5 WHERE id = 1;
UPDATE member SET id = 3, mail = 5 WHERE id = 1;
UPDATE IGNORE member SET id = 4, mail = 5 WHERE id = 1;
SHOW WARNINGS;
INSERT IGNORE INTO member VALUES (7,7,7,1),(8,8,8,0),(1,9,9,1),(10,10,10,0);
CREATE TABLE plain (id INT PRIMARY KEY, n INT CHECK (n > 0)) PARTITION BY KEY(id);
INSERT IGNORE INTO plain VALUES (1,1),(2,0),(3,0),(4,1),(1,1),(5,0);
SELECT * FROM plain ORDER BY id;

-- Unique keys without the shard key hold for every kind of write.
CREATE TABLE member (id INT PRIMARY KEY, team INT NOT NULL, email VARCHAR(30), nick VARCHAR(30), n INT NOT NULL DEFAULT 0,
  UNIQUE KEY (email), UNIQUE KEY short (nick(3)), CHECK (n < 100)) PARTITION BY KEY(team);
INSERT INTO member (id, team, email, nick) VALUES (1,1,'a','anna'),(2,2,'b','bert'),(3,3,'c',NULL),(4,4,NULL,NULL),(5,5,NULL,'eve'),(6,6,'f','fay');
INSERT INTO member (id, team) VALUES (7,7),(1,8);
INSERT INTO member (id, team, email) VALUES (7,7,'x'),(8,8,'X');
INSERT INTO member (id, team, nick) VALUES (7,7,'ANNE');
INSERT IGNORE INTO member (id, team, email, n) VALUES (7,7,'g',0),(8,8,'g',0),(8,9,'h',500),(8,10,'h',0),(1,11,'i',0),(9,12,'i',0);
UPDATE member SET id = id + 1;
UPDATE member SET id = id + 1 ORDER BY id DESC;
UPDATE IGNORE member SET id = id + 2;
UPDATE member SET email = UPPER(email);
UPDATE member SET email = 'b' WHERE team = 1;
UPDATE member SET team = team + 20 WHERE id < 6;
UPDATE IGNORE member SET n = id * 20, email = CONCAT(email, '!');
REPLACE INTO member (id, team, email, nick) VALUES (2,40,'B!','evelyn');
REPLACE INTO member (id, team, email, nick) VALUES (2,40,'B!','evelyn'),(50,41,'new',NULL),(50,42,'newer',NULL);
INSERT INTO member (id, team, email) VALUES (60,43,'newer') ON DUPLICATE KEY UPDATE n = n + 1;
INSERT INTO member (id, team, email) VALUES (60,44,'newer') AS new ON DUPLICATE KEY UPDATE id = new.id, team = new.team;
INSERT INTO member (id, team, email) VALUES (60,45,'b!') AS new (i, t, m) ON DUPLICATE KEY UPDATE email = m;
INSERT IGNORE INTO member (id, team, email) VALUES (60,45,'b!'),(61,46,'z') ON DUPLICATE KEY UPDATE member.email = VALUES(email);
DELETE FROM member WHERE email = 'z';
INSERT INTO member (id, team, email) VALUES (61,47,'z');
BEGIN;
DELETE FROM member;
INSERT INTO member (id, team, email) VALUES (61,1,'z');
ROLLBACK;
SHOW WARNINGS;
INSERT INTO member (id, team, email) VALUES (62,1,'z');
SELECT * FROM member;
-- Keys that are computed, or of types that no shard key can have.
CREATE TABLE odd (id INT PRIMARY KEY, name VARCHAR(9), weight FLOAT UNIQUE, at TIMESTAMP NULL UNIQUE, half INT AS (id DIV 2) UNIQUE, UNIQUE KEY ((REVERSE(name)))) PARTITION BY KEY(id);
INSERT INTO odd (id, name, weight, at) VALUES (2,'ab',0.1,'2020-01-01'),(4,'cd',0.2,NULL),(6,NULL,NULL,NULL);
INSERT INTO odd (id) VALUES (3);
INSERT INTO odd (id, name) VALUES (8,'AB');
INSERT INTO odd (id, weight) VALUES (8,0.1);
INSERT INTO odd (id, at) VALUES (8,20200101) ON DUPLICATE KEY UPDATE name = 'ef';
REPLACE INTO odd (id, name, weight) VALUES (7,'EF',0.2);
SELECT * FROM odd;

-- USER() and CONNECTION_ID() name the client in a default, a view and a stored program.
CREATE TABLE visit (id INT PRIMARY KEY, n INT, who VARCHAR(99) DEFAULT (USER()), connection BIGINT DEFAULT (CONNECTION_ID()), tag VARCHAR(99) DEFAULT (CONCAT('é''', CURRENT_USER()))) PARTITION BY KEY(id);
CREATE TABLE note (id INT AUTO_INCREMENT PRIMARY KEY, n INT, connection BIGINT DEFAULT (CONNECTION_ID() + n));
CREATE TABLE rate (id INT PRIMARY KEY, connection BIGINT DEFAULT (CONNECTION_ID())) BROADCAST;
INSERT INTO visit (id, n) VALUES (1,1),(2,2),(3,3),(4,4),(5,5),(6,6),(7,7),(8,8),(10,10),(12,12);
INSERT INTO visit (id) VALUE (20);
INSERT INTO visit VALUES (21, 0, DEFAULT, default, DEFAULT), (22, 0, 'other', 0, '');
INSERT INTO visit SET id = 23, who = DEFAULT;
INSERT INTO visit (id) VALUES ROW(24), ROW(25);
INSERT INTO visit (id) VALUES (26), (27) AS new ON DUPLICATE KEY UPDATE n = new.id;
INSERT INTO visit (id) VALUES ROW(28), ROW(29) AS new;
INSERT INTO visit (id) SELECT id + 100 FROM visit WHERE id < 5;
INSERT INTO visit (id) SELECT 200 UNION SELECT id + 200 FROM visit WHERE id < 3;
REPLACE INTO visit (id) VALUES (1), (2), (3);
SELECT id, who = USER(), connection = CONNECTION_ID(), tag = CONCAT('é''', CURRENT_USER()) FROM visit ORDER BY id;
UPDATE visit SET connection = 0, who = '';
UPDATE visit SET connection = DEFAULT WHERE id < 5;
UPDATE visit v SET v.who = DEFAULT WHERE id = 6;
INSERT INTO visit (id) VALUES (7), (8) ON DUPLICATE KEY UPDATE connection = DEFAULT;
SELECT id, who = USER(), connection = CONNECTION_ID() FROM visit ORDER BY id;
INSERT INTO visit (id) VALUES (1, 2);
INSERT INTO note (n) VALUES (1), (2);
INSERT INTO note VALUES ();
SELECT id, connection - CONNECTION_ID() FROM note ORDER BY id;
INSERT INTO rate (id) VALUES (1), (2);
SELECT id, connection = CONNECTION_ID() FROM rate ORDER BY id;
-- refused
ALTER TABLE note ADD later BIGINT DEFAULT (CONNECTION_ID());

CREATE VIEW my_visit AS SELECT id, n FROM visit WHERE connection = CONNECTION_ID();
SELECT id FROM my_visit ORDER BY id;
SELECT id FROM my_visit WHERE id = 2;
SELECT id FROM my_visit WHERE id = 3;
UPDATE my_visit SET n = -1 WHERE id = 2;
UPDATE my_visit SET n = n + 1;
DELETE FROM my_visit WHERE id = 4;
SELECT id, n FROM visit ORDER BY id;
-- refused
INSERT INTO my_visit VALUES (300, 0);
CREATE VIEW my_note AS SELECT id FROM note WHERE connection = CONNECTION_ID() + 1;
CREATE TABLE log (id INT, connection BIGINT);
INSERT INTO log (id) SELECT id FROM my_note;
SELECT * FROM log;

CREATE TRIGGER stamps BEFORE INSERT ON log FOR EACH ROW SET NEW.connection = CONNECTION_ID();
CREATE FUNCTION my_id() RETURNS BIGINT NO SQL RETURN CONNECTION_ID();
CREATE PROCEDURE add_note() BEGIN INSERT INTO note (n) VALUES (0); CREATE TEMPORARY TABLE mine AS SELECT CONNECTION_ID() id; END;
BEGIN;
INSERT INTO log (id) VALUES (2);
INSERT INTO log (id) SELECT id FROM visit WHERE id < 3;
COMMIT;
SELECT id, connection = CONNECTION_ID() FROM log ORDER BY id, 2;
SELECT my_id() = CONNECTION_ID();
SELECT COUNT(*) FROM visit WHERE connection = my_id();
CALL add_note();
SELECT id = CONNECTION_ID(), id = my_id() FROM mine;
SELECT connection = CONNECTION_ID() FROM note WHERE n = 0;
DROP TEMPORARY TABLE mine;

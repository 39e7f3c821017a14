-- REPLACE through a view must not delete a row that the view hides.
CREATE TABLE file (id INT PRIMARY KEY, owner INT, name VARCHAR(8)) PARTITION BY KEY(id);
INSERT INTO file VALUES (1,1,'a'),(2,2,'b'),(3,1,'c'),(4,2,'d'),(5,1,'e'),(6,2,'f'),(7,1,'g'),(8,2,'h'),(10,1,'j'),(12,2,'l');
CREATE VIEW my_file AS SELECT * FROM file WHERE owner = 1;
REPLACE INTO my_file VALUES (3,1,'mine');
REPLACE INTO my_file VALUES (2,1,'taken');
REPLACE INTO my_file VALUES (5,1,'mine'),(6,1,'taken'),(12,1,'taken');
SELECT * FROM file ORDER BY id;
REPLACE INTO my_file SELECT id, 1, 'copied' FROM file WHERE id > 6;
REPLACE INTO my_file SELECT id, 1, 'copied' FROM file WHERE owner = 1;
REPLACE INTO my_file VALUES (20,2,'given'),(21,1,'new');
REPLACE INTO my_file VALUES (22,2,'given'),(22,1,'back');
SELECT * FROM file ORDER BY id;
CREATE TABLE login (name VARCHAR(9) PRIMARY KEY, mail VARCHAR(9) UNIQUE, since TIMESTAMP NULL, active INT) PARTITION BY KEY(name);
CREATE VIEW active_login AS SELECT name, mail, active FROM login WHERE active;
INSERT INTO login (name, mail, active) VALUES ('ann','a',1),('bob','b',0),('cy','c',1),('di','d',1);
REPLACE INTO active_login VALUES ('ANN','b',1);
REPLACE INTO active_login VALUES ('ANN','c',1);
SELECT * FROM login ORDER BY name;

-- An insert through a view that hides a required column fails with the view's error.
CREATE TABLE plant (id INT PRIMARY KEY, name VARCHAR(8), bed INT NOT NULL) PARTITION BY KEY(id);
INSERT INTO plant VALUES (1,'a',1),(2,'b',1),(3,'c',2),(4,'d',2),(5,'e',3),(6,'f',3),(7,'g',4),(8,'h',4),(14,'m',5),(16,'n',5);
CREATE VIEW plant_name AS SELECT id, name FROM plant;
INSERT INTO plant_name VALUES (9,'i');
INSERT INTO plant_name VALUES (10,'j'),(11,'k'),(12,'l');
SELECT COUNT(*) FROM plant;
INSERT INTO plant_name SELECT id + 20, name FROM plant;
INSERT IGNORE INTO plant_name VALUES (9,'i');
SHOW WARNINGS;

-- A foreign key is accepted exactly where one node can enforce it alone.
CREATE TABLE country (code CHAR(2) PRIMARY KEY) BROADCAST;
CREATE TABLE plan (id INT PRIMARY KEY);
CREATE TABLE customer (id INT PRIMARY KEY, country CHAR(2), FOREIGN KEY (country) REFERENCES country (code) ON DELETE SET NULL) PARTITION BY KEY(id);
CREATE TABLE purchase (id INT, customer INT, CONSTRAINT buyer FOREIGN KEY (customer) REFERENCES customer (id) ON DELETE CASCADE) PARTITION BY KEY(customer);
CREATE TABLE perk (plan INT, FOREIGN KEY (plan) REFERENCES plan (id));
INSERT INTO country VALUES ('DE'), ('JP');
INSERT INTO customer VALUES (1,'DE'),(2,'JP'),(3,'DE'),(4,'JP'),(5,NULL);
INSERT INTO customer VALUES (6,'DE'),(7,'XX'),(8,'DE');
INSERT INTO purchase VALUES (1,1),(2,2),(3,3),(4,4),(5,5);
INSERT INTO purchase VALUES (6,1),(7,6);
DROP TABLE customer;
TRUNCATE country;
ALTER TABLE purchase DROP FOREIGN KEY buyer;
ALTER TABLE purchase ADD FOREIGN KEY (customer) REFERENCES customer (id);
INSERT INTO purchase VALUES (8,2),(9,8);
-- refused
ALTER TABLE purchase ADD FOREIGN KEY (id) REFERENCES customer (id);
-- refused
CREATE TABLE bad (id INT, FOREIGN KEY (id) REFERENCES customer (id));
-- refused
CREATE TABLE bad (id INT, FOREIGN KEY (id) REFERENCES plan (id)) PARTITION BY KEY(id);
-- refused
CREATE TABLE bad (id INT, FOREIGN KEY (id) REFERENCES plan (id)) BROADCAST;
-- refused
CREATE TABLE bad (id INT PRIMARY KEY, boss INT, FOREIGN KEY (boss) REFERENCES bad (id)) PARTITION BY KEY(id);
-- refused
CREATE TABLE bad (c CHAR(2), FOREIGN KEY (c) REFERENCES country (code) ON UPDATE CASCADE) PARTITION BY KEY(c);
-- A dump creates children before their parents.
SET foreign_key_checks = 0;
CREATE TABLE early (id INT, FOREIGN KEY (id) REFERENCES late (id));
-- refused
CREATE TABLE late (id INT PRIMARY KEY) PARTITION BY KEY(id);
CREATE TABLE late (id INT PRIMARY KEY) BROADCAST;
SHOW TABLES;

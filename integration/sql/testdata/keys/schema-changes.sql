-- Tables with foreign keys change their placements in any order, and a new key is checked against the rows on all nodes.
CREATE TABLE owner (id INT PRIMARY KEY, code CHAR(3) UNIQUE);
CREATE TABLE pet (id INT AUTO_INCREMENT PRIMARY KEY, owner INT, mother INT, code CHAR(3), FOREIGN KEY (owner) REFERENCES owner (id) ON DELETE CASCADE);
INSERT INTO owner VALUES (1,'a'),(2,'b'),(3,'c'),(4,'d'),(5,'e'),(6,'f'),(7,'g'),(8,'h');
INSERT INTO pet (owner, mother, code) VALUES (8,NULL,'A'),(7,3,'b'),(6,1,'c'),(5,1,'d'),(4,NULL,'e'),(3,9,'x'),(2,5,NULL),(1,NULL,'h');
ALTER TABLE owner PARTITION BY KEY(id);
-- The child is still single.
ALTER TABLE pet ADD FOREIGN KEY (code) REFERENCES owner (code);
ALTER TABLE pet MODIFY mother BIGINT;
ALTER TABLE pet MODIFY mother INT;
ALTER TABLE pet ADD sitter INT DEFAULT 9, ADD FOREIGN KEY (sitter) REFERENCES owner (id);
ALTER TABLE pet ADD sitter INT DEFAULT 7, ADD FOREIGN KEY (sitter) REFERENCES owner (id) ON DELETE SET NULL;
DELETE FROM owner WHERE id = 7;
SELECT * FROM pet ORDER BY id;
ALTER TABLE pet PARTITION BY KEY(id);
ALTER TABLE pet ADD FOREIGN KEY (mother) REFERENCES pet (id);
ALTER TABLE pet ADD FOREIGN KEY (code) REFERENCES owner (code);
DELETE FROM owner WHERE id = 3;
ALTER TABLE pet ADD FOREIGN KEY (mother) REFERENCES pet (id), ADD FOREIGN KEY (code) REFERENCES owner (code) ON UPDATE CASCADE;
DELETE FROM pet WHERE code = 'c';
ALTER TABLE pet ADD FOREIGN KEY (mother) REFERENCES pet (id), ADD FOREIGN KEY (code) REFERENCES owner (code) ON UPDATE CASCADE;
ALTER TABLE pet ADD CHECK (id > 0);
CREATE TABLE bowl (id INT PRIMARY KEY, pet INT, n INT, FOREIGN KEY (pet) REFERENCES pet (id) ON DELETE CASCADE) PARTITION BY KEY(id);
INSERT INTO bowl SELECT id + 10, id, 0 FROM pet;
-- The new index replaces the generated one, so a change of n now checks the key.
ALTER TABLE bowl ADD INDEX wider (pet, n);
UPDATE bowl SET n = 1;
SELECT DISTINCT index_name FROM information_schema.statistics WHERE table_schema = DATABASE() AND table_name = 'bowl';
UPDATE owner SET code = 'z' WHERE id = 1;
DELETE FROM owner WHERE id = 8;
ALTER TABLE pet BROADCAST;
DELETE FROM owner WHERE id = 2;
INSERT INTO pet (id, owner) VALUES (20, 2);
ALTER TABLE owner PARTITION BY KEY(code);
INSERT INTO pet (id, owner) VALUES (21, 1);
UPDATE owner SET code = 'y' WHERE id = 4;
SELECT * FROM pet ORDER BY id;
SELECT constraint_name, table_name, update_rule, delete_rule FROM information_schema.referential_constraints WHERE constraint_schema = DATABASE() ORDER BY 1;

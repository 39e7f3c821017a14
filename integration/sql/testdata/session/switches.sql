-- Variables that are on or off, and that Shoal acts on itself.
CREATE TABLE buyer (id INT PRIMARY KEY) PARTITION BY KEY(id);
CREATE TABLE sale (id INT PRIMARY KEY, buyer INT NOT NULL, n INT,
  FOREIGN KEY (buyer) REFERENCES buyer (id) ON DELETE CASCADE) PARTITION BY KEY(buyer);
INSERT INTO buyer VALUES (1),(2),(3),(4);
INSERT INTO sale VALUES (10,1,0),(11,2,0),(12,3,0),(13,4,0);
-- An orphan keeps its key.
SET foreign_key_checks = OFF;
SELECT @@foreign_key_checks, COUNT(*) FROM sale;
DELETE FROM buyer WHERE id = 1;
INSERT INTO sale VALUES (10,4,0);
SET foreign_key_checks = ON;
DELETE FROM buyer WHERE id = 2;
INSERT INTO sale VALUES (11,4,0);
SET sql_safe_updates = ON;
UPDATE sale SET id = id + 20 WHERE n = 0;
SET sql_safe_updates = OFF;
SET SESSION TRANSACTION READ ONLY;
UPDATE sale SET n = 1;
START TRANSACTION;
UPDATE sale SET n = 2;
COMMIT;
SET SESSION TRANSACTION READ WRITE;
SELECT * FROM sale;

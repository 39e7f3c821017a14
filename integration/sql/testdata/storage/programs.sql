-- Stored programs run on the home node, so they may use single tables and read broadcast ones.
CREATE TABLE sale (id INT PRIMARY KEY, n INT) PARTITION BY KEY(id);
CREATE TABLE rate (id INT PRIMARY KEY, n INT) BROADCAST;
CREATE TABLE job (id INT PRIMARY KEY, sale INT);
CREATE TABLE audit (id INT, note VARCHAR(20));
CREATE VIEW sales AS SELECT * FROM sale;
CREATE VIEW rates AS SELECT * FROM rate;
CREATE VIEW jobs AS SELECT * FROM job;
INSERT INTO rate VALUES (1, 10), (2, 20);
INSERT INTO sale VALUES (1, 1), (2, 2), (3, 1), (4, 2), (5, 3);
CREATE TRIGGER noted AFTER INSERT ON job FOR EACH ROW BEGIN INSERT INTO audit SELECT NEW.sale, REPLACE('it''s; sale', 'x', n) FROM rate; END;
CREATE FUNCTION rate_of(k INT) RETURNS INT READS SQL DATA RETURN (SELECT n FROM rates WHERE id = k);
CREATE PROCEDURE tidy(sale INT) BEGIN CREATE TEMPORARY TABLE scratch (id INT); DELETE FROM jobs WHERE id IN (SELECT id FROM rate); DROP TEMPORARY TABLE scratch; SELECT sale FROM later; END;
CREATE EVENT nightly ON SCHEDULE EVERY 1 DAY DISABLE DO UPDATE audit SET note = (SELECT MAX(n) FROM rate);
ALTER EVENT nightly RENAME TO daily;
ALTER PROCEDURE tidy COMMENT 'drop';
INSERT INTO job VALUES (1, 5);
SELECT * FROM audit;
SELECT id, rate_of(id) FROM job;
-- refused
CREATE TRIGGER bad BEFORE INSERT ON sale FOR EACH ROW SET NEW.n = 1;
-- refused
CREATE TRIGGER bad BEFORE UPDATE ON rate FOR EACH ROW SET NEW.n = 1;
-- refused
CREATE TRIGGER bad BEFORE DELETE ON job FOR EACH ROW DELETE FROM sale WHERE id = OLD.sale;
-- refused
CREATE FUNCTION bad() RETURNS INT READS SQL DATA RETURN (SELECT COUNT(*) FROM job, sales);
-- refused
CREATE PROCEDURE bad() BEGIN DECLARE c CURSOR FOR SELECT 1 FROM job JOIN `sale` USING (id); DO 1; END;
-- refused
CREATE PROCEDURE bad() BEGIN IF 1 THEN DO 1; ELSE INSERT IGNORE rates VALUES (3, 3); END IF; END;
-- refused
CREATE PROCEDURE bad() UPDATE LOW_PRIORITY job, sale SET job.sale = sale.n;
-- refused
CREATE PROCEDURE bad() DELETE r FROM job JOIN rate r USING (id);
-- refused
CREATE PROCEDURE bad() TRUNCATE TABLE rate;
-- refused
CREATE PROCEDURE bad() BEGIN PREPARE s FROM @text; EXECUTE s; END;
-- refused
CREATE PROCEDURE bad() XA COMMIT 'x';
-- refused
CREATE PROCEDURE bad() ALTER TABLE job ADD x INT;
-- refused
/*!50106 CREATE*/ /*!50117 DEFINER=CURRENT_USER*/ /*!50106 EVENT bad ON SCHEDULE EVERY 1 DAY DO DELETE FROM sale */;
-- refused
ALTER EVENT daily DO DELETE FROM rate;
-- Nor may a table that they name become one that they cannot use.
-- refused
ALTER TABLE job PARTITION BY KEY(id);
-- refused
ALTER TABLE job RENAME task BROADCAST;
-- refused
ALTER TABLE audit BROADCAST;
-- refused
ALTER TABLE rate PARTITION BY KEY(id);
-- refused
CREATE TABLE later (id INT) PARTITION BY KEY(id);
-- refused
RENAME TABLE sale TO later;
-- refused
CREATE OR REPLACE VIEW rates AS SELECT * FROM sales;
CREATE TABLE later (id INT) BROADCAST;
DROP TRIGGER noted;
DROP EVENT daily;
ALTER TABLE audit PARTITION BY KEY(id);
SELECT * FROM audit;
-- Only the home node can have a view that calls a function.
CREATE OR REPLACE VIEW jobs AS SELECT id, rate_of(id) AS n FROM job;
RENAME TABLE jobs TO priced, sale TO sold;
SELECT * FROM priced;
SELECT * FROM sold;
DROP VIEW priced;
SHOW TABLES;

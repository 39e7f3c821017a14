-- Correlated subqueries in every clause and at depth, over tables that do not join in place.
CREATE TABLE country (code CHAR(2) PRIMARY KEY, name VARCHAR(30) NOT NULL) BROADCAST;
CREATE TABLE customer (id INT PRIMARY KEY, name VARCHAR(30) NOT NULL, country CHAR(2), referrer INT) PARTITION BY KEY(id);
CREATE TABLE purchase (id INT PRIMARY KEY, customer_id INT, total DECIMAL(10,2), placed DATE NOT NULL) PARTITION BY KEY(id);
INSERT INTO country VALUES ('DE','Germany'),('JP','Japan'),('PE','Peru'),('NZ','New Zealand');
INSERT INTO customer VALUES (1,'Ana','PE',NULL),(2,'björn','DE',1),(3,'Chie','JP',1),(4,'Émile','DE',2),(5,'farid',NULL,4),(6,'Gus','PE',4),(7,'Hana','JP',NULL),(8,'ivo','DE',6);
INSERT INTO purchase VALUES (10,1,12.50,'2024-01-05'),(11,1,230.00,'2024-02-29'),(12,2,75.25,'2024-01-31'),(13,3,NULL,'2024-03-01'),(14,3,19.99,'2024-03-02'),(15,3,500.10,'2023-12-31'),(16,4,75.25,'2024-04-10'),(17,6,0.01,'2024-04-11'),(18,NULL,42.00,'2024-05-01'),(19,6,99.99,'2024-05-20'),(20,1,7.00,'2024-06-30'),(21,8,310.40,'2024-07-04');
-- The select list, with COUNT of nothing, inequalities and LIMIT.
SELECT id, (SELECT COUNT(*) FROM purchase WHERE customer_id = c.id), (SELECT SUM(total) FROM purchase WHERE customer_id = c.id) FROM customer c;
SELECT id, (SELECT COUNT(*) + 1 FROM purchase WHERE customer_id = c.referrer), (SELECT COUNT(*) FROM purchase WHERE customer_id <=> c.referrer) FROM customer c;
SELECT id, (SELECT COUNT(*) FROM purchase WHERE customer_id = c.id GROUP BY customer_id), (SELECT COUNT(*) FROM purchase WHERE customer_id = c.id HAVING COUNT(*) < 2) FROM customer c;
SELECT id, (SELECT COUNT(DISTINCT total) FROM purchase WHERE customer_id > c.id), (SELECT BIT_AND(id) FROM purchase WHERE customer_id > c.id) FROM customer c;
SELECT id, (SELECT GROUP_CONCAT(id ORDER BY placed) FROM purchase WHERE customer_id < c.id), (SELECT JSON_LENGTH(JSON_ARRAYAGG(total)) FROM purchase WHERE customer_id > c.id) FROM customer c;
SELECT id, (SELECT id FROM purchase WHERE customer_id >= c.id ORDER BY placed DESC LIMIT 1), (SELECT id FROM purchase WHERE customer_id = c.id ORDER BY id LIMIT 1, 1) FROM customer c;
SELECT id, (SELECT id FROM purchase ORDER BY ABS(total - 40 * c.id), id LIMIT 1), (SELECT MAX(p.id + c.id) FROM purchase p) FROM customer c;
SELECT id, referrer IN (SELECT customer_id FROM purchase WHERE total > 10 * c.id), id > ALL (SELECT customer_id FROM purchase WHERE total < 10 * c.id) FROM customer c;
SELECT id, (SELECT COUNT(*) FROM (SELECT id FROM purchase WHERE customer_id = c.id UNION SELECT id FROM customer WHERE referrer = c.id) d) FROM customer c;
-- WHERE, ON, GROUP BY, HAVING, ORDER BY, an aggregate's argument, a window and FROM.
SELECT id FROM customer c WHERE 0 = (SELECT COUNT(*) FROM purchase WHERE customer_id = c.id);
SELECT id FROM customer c WHERE EXISTS (SELECT COUNT(*) FROM purchase WHERE customer_id = c.id) AND NOT EXISTS (SELECT 1 FROM purchase WHERE customer_id > c.id LIMIT 3, 1);
SELECT id FROM customer c WHERE referrer NOT IN (SELECT customer_id FROM purchase WHERE total < 10 * c.id) OR EXISTS (SELECT 1 FROM purchase WHERE id = c.id + 19);
SELECT c.id, p.id FROM customer c JOIN purchase p ON p.total = (SELECT MAX(total) FROM purchase WHERE customer_id = c.id);
SELECT c.id, p.id FROM customer c LEFT JOIN purchase p ON p.customer_id = c.id AND EXISTS (SELECT 1 FROM purchase q WHERE q.customer_id = c.id AND q.total > p.total);
SELECT (SELECT COUNT(*) FROM purchase WHERE customer_id = c.id) n, COUNT(*) FROM customer c GROUP BY n;
SELECT country, COUNT(*) FROM customer c GROUP BY country HAVING COUNT(*) >= (SELECT COUNT(*) FROM customer d WHERE d.country > c.country);
SELECT customer_id, (SELECT COUNT(*) FROM customer c WHERE c.id < COUNT(p.id)) FROM purchase p GROUP BY customer_id;
SELECT id FROM customer c ORDER BY (SELECT SUM(total) FROM purchase WHERE customer_id = c.id) DESC, id LIMIT 6;
SELECT country, SUM((SELECT COUNT(*) FROM purchase WHERE customer_id <= c.id)) FROM customer c GROUP BY country;
SELECT id, RANK() OVER (ORDER BY (SELECT COUNT(*) FROM purchase WHERE customer_id = c.id)) FROM customer c;
SELECT c.id, l.id FROM customer c LEFT JOIN LATERAL (SELECT id FROM purchase WHERE customer_id > c.id ORDER BY total, id LIMIT 2) l ON TRUE;
-- Depth, where the innermost reads every level above it.
SELECT id, (SELECT COUNT(*) FROM purchase p WHERE p.customer_id = c.id AND p.total >= (SELECT AVG(q.total) FROM purchase q WHERE q.customer_id <= c.id AND q.id <> p.id)) FROM customer c;
SELECT id FROM customer c WHERE NOT EXISTS (SELECT 1 FROM customer r WHERE r.referrer = c.id AND NOT EXISTS (SELECT 1 FROM purchase p WHERE p.customer_id = r.id AND p.id > c.id + 9));
SELECT id, (SELECT (SELECT (SELECT COUNT(*) + c.id FROM purchase q WHERE q.id > p.id AND q.customer_id <> r.id) FROM purchase p WHERE p.customer_id = r.id ORDER BY p.id LIMIT 1) FROM customer r WHERE r.id = c.referrer) FROM customer c;
-- Error 1242, only if a row that is asked for has two.
SELECT id, (SELECT total FROM purchase WHERE customer_id = c.id) FROM customer c;
SELECT id, (SELECT total FROM purchase WHERE customer_id = c.id) FROM customer c WHERE id IN (2, 4, 5, 7, 8);
SELECT id FROM customer c WHERE 1 = (SELECT customer_id FROM purchase WHERE customer_id < c.id);
SELECT id, (SELECT total FROM purchase WHERE customer_id = c.id LIMIT 2) FROM customer c;
SELECT id, (SELECT DISTINCT customer_id FROM purchase WHERE customer_id = c.id) FROM customer c;
SELECT id, (SELECT MAX((SELECT q.id FROM purchase q WHERE q.customer_id = r.id)) FROM customer r WHERE r.referrer = c.id) FROM customer c;
SELECT id, (SELECT MAX((SELECT q.id FROM purchase q WHERE q.customer_id = r.id)) FROM customer r WHERE r.referrer = c.id) FROM customer c WHERE id IN (2, 6);
SELECT id, (SELECT id FROM purchase) FROM customer WHERE id < 0;
SELECT id FROM customer WHERE id < 0 AND referrer = (SELECT id FROM purchase);

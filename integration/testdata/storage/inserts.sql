-- Inserts may read what every node involved has in full, and are refused otherwise.
CREATE TABLE t (id INT PRIMARY KEY, n INT, country INT) PARTITION BY KEY(id);
CREATE TABLE counted (id INT AUTO_INCREMENT PRIMARY KEY, n INT) PARTITION BY KEY(id);
CREATE TABLE country (id INT AUTO_INCREMENT PRIMARY KEY, n INT) BROADCAST;
CREATE TABLE single (id INT, t INT);
CREATE VIEW of_t AS SELECT id, n FROM t;
CREATE VIEW of_view AS SELECT id, n FROM of_t;
CREATE VIEW of_single AS SELECT id FROM single;
INSERT INTO country (n) VALUES (1), (2), (3);
INSERT INTO counted VALUES (5, LAST_INSERT_ID()), (6, 0), (7, 0), (8, 0);
INSERT INTO t VALUES (LAST_INSERT_ID(), 0, 0);
INSERT INTO t VALUES (1, 0, 0);
INSERT INTO t VALUES (2, (SELECT MAX(n) FROM country), 1), ((SELECT MAX(n) FROM country), 0, 1);
INSERT INTO t VALUES (3, 0, 0);
INSERT INTO single SELECT id, n FROM country GROUP BY id, n ORDER BY id;
INSERT INTO single SELECT id, t FROM single ORDER BY id, t;
INSERT INTO of_single VALUES (9);
INSERT INTO t VALUES (NULL, 0, 0);
INSERT INTO t (n) VALUES (1);
INSERT INTO t VALUES (nope, 0, 0);
INSERT INTO t VALUES (7, 0, 0) ON DUPLICATE KEY UPDATE nope = 1;
INSERT INTO t SELECT * FROM missing;
-- refused
INSERT INTO t (n, id) VALUES (1, n + 10);
-- refused
INSERT INTO t VALUES (1, 0, 0) ON DUPLICATE KEY UPDATE id = id + 1;
-- refused
INSERT INTO counted (n) VALUES (1);
-- refused
INSERT INTO counted VALUES (9, 1), (0, 1);
-- refused
INSERT INTO counted VALUES (NULLIF(1, 1), 1);
-- refused
INSERT INTO t SELECT id + 10, n, 0 FROM country;
-- refused
INSERT INTO t VALUES (20, (SELECT MAX(id) FROM single), 0);
-- refused
INSERT INTO single SELECT id, n FROM t;
-- refused
INSERT INTO single SELECT a.id, 0 FROM (single a, country) JOIN (`of_view`) ON TRUE;
-- refused
INSERT INTO single TABLE counted;
-- refused
INSERT INTO single VALUES ((SELECT COUNT(*) FROM t), 0);
-- refused
INSERT INTO of_t VALUES (30, 0);
-- refused
INSERT INTO country VALUES (NULL, 1), (50, 2);
-- refused
INSERT INTO country VALUES (1, 1) ON DUPLICATE KEY UPDATE n = RAND() * 100;
-- refused
INSERT INTO country (n) SELECT n FROM country;
-- The client's limits do not reach the queries that Shoal asks along the way.
SET sql_select_limit = 0, sql_safe_updates = 1;
INSERT INTO t VALUES (40 + 1, 0, NOW() > 0), (42, 0, 0), (43, 0, 0);
INSERT INTO t VALUES (41, 0, 0);
INSERT INTO country VALUES (60, RAND() < 2);

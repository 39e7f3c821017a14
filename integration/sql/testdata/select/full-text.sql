-- Whether a row matches a search is the same on every node.
CREATE TABLE post (id INT PRIMARY KEY, author INT, title VARCHAR(40), body TEXT, FULLTEXT (title, body), FULLTEXT (body)) PARTITION BY KEY (id);
CREATE TABLE author (id INT PRIMARY KEY, name VARCHAR(20), body TEXT, FULLTEXT (name)) PARTITION BY KEY (id);
CREATE TABLE topic (id INT PRIMARY KEY, about TEXT, FULLTEXT (about)) BROADCAST;
INSERT INTO post VALUES (1,1,'Shoals','fish swim together'),(2,1,'Reefs','coral and fish'),(3,2,'Birds','gulls eat fish daily'),(4,2,'Rocks',NULL),(5,3,NULL,'swimming lessons'),(6,9,'Fish','nothing here'),(7,3,'Coral','coral coral'),(8,1,'Sand','swim to the sand');
INSERT INTO author VALUES (1,'Anna Marsh','fish'),(2,'Boris Reed',NULL),(3,'Carla Marsh',''),(4,'Dmitri Stone','coral');
INSERT INTO topic VALUES (1,'fish and more fish'),(2,'coral'),(3,'fish food');

SELECT id FROM post WHERE MATCH (body) AGAINST ('fish') ORDER BY id;
SELECT id FROM post WHERE MATCH (body) AGAINST ('coral') ORDER BY id;
SELECT id FROM post WHERE MATCH (body) AGAINST ('gulls');
SELECT id FROM post WHERE MATCH (body) AGAINST ('fish' IN BOOLEAN MODE);
SELECT DISTINCT author FROM post WHERE MATCH (body) AGAINST ('fish');
SELECT id FROM author WHERE id IN (SELECT author FROM post WHERE MATCH (body) AGAINST ('fish'));
UPDATE post SET author = author WHERE MATCH (body) AGAINST ('fish');
UPDATE post p JOIN author a ON a.id = p.author SET a.body = p.title WHERE MATCH (p.body) AGAINST ('fish') AND p.id > 1;
SELECT id FROM post WHERE MATCH (title, body) AGAINST ('+fish -coral' IN BOOLEAN MODE) ORDER BY id DESC LIMIT 2;
SELECT id FROM post p WHERE MATCH (p.body) AGAINST ('swim*' IN BOOLEAN MODE) > 0 OR id = 4;
SELECT id FROM post WHERE NOT MATCH (body) AGAINST ('"coral and fish"' IN BOOLEAN MODE);
SELECT id, IF(MATCH (body) AGAINST ('fish' IN NATURAL LANGUAGE MODE), 'yes', 'no') FROM post;
SELECT author, COUNT(*) FROM post WHERE MATCH (body) AGAINST ('fish sand') AND RAND() < 2 GROUP BY author;
SELECT a.name, p.id FROM author a JOIN post p ON p.author = a.id WHERE MATCH (p.body) AGAINST ('fish') OR MATCH (name) AGAINST ('marsh');
SELECT a.id, p.id FROM author a LEFT JOIN post p ON p.author = a.id AND MATCH (p.body) AGAINST ('coral');
SELECT a.id, p.id FROM author a LEFT JOIN post p ON p.id = a.id + 5 WHERE NOT MATCH (p.body) AGAINST ('coral' IN BOOLEAN MODE);
SELECT a.id, p.id FROM author a LEFT JOIN post p ON p.id = a.id AND p.id > 1 WHERE MATCH (p.body) AGAINST ('coral' IN BOOLEAN MODE) = 0;
SELECT id FROM author a WHERE EXISTS (SELECT 1 FROM post WHERE author = a.id AND MATCH (body) AGAINST ('swim'));
SET @words = 'gulls';
SELECT id FROM post WHERE MATCH (body) AGAINST (@words);
SELECT id FROM post WHERE MATCH (body) AGAINST (CONCAT('+', @words, '*') IN BOOLEAN MODE);
SELECT id FROM post WHERE MATCH (title) AGAINST ('fish');
SELECT id FROM post WHERE MATCH (body) AGAINST (title);
CREATE VIEW fishy AS SELECT id FROM post WHERE MATCH (body) AGAINST ('fish' IN BOOLEAN MODE);
SELECT COUNT(*) FROM fishy;

-- A table that a node has whole can be ranked too.
SELECT p.id, t.id FROM post p JOIN topic t ON t.id = p.author ORDER BY MATCH (t.about) AGAINST ('fish') DESC, p.id;

-- MySQL gives the most relevant rows first.
SELECT COUNT(*) FROM (SELECT id FROM post WHERE MATCH (body) AGAINST ('fish') LIMIT 3) d;
SELECT id FROM post WHERE MATCH (body) AGAINST ('fish') LIMIT 3, 5;
SELECT id FROM post WHERE MATCH (body) AGAINST ('fish') ORDER BY id LIMIT 1;
SELECT 1 FROM post WHERE MATCH (body) AGAINST ('fish') LIMIT 1;
SELECT COUNT(*) FROM post WHERE MATCH (body) AGAINST ('fish') LIMIT 1;
SELECT id FROM post WHERE MATCH (body) AGAINST ('fish');
SELECT id FROM post WHERE MATCH (body) AGAINST ('fish') LIMIT 3;
SELECT * FROM (SELECT id FROM post WHERE MATCH (body) AGAINST ('fish')) d;
SELECT id FROM post WHERE MATCH (body) AGAINST ('fish') LIMIT 2;
SELECT id FROM post WHERE id > 0 AND MATCH (body) AGAINST ('fish') > 0 LIMIT 1, 5;
SELECT d.id FROM (SELECT id, author FROM post WHERE MATCH (body) AGAINST ('fish')) d JOIN author a ON a.id = d.author LIMIT 1;
DELETE FROM post WHERE MATCH (body) AGAINST ('fish') LIMIT 1;
SELECT id FROM post ORDER BY id;

-- A full-text search finds rows on all shards and ranks them by the whole table's word counts.
CREATE TABLE recipe (id INT PRIMARY KEY, body VARCHAR(80), FULLTEXT (body)) PARTITION BY KEY(id);
INSERT INTO recipe VALUES (1,'plum jam'),(2,'plum plum plum tart'),(3,'pear tart'),(4,'leek soup'),(5,'plum plum cake'),(6,'bean soup'),(7,'rye bread'),(8,'pear jam'),(9,'oat cake'),(10,'plum plum plum plum wine'),(11,'corn bread'),(12,'fish pie');
SELECT id FROM recipe WHERE MATCH (body) AGAINST ('+plum -cake' IN BOOLEAN MODE) ORDER BY id;
SELECT COUNT(*) FROM recipe WHERE MATCH (body) AGAINST ('soup bread');
SELECT id FROM recipe WHERE MATCH (body) AGAINST ('plum') ORDER BY MATCH (body) AGAINST ('plum') DESC LIMIT 3;
SELECT id, MATCH (body) AGAINST ('plum tart') AS score FROM recipe ORDER BY score DESC, id;
SELECT id, MATCH (body) AGAINST ('plum tart') AS score FROM recipe HAVING score > 0.5 ORDER BY id;
SELECT id FROM recipe WHERE MATCH (body) AGAINST ('plum') > 0.3 ORDER BY id;
SELECT id FROM recipe WHERE MATCH (body) AGAINST ('plum') > 0.6 ORDER BY id;
SELECT id FROM recipe WHERE MATCH (body) AGAINST ('<plum jam' IN BOOLEAN MODE) > 0 ORDER BY id;
SELECT id FROM recipe WHERE MATCH (body) AGAINST ('+plu*' IN BOOLEAN MODE) LIMIT 2;
SELECT MATCH (body) AGAINST ('plum') FROM recipe WHERE id = 2;
SELECT id, MATCH (body) AGAINST ('"plum tart" soup'), MATCH (body) AGAINST ('"plum wine"@2' IN BOOLEAN MODE), MATCH (body) AGAINST (NULL) FROM recipe ORDER BY id;
SELECT id % 2, MAX(MATCH (body) AGAINST (@words)), SUM(MATCH (body) AGAINST ('plum')) FROM recipe GROUP BY 1 ORDER BY 1;
SELECT a.id, MATCH (r.body) AGAINST ('plum') FROM author a LEFT JOIN recipe r ON r.id = a.id * 5 ORDER BY a.id;
SELECT r.id, MATCH (r.body) AGAINST ('plum') s FROM recipe r JOIN author a ON a.id <= r.id WHERE MATCH (r.body) AGAINST ('plum') GROUP BY r.id ORDER BY s DESC;
-- A search reaches through views and derived tables.
CREATE VIEW dish AS SELECT id, body AS steps FROM recipe WHERE id <> 3;
CREATE VIEW served AS SELECT d.id, d.steps AS how, a.name FROM dish d LEFT JOIN author a USING (id);
CREATE ALGORITHM = TEMPTABLE VIEW copied AS SELECT id, body FROM recipe;
SELECT id FROM dish WHERE MATCH (steps) AGAINST ('plum') ORDER BY id;
SELECT id, MATCH (steps) AGAINST ('plum tart') s FROM dish WHERE MATCH (steps) AGAINST ('plum tart') ORDER BY s DESC, id;
SELECT id, name FROM served WHERE MATCH (how) AGAINST ('+plum -tart' IN BOOLEAN MODE) ORDER BY id;
SELECT x.id FROM (SELECT id, body AS b FROM recipe) x JOIN author a ON a.id = x.id AND MATCH (b) AGAINST ('plum') ORDER BY 1;
WITH c AS (SELECT id, body AS b FROM recipe) SELECT id, MATCH (b) AGAINST ('soup') FROM c ORDER BY id;
SELECT id FROM copied WHERE MATCH (body) AGAINST ('plum');
SELECT id FROM (SELECT id, body AS b FROM recipe LIMIT 2) x WHERE MATCH (b) AGAINST ('plum');
SELECT id FROM (SELECT id, body AS b FROM recipe GROUP BY id) x WHERE MATCH (b) AGAINST ('plum');
-- The text of a search may come from a subquery.
SELECT id, MATCH (body) AGAINST ((SELECT body FROM recipe WHERE id = 2)) FROM recipe ORDER BY id;
SELECT id FROM recipe WHERE MATCH (body) AGAINST (CONCAT('+', (SELECT MIN('plum') FROM author)) IN BOOLEAN MODE) ORDER BY id;
SELECT id FROM recipe WHERE MATCH (body) AGAINST ((SELECT body FROM recipe WHERE id = 99));
SELECT id FROM recipe WHERE MATCH (body) AGAINST ((SELECT name FROM author));
SELECT id FROM recipe WHERE MATCH (body) AGAINST ((SELECT name FROM author WHERE author.id = recipe.id));
-- Query expansion adds the words of all nodes' matches.
SELECT id FROM recipe WHERE MATCH (body) AGAINST ('jam' WITH QUERY EXPANSION) ORDER BY id;
SELECT id, ROUND(MATCH (body) AGAINST ('soup' WITH QUERY EXPANSION), 4) FROM recipe ORDER BY id;
SELECT id, ROUND(MATCH (body) AGAINST ('tart jam' IN NATURAL LANGUAGE MODE WITH QUERY EXPANSION), 4) FROM recipe ORDER BY id;
SELECT id FROM recipe WHERE MATCH (body) AGAINST ('absent' WITH QUERY EXPANSION);
SELECT id FROM recipe WHERE MATCH (body) AGAINST (NULL WITH QUERY EXPANSION);
SELECT id FROM post WHERE MATCH (title, body) AGAINST ('gulls' WITH QUERY EXPANSION) AND id = 2;
SELECT id FROM post WHERE MATCH (title, body) AGAINST ('Reefs' WITH QUERY EXPANSION) ORDER BY id;
SELECT id FROM topic WHERE MATCH (about) AGAINST ('food' WITH QUERY EXPANSION) AND id IN (SELECT id FROM post) ORDER BY id;
CREATE TABLE score (id INT PRIMARY KEY, score DOUBLE) PARTITION BY KEY (id);
INSERT INTO score SELECT id, MATCH (body) AGAINST ('soup') FROM recipe;
UPDATE score JOIN recipe USING (id) SET score = score + MATCH (body) AGAINST ('jam');
SELECT * FROM score ORDER BY id;
ALTER TABLE recipe ADD score DOUBLE;
ANALYZE TABLE recipe;
UPDATE recipe SET score = MATCH (body) AGAINST ('plum');
UPDATE recipe SET score = -1 ORDER BY MATCH (body) AGAINST ('plum') DESC LIMIT 1;
UPDATE recipe SET score = MATCH (body) AGAINST ('soup') WHERE id = 4;
DELETE FROM recipe WHERE MATCH (body) AGAINST ('plum') BETWEEN 0.3 AND 0.5;
SELECT id, score FROM recipe ORDER BY id;
-- refused
UPDATE recipe SET score = 1, score = score + MATCH (body) AGAINST ('plum');
DELETE FROM dish WHERE MATCH (steps) AGAINST ('plum');
SELECT id FROM recipe ORDER BY id;

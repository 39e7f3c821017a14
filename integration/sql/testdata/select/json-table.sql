CREATE TABLE t (id INT PRIMARY KEY, g INT, doc JSON, txt TEXT) PARTITION BY KEY (id);
CREATE TABLE tag (name VARCHAR(9) PRIMARY KEY, weight INT) CHARSET utf8mb4 PARTITION BY KEY (name);
INSERT INTO t VALUES (1, 1, '{"tags": ["a", "b"], "items": [{"n": 1, "p": 1.5, "d": "2020-01-02", "parts": [1, 2]}, {"n": 2, "p": "x"}]}', '[1, 2]'), (2, 1, '{"tags": ["B", "é\\""], "items": []}', '[3]'), (3, 2, NULL, NULL), (4, 2, '{"tags": ["c"], "items": [{"n": 7, "p": 0.1, "parts": []}]}', '[]'), (5, 3, '[1, 2]', '[1, 1]');
INSERT INTO tag VALUES ('a', 1), ('b', 2), ('c', 3), ('z', 9);
SELECT t.id, x.* FROM t, JSON_TABLE(t.doc, '$.tags[*]' COLUMNS (n FOR ORDINALITY, tag VARCHAR(9) PATH '$')) x;
SELECT t.id, x.* FROM t LEFT JOIN JSON_TABLE(doc, '$.items[*]' COLUMNS (
  n INT PATH '$.n', p DECIMAL(5,2) PATH '$.p' DEFAULT '9' ON ERROR, f FLOAT PATH '$.p', d DATE PATH '$.d', whole JSON PATH '$',
  has INT EXISTS PATH '$.parts', raw VARBINARY(3) PATH '$.n', NESTED PATH '$.parts[*]' COLUMNS (part TINYINT UNSIGNED PATH '$'))) AS x ON x.n < 5 OR t.id = 4;
SELECT x.tag, COUNT(*) FROM t, JSON_TABLE(doc->'$.tags', '$[*]' COLUMNS (tag VARCHAR(9) CHARSET latin1 COLLATE latin1_bin PATH '$')) x GROUP BY x.tag ORDER BY x.tag;
SELECT t.id, SUM(weight) FROM t JOIN JSON_TABLE(doc, '$.tags[*]' COLUMNS (name VARCHAR(9) PATH '$')) x JOIN tag USING (name) GROUP BY t.id;
SELECT t.id FROM JSON_TABLE('[1, 4, 4, 9]', '$[*]' COLUMNS (id INT PATH '$')) wanted JOIN t USING (id);
SELECT t.id FROM JSON_TABLE('[2]', '$[*]' COLUMNS (id INT PATH '$')) wanted JOIN t USING (id);
SET @ids = '[3, 5]';
SELECT id FROM t WHERE id IN (SELECT n FROM JSON_TABLE(@ids, '$[*]' COLUMNS (n INT PATH '$')) x);
SELECT id, (SELECT SUM(n) FROM JSON_TABLE(t.txt, '$[*]' COLUMNS (n INT PATH '$')) x) FROM t;
SELECT x.n, COUNT(*) FROM (SELECT JSON_ARRAYAGG(g) AS gs FROM t) a, JSON_TABLE(a.gs, '$[*]' COLUMNS (n INT PATH '$')) x GROUP BY x.n;
SELECT x.id, i.n, p.part FROM t x JOIN t y ON y.id = x.g, JSON_TABLE(y.doc, '$.items[*]' COLUMNS (n INT PATH '$.n', parts JSON PATH '$.parts')) i, JSON_TABLE(i.parts, '$[*]' COLUMNS (part INT PATH '$')) p;
SELECT t.id FROM t, JSON_TABLE(doc, '$.items[*]' COLUMNS (p INT PATH '$.p' ERROR ON ERROR)) x WHERE x.p > 0;
CREATE VIEW tagged AS SELECT id, tag FROM t, JSON_TABLE(doc, '$.tags[*]' COLUMNS (tag VARCHAR(9) PATH '$')) x;
SELECT id FROM tagged WHERE tag = 'b';

-- A document travels as text, which is all that printing it needs.
CREATE TABLE t (id INT PRIMARY KEY, g INT, day DATE, price DECIMAL(6,2), name VARCHAR(9), plain JSON, rich JSON) PARTITION BY KEY (id);
INSERT INTO t VALUES (1, 1, '2020-01-02', 1.50, 'a', '{"d": "2020-01-02"}', NULL), (2, 1, '2019-05-06', 2.25, 'b"', '{"d": "2019"}', NULL), (3, 2, NULL, 3.00, NULL, '{"d": 3}', NULL), (4, 2, '2021-01-01', NULL, 'é', NULL, NULL);
UPDATE t SET rich = JSON_OBJECT('d', day, 'p', price, 'n', name, 'b', CAST(id AS BINARY));
SELECT id, rich FROM t WHERE rich->'$.d' > CAST('2019-12-31' AS DATE) ORDER BY id;
SELECT rich FROM t UNION ALL SELECT plain FROM t;
SELECT x.id, y.rich->>'$.d', y.rich->'$.n', JSON_LENGTH(y.rich) FROM t x JOIN t y ON y.g = x.id;
SELECT id, JSON_OBJECT('price', price, 'day', day, 'others', (SELECT JSON_ARRAYAGG(JSON_OBJECT('p', y.price, 'd', y.day)) FROM t y WHERE y.g = t.id AND y.id % 2 = 1)) FROM t;
SELECT g, JSON_ARRAY(MAX(price), MIN(day), MAX(name), COUNT(*) > 1, NULL), JSON_OBJECT('bb', 1, 'a', 2, 'bb', MAX(price)), JSON_ARRAY(), JSON_OBJECT() FROM t GROUP BY g;
SELECT JSON_OBJECT(MAX(name), 1) FROM t WHERE id % 4 = 3;
SELECT JSON_ARRAY(MAX(id), NOW() > 0, MAX(name) REGEXP 'a', JSON_VALID(MAX(name)), JSON_CONTAINS(JSON_ARRAY(MAX(id)), '4'), JSON_CONTAINS_PATH(JSON_ARRAY(MAX(id)), 'one', '$.a'), JSON_OVERLAPS(JSON_ARRAY(MAX(id)), '4'), IS_UUID(MAX(name)), IS_IPV4(MAX(name)), JSON_LENGTH(JSON_ARRAY(MAX(id)))) FROM t;
SELECT id FROM t ORDER BY plain->'$.d', id;
SELECT id FROM t ORDER BY rich->'$.p' DESC LIMIT 3;
SELECT COUNT(*) FROM t GROUP BY plain->'$.d';
SELECT COUNT(DISTINCT plain), MAX(plain->'$.d') FROM t;
SELECT x.id, JSON_TYPE(y.rich->'$.d'), JSON_TYPE(y.rich->'$.p'), JSON_TYPE(y.plain) FROM t x LEFT JOIN t y ON y.g = x.id;
SELECT JSON_TYPE(rich->'$.p'), COUNT(*) FROM t GROUP BY JSON_TYPE(rich->'$.p') HAVING COUNT(*) > 0 ORDER BY JSON_TYPE(rich->'$.p');
SELECT JSON_TYPE(JSON_ARRAYAGG(id)), JSON_TYPE(CAST(MAX(price) AS JSON)), MAX(JSON_TYPE(plain->'$.d')) FROM t;

-- A date or binary string would compare as a string, and a DECIMAL be read back as a DOUBLE.
-- refused
SELECT id FROM t ORDER BY rich->'$.d';
-- refused
SELECT COUNT(*) FROM t GROUP BY rich;
-- refused
SELECT x.id FROM t x JOIN t y ON x.rich->'$.d' = y.plain->'$.d';
-- refused
SELECT MAX(rich->'$.b') FROM t;
-- refused
SELECT id FROM t WHERE plain->'$.d' IN (SELECT rich->'$.d' FROM t);
-- refused
SELECT JSON_TYPE(JSON_EXTRACT(MAX(rich), '$.d')) FROM t GROUP BY g;
-- refused
SELECT JSON_TYPE(MAX(rich->'$.p')) FROM t;
-- refused
SELECT JSON_TYPE(MAX(rich->'$.p')) = 'DECIMAL' FROM t;
-- refused
SELECT g FROM t GROUP BY g ORDER BY CAST(MAX(day) AS JSON);
-- refused
SELECT y.rich->'$.p' FROM t x JOIN t y ON y.g = x.id;

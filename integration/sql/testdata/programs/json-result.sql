-- JSON from a stored function keeps its decimals and dates when it is stored in a sharded table.
CREATE TABLE offer (id INT PRIMARY KEY, price DECIMAL(6,2), doc JSON) PARTITION BY KEY(id);
CREATE TABLE feed (id INT PRIMARY KEY, doc JSON) PARTITION BY KEY(id);
CREATE FUNCTION describe_offer(p DECIMAL(6,2)) RETURNS JSON DETERMINISTIC RETURN JSON_OBJECT('price', p, 'until', DATE '2030-01-01');
INSERT INTO offer (id, price) VALUES (1,1.50),(2,2.00),(3,3.10),(4,4.25),(5,5.50),(6,6.00),(7,7.70),(8,8.80),(11,1.10),(12,1.20);
UPDATE offer SET doc = describe_offer(price);
SELECT id, doc, JSON_TYPE(doc->'$.until') FROM offer ORDER BY id;
INSERT INTO feed SELECT id + 10, describe_offer(price) FROM offer;
SELECT id, doc, JSON_TYPE(doc->'$.until') FROM feed ORDER BY id;
UPDATE feed f JOIN offer o ON o.id = f.id SET f.doc = JSON_ARRAY(describe_offer(o.price), o.price);
INSERT INTO feed VALUES (40, (SELECT describe_offer(MAX(price)) FROM offer));
SELECT id, doc, JSON_TYPE(doc->'$[0].until') FROM feed ORDER BY id;
-- refused
INSERT INTO feed SELECT id + 50, JSON_SET(describe_offer(price), '$.id', id) FROM offer;

-- In an UPDATE of the second table of a join (STRAIGHT_JOIN fixes which that is), every assignment reads the row as it was.
CREATE TABLE change_request (id INT PRIMARY KEY, item INT, price INT) PARTITION BY KEY(id);
CREATE TABLE item (id INT PRIMARY KEY, price INT, old_price INT) PARTITION BY KEY(id);
INSERT INTO item VALUES (1,10,NULL),(2,20,NULL),(3,30,NULL),(4,40,NULL),(5,50,NULL),(6,60,NULL),(7,70,NULL),(8,80,NULL),(10,100,NULL),(12,120,NULL);
INSERT INTO change_request SELECT id + 5, id, price + 1 FROM item;
UPDATE change_request c STRAIGHT_JOIN item i ON i.id = c.item SET i.price = c.price, i.old_price = i.price;
SELECT * FROM item ORDER BY id;
UPDATE change_request c STRAIGHT_JOIN item i ON i.id = c.item SET i.price = i.price + 1, i.old_price = i.price * 2;
SELECT * FROM item ORDER BY id;

-- In the first table, an assignment sees those before it.
UPDATE item i STRAIGHT_JOIN change_request c ON i.id = c.item SET i.price = c.price * 3, i.old_price = i.price;
SELECT * FROM item ORDER BY id;
UPDATE item i LEFT JOIN change_request c ON c.id = i.id SET i.price = i.price + 1, i.old_price = CASE WHEN c.id IS NULL THEN i.price ELSE i.price + c.price END;
SELECT * FROM item ORDER BY id;
UPDATE item i LEFT JOIN (SELECT item, MAX(price) top FROM change_request GROUP BY item) c ON c.item = i.id SET price = price + 1, old_price = CASE WHEN top > 50 THEN price + top END;
SELECT * FROM item ORDER BY id;

-- A table that is read by one key comes first, wherever it is listed.
UPDATE item i JOIN change_request c ON i.id = c.item SET i.price = c.price, i.old_price = i.price WHERE c.id = 7;
UPDATE item i JOIN change_request c ON i.id = c.item SET i.price = c.price, i.old_price = i.price WHERE c.id = 8;
UPDATE change_request c JOIN item i ON i.id = c.item SET i.price = c.price, i.old_price = i.price WHERE i.id = 4;
UPDATE change_request c JOIN item i ON i.id = c.item SET i.price = c.price, i.old_price = i.price WHERE i.id = 5;
SELECT * FROM item ORDER BY id;

-- A table that is joined with itself is changed only after all rows are read.
UPDATE item a STRAIGHT_JOIN item b ON b.id = a.id + 1 SET a.price = b.price, a.old_price = a.price;
SELECT * FROM item ORDER BY id;
UPDATE change_request c STRAIGHT_JOIN item i ON i.id = c.item SET c.price = i.price, i.price = 0;
SELECT * FROM change_request ORDER BY id;
-- refused
UPDATE change_request c STRAIGHT_JOIN item i ON i.id = c.item SET c.price = 0, i.price = c.price;

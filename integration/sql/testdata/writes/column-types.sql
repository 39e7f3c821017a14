-- Rows of every type come out the same after being copied, moved, and changed under a LIMIT.
SET time_zone = '+05:30';
CREATE TABLE kinds (id INT PRIMARY KEY, tiny TINYINT, big BIGINT UNSIGNED, z INT(5) ZEROFILL, d DECIMAL(20,5), f FLOAT, g DOUBLE, bits BIT(64), y YEAR,
  day DATE, at DATETIME(6), stamp TIMESTAMP(3) NULL, span TIME(2), fixed CHAR(4), word VARCHAR(9) CHARACTER SET utf8mb4, latin VARCHAR(9) CHARACTER SET latin1,
  wide VARCHAR(9) CHARACTER SET utf16, raw BINARY(3), body BLOB, e ENUM('2','1','x'), s SET('p','q'), doc JSON, place POINT,
  twice INT AS (tiny * 2), kept INT AS (tiny + 1) STORED, hidden INT INVISIBLE DEFAULT 5) PARTITION BY KEY(id);
INSERT INTO kinds (id, tiny, big, z, d, f, g, bits, y, day, at, stamp, span, fixed, word, latin, wide, raw, body, e, s, doc, place, hidden) VALUES
  (1, -128, 18446744073709551615, 42, -123456789012345.00001, 16777217, 1e300, ~0, 0, '2024-02-29', '9999-12-31 23:59:59.999999', '2001-02-03 04:05:06.789', '-838:59:58.99',
   'a ', '😀''\\', 'é', 'ß', X'00FF', X'0027005C', '1', 'p,q', '{"a": [1, 2.5, null, "é"]}', POINT(1, 2), 6),
  (2, 0, 0, 0, 0, 0.1, 0.1, 0, 2155, '1000-01-01', '2000-01-01', '1970-01-02', '0:0:0', '', '', '', '', '', '', 'x', '', 'null', NULL, NULL),
  (3, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, DEFAULT);
INSERT IGNORE INTO kinds (id, day, at, stamp, e) VALUES (4, '0000-00-00', '0000-00-00', '0000-00-00', 'neither');
UPDATE kinds SET id = id + 10;
UPDATE kinds SET id = id + 101, tiny = 7;
UPDATE kinds SET big = twice + kept ORDER BY id DESC LIMIT 2;
SELECT *, hidden, CAST(f AS DOUBLE), e + 0 FROM kinds;
CREATE TABLE loose (n INT, f FLOAT, word VARCHAR(9), stamp TIMESTAMP NULL, doc JSON, bits BIT(8), e ENUM('a','b')) PARTITION BY KEY(n);
INSERT INTO loose VALUES (1,0.1,'a','2020-01-01','[1]',5,'a'),(1,0.1,'a','2020-01-01','[1]',5,'a'),(1,0.1,'A','2020-01-01','[1]',5,'a'),(2,NULL,NULL,NULL,NULL,NULL,NULL),(NULL,NULL,NULL,NULL,NULL,NULL,NULL);
UPDATE loose SET n = n + 1;
UPDATE loose SET e = 'b' WHERE BINARY word = 'a' LIMIT 1;
UPDATE loose l JOIN kinds k ON k.tiny = 7 SET l.n = l.n + 1;
SELECT * FROM loose;
DELETE FROM loose WHERE BINARY word = 'A' LIMIT 5;
DELETE l FROM kinds k LEFT JOIN loose l ON l.n = k.id - 108;
SELECT * FROM loose;
CREATE TABLE copy (id INT PRIMARY KEY, big BIGINT UNSIGNED, d DECIMAL(20,5), f FLOAT, g DOUBLE, bits BIT(64), y YEAR, day DATE, at DATETIME(6), stamp TIMESTAMP(3) NULL,
  span TIME(2), word VARCHAR(9) CHARACTER SET utf8mb4, latin VARCHAR(9) CHARACTER SET latin1, wide TEXT, raw BINARY(3), e ENUM('1','2','x'), s SET('p','q'), doc JSON, place POINT) PARTITION BY KEY(day);
INSERT INTO copy SELECT id, big, d, f, g, bits, y, day, at, stamp, span, word, latin, wide, raw, e, s, doc, place FROM kinds WHERE id < 115;
SELECT * FROM copy;
CREATE TABLE texts (id INT AUTO_INCREMENT PRIMARY KEY, a TEXT, b TEXT, c TEXT, d TEXT, e TEXT, f TEXT, g BIGINT, h BIGINT, i BIGINT, j BIGINT UNSIGNED, k DOUBLE);
INSERT INTO texts SELECT NULL, z, d, f, at, doc, y, e, s, day, bits, f FROM kinds WHERE id < 115 ORDER BY id;
SELECT * FROM texts;

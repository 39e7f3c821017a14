-- A variable keeps one of four types.
SET @i = 5, @u = 18446744073709551615, @d = 1.50, @f = 2.5e0, @s = 'it''s \\ é', @b = x'00ff', @n = NULL;
SELECT @i AS i, @u AS u, @d AS d, @f AS f, @s AS s, @b AS b, @n IS NULL AS n, @never IS NULL AS never;
SET @q = 1/3, @day = DATE '2020-01-02', @doc = CAST('{"a":1}' AS JSON), @yes = TRUE, @hex = 0x41;
SELECT @q AS q, @day AS day, @doc AS doc, JSON_ARRAY(@yes) AS yes, @hex + 0 AS hex;
SELECT COLLATION(@s) AS s, COERCIBILITY(@s) AS c, COLLATION(@day) AS day, COLLATION(@doc) AS doc;

-- Names ignore case and quotes.
SET @Mixed := 1, @`a b` = 2, @'c.d' = 3;
SELECT @MIXED AS a, @"a b" AS b, @c.d AS c;

-- All values are computed before any is assigned, and a failure assigns none.
SET @i = 6, @copy = @i;
SELECT @i AS i, @copy AS copy;
SET @i = 7, sql_mode = 'nonsense';
SET @i = 8, @many = (SELECT 1 UNION SELECT 2);
SELECT @i AS i;

-- A value stays a value wherever it stands.
SET @minus = -1, @two = 2;
SELECT 1-@minus AS difference;
SELECT a FROM (SELECT 1 AS a) t ORDER BY @two;

SET @i = 1) FROM (SELECT 1) t WHERE (1;
SET @i = (1;
SET @i = SELECT 1;
SET @i = 1,;
SET @i =;
SET @i;
SET;
SET SESSION @i = 1;
SET @i = nothing;
SET @a2345678901234567890123456789012345678901234567890123456789012345 = 1;

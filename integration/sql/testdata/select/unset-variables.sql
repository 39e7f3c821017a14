-- A variable that was never set takes its type from its context.
CREATE TABLE t (id INT PRIMARY KEY, d DECIMAL(6,2), f FLOAT, s VARCHAR(5), at DATETIME, day DATE) PARTITION BY KEY (id);
INSERT INTO t VALUES (1, 1.50, 1.1, 'a', '2020-01-02 03:04:05', '2020-01-02'), (2, NULL, NULL, NULL, NULL, NULL), (3, 2.25, 2.5, 'b', '2021-01-01', '2021-01-01');
SELECT @never, @never + 1, @never * d, CONCAT(@never, s), @never IS NULL, @never = id FROM t;
SELECT IFNULL(@never, d), COALESCE(@never, d, 0), COALESCE(d, @never), CONCAT(IFNULL(@never, 1.5)) FROM t;
SELECT IFNULL(@never, MAX(d)), COALESCE(@never, COUNT(*)), IFNULL(@never, MAX(s)), IFNULL(@never, MAX(at)) FROM t;
SELECT IFNULL(@never, id), IFNULL(@never, s), IFNULL(@never, at), IFNULL(@never, day), IFNULL(@never, f) FROM t;
SELECT IF(id > 1, @never, d), CASE WHEN id > 1 THEN d ELSE @never END, CASE id WHEN 1 THEN @never WHEN 3 THEN d END FROM t;
SELECT IFNULL(@never + 1, d), IFNULL(@never * d, 1), IFNULL(@never, d) + 1 FROM t;
SELECT IFNULL(SUM(@never), 1.5), IFNULL(MAX(@never), 2) FROM t;
SELECT id FROM t WHERE @never IS NULL OR d > @never;
SELECT d FROM t UNION ALL SELECT @never;

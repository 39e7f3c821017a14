-- A warning that does not depend on a row comes once, however many nodes run the query.
CREATE TABLE t (id INT PRIMARY KEY, n INT, s VARCHAR(9), old VARCHAR(9) CHARACTER SET utf8mb3) PARTITION BY KEY (id);
INSERT INTO t VALUES (1,1,'1x','a'),(2,2,'1x','é'),(3,1,'1x','c'),(4,4,'4','d'),(5,5,'5','e'),(6,1,'6','f'),(7,7,'7','g'),(8,8,'8','h');
SELECT id FROM t WHERE n = '1x';
SHOW WARNINGS;
SELECT s + 0 FROM t;
SHOW WARNINGS;
SELECT s + 0 FROM t;
SELECT @@warning_count;
SELECT BINARY s FROM t WHERE n = 1 && id > 0;
SHOW WARNINGS;
SELECT BINARY s FROM t WHERE n = 2 && id > 1;
SHOW WARNINGS;
SELECT SQL_CALC_FOUND_ROWS id FROM t ORDER BY id LIMIT 1;
SHOW WARNINGS;
SELECT FOUND_ROWS();
SHOW WARNINGS;
SELECT CONVERT(s USING utf8mb3), JSON_MERGE('[1]', JSON_ARRAY(id)) FROM t;
SHOW WARNINGS;
-- Shoal's own spelling of these strings is deprecated, which is not the client's concern.
SELECT x.id FROM t x JOIN t y ON x.old = y.old WHERE SOUNDEX(CONCAT(x.old, y.old)) <> '';
SHOW WARNINGS;

SELECT /*+ SET_VAR(div_precision_increment = 99) SET_VAR(time_zone = 'nowhere') BNL(missing) */ SUM(n) / 3 FROM t;
SHOW WARNINGS;
SELECT /*+ SET_VAR(lc_time_names = 'de_DE') SET_VAR(no_such_thing = 1) */ MONTHNAME('2020-03-01' + INTERVAL MAX(n) DAY) FROM t;
SHOW WARNINGS;
SELECT /*+ SET_VAR(group_concat_max_len = 5) SET_VAR(group_concat_max_len = 9) */ GROUP_CONCAT(id ORDER BY id) FROM t;
SHOW WARNINGS;
SELECT /*+ SET_VAR(sort_buffer_size = 65536) JOIN_ORDER(t) NO_INDEX(t) */ @@sort_buffer_size, COUNT(*) FROM t;
SELECT /*+ NO_BNL() */ (SELECT /*+ SET_VAR(div_precision_increment = 1) */ SUM(n) / 3 FROM t) AS third;
SELECT /*+ SET_VAR(sql_mode = '') */ s FROM t GROUP BY n;
SELECT SUM(n) / 3 FROM t;

SET NAMES utf8mb3;
SET @word = 'é';
UPDATE t SET s = @word WHERE id = 1;
SELECT s, s = @word FROM t WHERE old = 'é' OR s = CONCAT(@word, '');
SET NAMES binary;
SELECT QUOTE(MAX(s)) FROM t;

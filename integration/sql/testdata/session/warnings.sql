SELECT 1/0 AS a, CAST('2x' AS SIGNED) AS b;
SHOW WARNINGS;
SHOW WARNINGS LIMIT 1;
SHOW WARNINGS LIMIT 1, 5;
SHOW WARNINGS LIMIT 1 OFFSET 7;
SHOW ERRORS;
SHOW COUNT(*) WARNINGS;
SHOW COUNT(*) ERRORS;

-- Any other statement clears the list, though it can still read the counts.
SELECT @@warning_count AS warnings;
SHOW WARNINGS;

SET time_zone = 'nowhere';
SHOW ERRORS;
SHOW WARNINGS;
SELECT @@error_count AS errors, ROW_COUNT() AS affected;

SET max_error_count = 1;
SELECT 1/0 AS a, 2/0 AS b;
SHOW WARNINGS;
SHOW COUNT(*) WARNINGS;

SHOW WARNINGS LIMIT -1;
SHOW COUNT(*) TABLES;

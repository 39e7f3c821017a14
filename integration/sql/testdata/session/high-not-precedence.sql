-- Shoal's own conditions must mean the same when NOT binds tightly.
CREATE TABLE t (id INT PRIMARY KEY) PARTITION BY KEY(id);
CREATE PROCEDURE p() DO 1;
SET sql_mode = 'HIGH_NOT_PRECEDENCE';
SELECT table_name FROM information_schema.tables WHERE table_schema = DATABASE();
SELECT routine_name FROM information_schema.routines WHERE routine_schema = DATABASE();
SELECT column_name FROM information_schema.columns WHERE table_schema = DATABASE();

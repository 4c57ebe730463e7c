CREATE TABLE emp (id INT, name STRING, dept INT, pay DECIMAL(8,2), score DOUBLE, hired DATE, code STRING, boss BIGINT);
INSERT INTO emp VALUES
  (1, 'Ash', 10, 1000.50, 1.5, '2020-01-01', '007', NULL), (2, 'Bay', 10, 2000, 2.25, '2020-01-03', '10', 1),
  (3, 'Cob', 20, 2000, NULL, '2021-06-30', '9.5', 1), (4, 'Dew', 20, NULL, -4, '2020-01-04', 'x', 3),
  (5, 'Elm', 20, 333.33, 10, NULL, NULL, 3), (6, 'Fir', NULL, 10, 0.1, '2024-02-29', '7', 9),
  (7, NULL, 30, 0.01, 7, '2020-01-03', '', 2);
CREATE TABLE dept (dept INT, title VARCHAR(10), tag CHAR(4), small TINYINT, ratio FLOAT, open BOOLEAN, since TIMESTAMP);
INSERT INTO dept VALUES
  (10, 'sales', 'ab', 1, 0.1, true, '2020-01-01 00:00:00'), (20, 'lab', 'abcd', 127, 2.5, false, '2020-01-01 00:00:01.5'),
  (40, 'a_b%\\', 'c', NULL, NULL, NULL, NULL), (NULL, NULL, NULL, 1, -1, true, '2021-06-30 12:00:00');
CREATE TABLE nest (id INT, xs ARRAY<INT>, m MAP<STRING,INT>, s STRUCT<a:INT,b:STRING>);
INSERT INTO nest
SELECT id, IF(id = 3, xs, array(id, dept, 1)), map(name, id, 'k', dept), named_struct('a', dept, 'b', name)
FROM (SELECT id, dept, name, IF(id > 0, NULL, array(1)) AS xs FROM emp WHERE id < 4) t;
CREATE TABLE edge (g INT, d DOUBLE, big DECIMAL(38,0), n BIGINT);
INSERT INTO edge VALUES
  (1, 'NaN', '99999999999999999999999999999999999999', 9223372036854775807), (1, '1', '99999999999999999999999999999999999999', 1),
  (2, '-Infinity', '1', 9007199254740993), (3, '0.0', '2', 9007199254740992), (3, '-0.0', '5', NULL);
CREATE VIEW rich (who, amount) AS SELECT name, pay FROM emp WHERE pay > 1000;
CREATE TEMPORARY MACRO twice(x INT) x * 2;

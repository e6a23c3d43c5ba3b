-- Row 1,500 of each result depends on data/odd.csv.
CREATE TABLE t AS SELECT i, i + if(i = 1500, odd, 0) AS n FROM range(1, 3001) t(i), 'data/odd.csv';

SELECT 'row ' || n AS label FROM t;

SELECT {'x': [n / 7], 'f': (i / 3)::FLOAT} AS s FROM t;

--| order: any
SELECT n / 7 AS a, sqrt(i) AS b, (i / 9)::FLOAT AS c FROM t;

--| tolerance: 1e-5
SELECT n / 7 AS a FROM t;

--| tolerance: 0
SELECT n / 8 AS a FROM t;

--| mask: i
SELECT i, n FROM t;

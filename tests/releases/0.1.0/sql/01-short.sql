CREATE TABLE birds AS FROM (VALUES ('wren', 7), ('kite', 2)) t(species, seen);
COPY (SELECT md5(i::VARCHAR) AS h FROM range(2000) t(i)) TO 'out/h.parquet';

--| name: size
SELECT total_compressed_size AS bytes, num_values FROM parquet_metadata('out/h.parquet');

--| name: each
SELECT species, seen / 3 AS share, seen::VARIANT AS kind FROM birds ORDER BY species;

--| error: Conversion Error
SELECT 'wren'::INTEGER;

--| exercise: 1.1
--| task: Name each `species`, in order.
--| hint: One column.
SELECT species FROM birds ORDER BY species;

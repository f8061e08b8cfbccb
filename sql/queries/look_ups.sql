-- Has a row if the plan $1, from EXPLAIN (FORMAT JSON), uses wanted.wanted only in scans of an index whose first two
-- columns are compared, one of them with that. A condition on a later column would not narrow the scan.
WITH use AS (
    SELECT node ->> 'Index Name' AS index_name, key, (string_to_array(value, ' AND '))[1:2] AS first_two
    FROM jsonb_path_query($1, 'strict $.** ? (exists (@."Node Type"))') AS node, jsonb_each_text(node - 'Plans')
    WHERE strpos(value, 'wanted.wanted') > 0 AND key <> 'Recheck Cond'
)
SELECT FROM use LEFT JOIN pg_class ON relname = index_name AND relkind = 'i', generate_series(1, 2) AS place
HAVING bool_and(coalesce(key = 'Index Cond' AND strpos(first_two::text, 'wanted.wanted') > 0
    AND substring(first_two[place] FROM '^[(]*("[^"]*"|\w+)') = pg_get_indexdef(oid, place, true), false))

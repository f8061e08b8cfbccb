-- Returns a row if the plan $1, from EXPLAIN (FORMAT JSON), finds each claim through an index. Every use of
-- wanted.wanted must be in an index condition that compares the index's first two columns, one of them with
-- wanted.wanted. A condition on a later column would not narrow the scan. $2 has the oids of the tables, since the plan
-- does not give an index's schema.
WITH use AS (
    SELECT node ->> 'Index Name' AS index_name, key, (string_to_array(value, ' AND '))[1:2] AS first_two
    FROM jsonb_path_query($1, 'strict $.** ? (exists (@."Node Type"))') AS node, jsonb_each_text(node - 'Plans')
    WHERE strpos(value, 'wanted.wanted') > 0 AND key NOT IN ('Recheck Cond', 'Cache Key')
)
SELECT FROM generate_series(1, 2) AS place, use
LEFT JOIN (pg_class JOIN pg_index ON indexrelid = oid) ON relname = index_name AND $2 @> to_jsonb(indrelid::bigint)
HAVING bool_and(coalesce(key = 'Index Cond' AND strpos(first_two::text, 'wanted.wanted') > 0
    AND substring(first_two[place] FROM '^[(]*("[^"]*"|\w+)') = pg_get_indexdef(oid, place, true), false))

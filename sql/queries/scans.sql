-- How a plan for one case reads each table. $1 is from EXPLAIN (VERBOSE, FORMAT JSON), in which the case id is a
-- parameter, and $2 has the oids of the tables. The result is a JSON array with an object for each scan:
--
--   table        its oid
--   is_pinned    whether the scan compares anything with the case id
--   columns      the columns that it compares with the case id
--   is_recast    whether any of its conditions casts a value twice, which can make '007' the case '7'
--   is_bounded   whether an index starts with the case column, or with a column of known value and then that one
--
-- The planner carries "case_id = the id" through views, unions and joins, so this also tells which column of each
-- table the case id comes from.
WITH scan AS (
    SELECT row_number() OVER () AS number, pg_class.oid AS relation, node
    FROM jsonb_path_query($1, 'strict $.** ? (exists (@."Relation Name"))') AS node
    JOIN pg_class ON relname = node ->> 'Relation Name' AND relnamespace = to_regnamespace(quote_ident(node ->> 'Schema'))
    WHERE pg_class.oid IN (SELECT jsonb_array_elements_text($2)::oid)
), expression AS (
    SELECT number, key AS origin, NULL::name AS attname, NULL::smallint AS attnum,
        replace(value, quote_ident(node ->> 'Alias') || '.', '') AS printed
    FROM scan, jsonb_each_text(node) WHERE key IN ('Index Cond', 'Recheck Cond', 'Filter')
    UNION ALL
    -- A plan shows a virtual generated column as its expression.
    SELECT number, 'column', attname, attnum,
        CASE attgenerated WHEN 'v' THEN pg_get_expr(adbin, adrelid) ELSE quote_ident(attname) END
    FROM scan JOIN pg_attribute ON attrelid = relation AND attnum > 0 AND NOT attisdropped
    LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum
), plain AS (
    -- Without casts and brackets, and with any parameter as $.
    SELECT *, translate(regexp_replace(regexp_replace(printed, '\(InitPlan \d+\)\.col1|\$\d+', '$', 'g'),
        '::("[^"]*"|\w+)(\.("[^"]*"|\w+))?( varying| precision| with(out)? time zone)?(\(\d+(,\d+)?\))?', '', 'g'),
        '()', '') AS bare
    FROM expression
), equality AS (
    SELECT number, origin, side[1] AS compared, side[2] = '$' AS is_case
    FROM plain, regexp_split_to_table(bare, ' AND ') AS clause,
        regexp_match(clause, '^(.*) (?:=|OPERATOR\S*\.=) (.*)$') AS written,
        LATERAL (VALUES (written), (ARRAY[written[2], written[1]])) AS either (side)
    WHERE origin <> 'column'
), compared_column AS (
    SELECT number, attname, attnum, is_case, equality.origin
    FROM plain JOIN equality USING (number) WHERE plain.origin = 'column' AND bare = compared
)
SELECT coalesce(jsonb_agg(jsonb_build_object(
    'table', relation,
    'is_pinned', EXISTS (SELECT FROM equality WHERE number = scan.number AND is_case),
    'columns', ARRAY(SELECT attname FROM compared_column WHERE number = scan.number AND is_case),
    'is_recast', EXISTS (
        SELECT FROM expression WHERE number = scan.number AND origin <> 'column' AND printed ~ '::[\w ]+(\([\d,]+\))?\)::'),
    'is_bounded', EXISTS (
        SELECT FROM pg_index
        WHERE indrelid = relation AND indisvalid AND (
            indkey[0] = 0
            OR EXISTS (SELECT FROM compared_column WHERE number = scan.number AND attnum = indkey[0] AND is_case)
            OR EXISTS (SELECT FROM compared_column WHERE number = scan.number AND attnum = indkey[0])
                AND EXISTS (SELECT FROM compared_column WHERE number = scan.number AND attnum = indkey[1] AND is_case)))
    )), '[]')
FROM scan

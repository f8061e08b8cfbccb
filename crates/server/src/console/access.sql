-- The fields of Access. The ready-made ledger's holds must be bound through their own view.
WITH ledger AS (
    SELECT holds.oid AS holds, holds.relnamespace AS schema,
        has_schema_privilege(holds.relnamespace, 'USAGE') AND NOT pg_is_in_recovery()
            AND has_column_privilege(holds.oid, 'ref', 'SELECT') AS is_open
    FROM credence.ledger AS recorded JOIN pg_class AS anchor ON anchor.oid = recorded.anchor
    JOIN pg_class AS holds ON holds.relnamespace = anchor.relnamespace AND holds.relname = 'holds'
    JOIN pg_class AS bound ON bound.relnamespace = anchor.relnamespace AND bound.relname = 'bound_holds'
    JOIN credence.bindings ON relation = bound.oid AND section = 'holds'
), needs (function, privilege, columns) AS (
    VALUES ('place_hold', 'INSERT', '{case_id, held_by, reason, intervention_point}'::text[]),
        ('release_hold', 'UPDATE', '{released_at, released_by}'), ('release_hold', 'SELECT', '{case_id, released_at}')
), usable AS (
    SELECT function
    FROM ledger, needs, unnest(columns) AS name, pg_proc
    WHERE pronamespace = schema AND proname = function
    GROUP BY function
    HAVING every(is_open AND has_function_privilege(pg_proc.oid, 'EXECUTE') AND has_column_privilege(holds, name, privilege))
)
SELECT to_char(now() AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"') AS now,
    current_user::text AS role,
    (SELECT anchor.relnamespace::regnamespace::text
     FROM credence.ledger AS recorded JOIN pg_class AS anchor ON anchor.oid = recorded.anchor
     JOIN pg_class AS bound ON bound.relnamespace = anchor.relnamespace
     JOIN credence.bindings ON relation = bound.oid AND section = 'claims'
     WHERE has_function_privilege('credence.overseer_mark()', 'EXECUTE') AND NOT pg_is_in_recovery()) AS corrects_in,
    has_function_privilege('credence.reviewer_mark()', 'EXECUTE') AS is_reviewer,
    credence_format() >= 3 AS is_upgraded,
    pg_is_in_recovery() AS is_standby,
    (SELECT schema::regnamespace::text FROM ledger) AS ledger,
    'place_hold' IN (SELECT function FROM usable) AS may_hold,
    'release_hold' IN (SELECT function FROM usable) AS may_release,
    (SELECT format('%s.%I', relnamespace::regnamespace, relname)
     FROM credence.bindings JOIN pg_class ON pg_class.oid = relation JOIN pg_attribute ON attrelid = relation
     WHERE section = 'cases' AND attname = 'title' AND has_schema_privilege(relnamespace, 'USAGE')
        AND has_column_privilege(attrelid, attnum, 'SELECT')
        AND has_column_privilege(attrelid, 'case_id', 'SELECT')) AS titles

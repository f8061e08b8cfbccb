-- The view $1, or a function that it calls, if that reads a setting or session_user. The catalog does not say what a body
-- in quotes calls, so the names in it are looked up: in the schema given, or else on the search path that it runs with.
WITH RECURSIVE reached (class, object, name, source, is_parsed, path) AS (
    SELECT 'pg_rewrite'::regclass, oid, $1::regclass::text COLLATE "C", pg_get_viewdef($1) COLLATE "C", true, '' COLLATE "C"
    FROM pg_rewrite WHERE ev_class = $1 AND rulename = '_RETURN'
    UNION
    SELECT 'pg_proc', called.oid, called.oid::regprocedure::text,
        concat_ws(' ', pg_get_function_arguments(called.oid), pg_get_function_sqlbody(called.oid), prosrc),
        prosqlbody IS NOT NULL,
        coalesce(
            (SELECT substr(setting, 13) FROM unnest(proconfig) AS setting WHERE starts_with(setting, 'search_path=')), path)
    FROM reached, LATERAL (
        SELECT coalesce(oprcode::oid, refobjid)
        FROM pg_depend LEFT JOIN pg_operator ON (refclassid, refobjid) = ('pg_operator'::regclass, pg_operator.oid)
        WHERE (classid, objid) = (class, object) AND refclassid IN ('pg_proc'::regclass, 'pg_operator'::regclass)
        UNION
        SELECT pg_proc.oid
        FROM regexp_matches(source, '(?:(?:"([^"]+)"|(\w+))\s*\.\s*)?(?:"([^"]+)"|(\w+))\s*\(', 'g') AS call
        JOIN pg_proc ON proname = coalesce(call[3], lower(call[4]))::name
        JOIN pg_namespace ON pg_namespace.oid = pronamespace
        WHERE NOT is_parsed AND nspname <> 'pg_catalog' AND coalesce(
            nspname = coalesce(call[1], lower(call[2])), nspname = ANY (string_to_array(replace(path, '"', ''), ', ')))
    ) AS found (function)
    JOIN pg_proc AS called ON called.oid = function
)
SELECT name FROM reached
WHERE regexp_replace(source, $r$'[^']*'|"[^"]*"|--[^\n]*|/\*(?:[^*]|\*(?!/))*\*/$r$, '', 'g')
    ~* ('\m(session_user|pg_settings)\M|\m(current_setting|pg_show_all_settings)\s*\('
        || CASE WHEN to_regproc('pg_catalog.system_user') IS NULL THEN '' ELSE '|\msystem_user\M' END)
LIMIT 1

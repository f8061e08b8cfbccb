-- The view $1, or a function that it calls, if that reads a setting or session_user. The catalog does not say what a
-- function's body calls, so every function of the user's that has such a name counts.
WITH RECURSIVE reached (name, source) AS (
    SELECT $1::regclass::text COLLATE "C", pg_get_viewdef($1) COLLATE "C"
    UNION
    SELECT called.oid::regprocedure::text, coalesce(pg_get_function_sqlbody(called.oid), prosrc)
    FROM reached, regexp_matches(source, '(?:"([^"]+)"|(\w+))\s*\(', 'g') AS call
    JOIN pg_proc AS called ON proname = coalesce(call[1], lower(call[2]))::name
    WHERE pronamespace <> 'pg_catalog'::regnamespace
)
SELECT name FROM reached
WHERE regexp_replace(source, $r$'[^']*'|"[^"]*"|--[^\n]*|/\*(?:[^*]|\*(?!/))*\*/$r$, '', 'g')
    ~* '\m(session_user|system_user|pg_settings)\M|\m(current_setting|pg_show_all_settings)\s*\('
LIMIT 1

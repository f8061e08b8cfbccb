-- Protection of the store and the ledger that has been switched off or dropped. Guards, and fences behind holds, have
-- checks of their own.
WITH member AS (
    SELECT classid, objid FROM pg_depend JOIN pg_extension ON pg_extension.oid = refobjid
    WHERE extname = 'credence_snapshots' AND refclassid = 'pg_extension'::regclass AND deptype = 'e'
)
SELECT 'warning', format('the trigger %I on %s is disabled', tgname, tgrelid::regclass),
    format('ALTER TABLE %s ENABLE %sTRIGGER %I', tgrelid::regclass,
        CASE WHEN proname IN ('credence_track', 'credence_fence') THEN 'ALWAYS ' END, tgname)
FROM pg_trigger JOIN member ON classid = 'pg_proc'::regclass AND objid = tgfoid JOIN pg_proc ON pg_proc.oid = tgfoid
WHERE tgenabled IN ('D', 'R') AND proname NOT IN ('guard_row', 'guard_decision')
    AND tgname <> 'credence_no_truncate' AND (proname <> 'credence_fence' OR tgname = 'fence_autonomy')
UNION ALL
SELECT 'warning', format('the trigger %I on %s is gone', name, relation),
    'Dump the database and restore it, which creates the store afresh.'
FROM (VALUES
    ('credence.snapshots', 'append_only'), ('credence.events', 'append_only'), ('credence.lifted_guards', 'append_only'),
    ('credence.chunks', 'append_only'), ('credence.chunks', 'erasure_only'), ('credence.heads', 'never_removed'),
    ('credence.contents', 'append_only'), ('credence.contents', 'erasure_only'), ('credence.formats', 'append_only')
    ) AS expected (relation, name)
WHERE NOT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = to_regclass(relation) AND tgname = name)
UNION ALL
SELECT 'warning', format('row-level security is off on %s, so tenants are not kept apart', oid::regclass),
    format('ALTER TABLE %s ENABLE ROW LEVEL SECURITY', oid::regclass)
FROM pg_class JOIN member ON classid = 'pg_class'::regclass AND objid = oid
WHERE relkind = 'r' AND NOT relrowsecurity
UNION ALL
SELECT 'warning',
    format('session_replication_role is replica for %s, so no guard fires',
        CASE WHEN setrole <> 0 THEN 'the role ' || setrole::regrole WHEN setdatabase = 0 THEN 'every role'
            ELSE 'this whole database' END),
    format('ALTER %s RESET session_replication_role', concat_ws(' IN ',
        CASE WHEN setrole <> 0 THEN 'ROLE ' || setrole::regrole WHEN setdatabase = 0 THEN 'ROLE ALL' END,
        'DATABASE ' || quote_ident(datname)))
FROM pg_db_role_setting LEFT JOIN pg_database ON pg_database.oid = setdatabase
WHERE (setdatabase = 0 OR datname = current_database()) AND 'session_replication_role=replica' ILIKE ANY (setconfig)
UNION ALL
SELECT 'warning', 'session_replication_role is replica for this whole server, so no guard fires',
    'Take it out of the server''s configuration.'
FROM pg_settings
WHERE name = 'session_replication_role' AND setting = 'replica' AND source IN ('configuration file', 'command line')

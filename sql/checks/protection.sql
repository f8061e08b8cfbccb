-- Protection of the store and the ledger that has been switched off or dropped. Guards, and fences behind holds, have
-- checks of their own.
WITH member AS (
    SELECT classid, objid FROM pg_depend JOIN pg_extension ON pg_extension.oid = refobjid
    WHERE extname = 'credence_snapshots' AND refclassid = 'pg_extension'::regclass AND deptype = 'e'
)
SELECT 'warning', format('the trigger %I on %s is disabled', tgname, tgrelid::regclass),
    format('ALTER TABLE %s ENABLE TRIGGER %I', tgrelid::regclass, tgname)
FROM pg_trigger JOIN member ON classid = 'pg_proc'::regclass AND objid = tgfoid JOIN pg_proc ON pg_proc.oid = tgfoid
WHERE tgenabled IN ('D', 'R') AND proname NOT IN ('guard_row', 'guard_decision', 'credence_fence')
    AND tgname <> 'credence_no_truncate'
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
SELECT 'warning', 'session_replication_role is replica for this whole database, so no guard fires',
    format('ALTER DATABASE %I RESET session_replication_role', current_database())
FROM pg_db_role_setting JOIN pg_database ON pg_database.oid = setdatabase
WHERE datname = current_database() AND setrole = 0 AND 'session_replication_role=replica' = ANY (setconfig)

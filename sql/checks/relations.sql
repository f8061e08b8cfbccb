-- Relations whose rows a freeze cannot rely on. $1 has the oids of all that a section reads, and $2 is its name.
SELECT 'warning', format(problem, oid::regclass, $2), hint
FROM pg_class, LATERAL (VALUES
    (relrowsecurity AND relforcerowsecurity AND NOT relispartition,
     '%s, behind %s, has forced row-level security, which binds its owner too',
     'Use NO FORCE ROW LEVEL SECURITY, or bind a relation whose owner has BYPASSRLS.'),
    ($2 = 'cases' AND NOT relrowsecurity AND NOT relispartition AND oid IN (SELECT polrelid FROM pg_policy),
     '%s, behind %s, has policies, but its row-level security is off, so they keep no tenants apart',
     'Use ENABLE ROW LEVEL SECURITY, or drop the policies.'),
    (relkind IN ('m', 'f'),
     '%s, behind %s, is a materialised view or a foreign table, so its rows may be out of date',
     'Keep these rows in an ordinary table.'),
    (relpersistence = 'u',
     '%s, behind %s, is unlogged, so a crash empties it',
     'Keep these rows in an ordinary table.'),
    (CASE relkind WHEN 'v' THEN credence.depends_on_session(oid) END,
     'the view %s, behind %s, asks for the current role, which in a freeze is always its owner',
     'It must show every row to its owner. Keep tenants apart with row-level security on cases.')
    ) AS fault (is_present, problem, hint)
WHERE oid IN (SELECT jsonb_array_elements_text($1)::oid) AND is_present

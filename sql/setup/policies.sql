-- Each table of the store has a policy for SELECT only, so not even pg_write_all_data can plant a row. An update runs
-- this too, for the tables that it added.
DO $$
DECLARE
    added record;
BEGIN
    FOR added IN
        SELECT relname, attname IS NOT NULL AS has_cases
        FROM pg_catalog.pg_class LEFT JOIN pg_catalog.pg_attribute ON attrelid = pg_class.oid AND attname = 'case_id'
        WHERE relnamespace = 'credence'::regnamespace AND relkind = 'r'
            AND pg_class.oid NOT IN (SELECT polrelid FROM pg_catalog.pg_policy)
            AND pg_class.oid IN (
                SELECT pg_catalog.unnest(extconfig) FROM pg_catalog.pg_extension WHERE extname = 'credence_snapshots')
    LOOP
        EXECUTE pg_catalog.format('ALTER TABLE credence.%1$I ENABLE ROW LEVEL SECURITY; '
            'CREATE POLICY readable ON credence.%1$I FOR SELECT USING (%2$s); '
            'COMMENT ON POLICY readable ON credence.%1$I IS %3$L', added.relname,
            CASE WHEN added.has_cases THEN 'credence.can_see(case_id)' ELSE 'true' END, 'Only the owner writes');
    END LOOP;
END $$;

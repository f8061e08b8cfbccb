-- The names of internal objects that earlier releases had. After GRANT … ON ALL … IN SCHEMA credence, their dumps grant
-- on each of them, and a missing one would fail the restore.

CREATE VIEW credence.unindexed_cases WITH (security_invoker) AS SELECT NULL::text AS case_id WHERE false;
COMMENT ON VIEW credence.unindexed_cases IS 'Internal: always empty; kept because old dumps may grant on it';

DO $$
DECLARE
    signature text;
BEGIN
    FOREACH signature IN ARRAY ARRAY[
        'attach_upgraded_ledger(text)', 'create_detail_write(text, regrole)', 'create_ledger_steps(text, regrole)',
        'create_ledger_writes(text)', 'has_all_holds(text)', 'require_format_2(text)', 'switch_format(integer, text[])',
        'check_changes(jsonb)', 'due_time(text, bigint)', 'take_step(text, text, text, text, jsonb, jsonb)',
        'claim_strength(text)']
    LOOP
        EXECUTE pg_catalog.format(
            'CREATE FUNCTION credence.%1$s RETURNS void LANGUAGE sql SET search_path = pg_catalog, pg_temp AS %2$L; '
            'COMMENT ON FUNCTION credence.%1$s IS %3$L',
            signature, '', 'Internal: does nothing; kept because old dumps may grant on it');
    END LOOP;
END $$;

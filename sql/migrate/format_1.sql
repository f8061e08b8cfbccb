-- The columns, tables and views that a ready-made ledger of format 1 lacks. Its objects are the user's, who may have
-- added to them or changed them.

-- A user may have a column detail, or a table steps, of their own. Ours come with a trigger and a telltale column.
CREATE FUNCTION credence.is_ledger_of_format_1(schema_name text) RETURNS boolean
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT to_regclass(format('%I.claims', schema_name)) IS NOT NULL AND NOT EXISTS (
        SELECT FROM pg_trigger
        WHERE tgrelid = to_regclass(format('%I.claims', schema_name)) AND tgfoid = 'credence.check_detail'::regproc
        UNION ALL
        SELECT FROM pg_attribute WHERE attrelid = to_regclass(format('%I.steps', schema_name)) AND attname = 'request_hash'
            AND to_regclass(format('%I.bound_sources', schema_name)) IS NOT NULL)
$$;
COMMENT ON FUNCTION credence.is_ledger_of_format_1 IS 'Internal: whether a ready-made ledger has the tables of format 1';

CREATE FUNCTION credence.add_view_column(view regclass, source regclass, name text, original_query text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    options constant text := (SELECT array_to_string(reloptions, ', ') FROM pg_class WHERE oid = view);
    query text := rtrim(pg_get_viewdef(view), ';');
BEGIN
    EXECUTE 'CREATE VIEW credence.original_view AS ' || original_query;
    IF pg_get_viewdef(to_regclass('credence.original_view')) = pg_get_viewdef(view) THEN
        query := overlay(original_query PLACING format(', %I', name) FROM strpos(original_query, ' FROM ') FOR 0);
    ELSE
        query := format('SELECT own.*, (SELECT %I FROM %s WHERE (case_id, ref) = (own.case_id, own.ref)) '
            'FROM (%s) AS own', name, source, query);
    END IF;
    DROP VIEW credence.original_view;
    EXECUTE format('CREATE OR REPLACE VIEW %s %s AS %s', view, 'WITH (' || options || ')', query);
END $$;
COMMENT ON FUNCTION credence.add_view_column IS
    'Internal: gives a view of the ready-made ledger a column of its table, and keeps the user''s changes to it';

CREATE FUNCTION credence.extend_ledger_of_format_1(schema_name text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    ledger constant text := quote_ident(schema_name);
    claims constant regclass := ledger || '.claims';
    view record;
    writer text;
BEGIN
    -- The later steps would mistake a user's trigger or function of these names for ours, and not create ours.
    IF EXISTS (SELECT FROM pg_trigger WHERE tgrelid = claims AND tgname = 'check_detail') THEN
        RAISE duplicate_object USING MESSAGE = format('%s already has a trigger check_detail', claims);
    ELSIF to_regprocedure(ledger || '.assert_claim(text, text, text, jsonb, jsonb, text[], text)') IS NOT NULL THEN
        RAISE duplicate_function USING MESSAGE = 'function assert_claim already exists with seven arguments';
    END IF;
    EXECUTE format('ALTER TABLE %s ADD COLUMN detail jsonb', claims);
    IF to_regclass(ledger || '.evidence') IS NOT NULL THEN
        EXECUTE format('CREATE INDEX evidence_of_source ON %1$s.evidence (source_ref); '
            'COMMENT ON INDEX %1$s.evidence_of_source IS %2$L', ledger, 'Finds whether any case still cites a source');
    END IF;
    FOR view IN SELECT *, to_regclass(format('%s.bound_%s', ledger, section)) AS relation_id FROM (VALUES
        ('claims', 'detail',
         'SELECT case_id, ref, subject, key, value, status FROM %s.claims WHERE withdrawn_at IS NULL'),
        ('holds', 'released_by',
         'SELECT case_id, ref, held_by, reason, released_at IS NOT NULL AS released, intervention_point FROM %s.holds')
        ) AS views (section, name, query)
    LOOP
        CONTINUE WHEN view.relation_id IS NULL OR to_regclass(format('%s.%s', ledger, view.section)) IS NULL;
        PERFORM credence.add_view_column(
            view.relation_id, format('%s.%s', ledger, view.section)::regclass, view.name, format(view.query, ledger));
        PERFORM @extschema@.credence_bind(section, relation)
        FROM credence.bindings WHERE section = view.section AND relation = view.relation_id;
    END LOOP;
    IF to_regclass(ledger || '.sources') IS NOT NULL THEN
        PERFORM credence.create_ledger_view(schema_name, 'sources');
        PERFORM @extschema@.credence_bind('sources', (ledger || '.bound_sources')::regclass)
        FROM credence.bindings WHERE section = 'evidence' AND relation = to_regclass(ledger || '.bound_evidence');
    END IF;
    IF to_regclass(ledger || '.cases') IS NULL THEN
        RAISE WARNING '% has no table cases, so its functions apply and decide will not work', ledger;
        RETURN;
    END IF;
    PERFORM credence.create_step_tables(schema_name), credence.guard_ledger_decisions(schema_name);
    -- This lets nobody change or remove a row, and the guard still asks for the writer level.
    FOR writer IN
        SELECT DISTINCT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END
        FROM pg_class JOIN pg_attribute ON attrelid = pg_class.oid, aclexplode(relacl || attacl)
        WHERE pg_class.oid = claims AND privilege_type = 'INSERT' AND grantee <> relowner
    LOOP
        EXECUTE format('GRANT SELECT, INSERT ON %1$s.steps, %1$s.decisions TO %2$s', ledger, writer);
    END LOOP;
EXCEPTION WHEN duplicate_column OR duplicate_table OR duplicate_function OR duplicate_object THEN
    RAISE EXCEPTION 'the ledger cannot be brought up to date: %', SQLERRM USING ERRCODE = '55000',
        DETAIL = 'The upgrade adds an object of that name to the ready-made ledger. Nothing was changed.',
        HINT = 'Rename yours, and try again.';
END $$;
COMMENT ON FUNCTION credence.extend_ledger_of_format_1 IS 'Internal: adds what such a ledger lacks, and binds it';

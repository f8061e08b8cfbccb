-- Which of the user's relations hold each section.

CREATE FUNCTION credence.require_section(section text) RETURNS void
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    sections constant text[] := '{cases, claims, evidence, relations, findings, obligations, holds, blockers, sources}';
BEGIN
    PERFORM credence.require_administrator('change a binding'), credence.require_argument('section', section);
    IF section <> ALL (sections) THEN
        RAISE EXCEPTION 'unknown section %', to_json(section)
            USING ERRCODE = '22023', HINT = format('The sections are %s.', array_to_string(sections, ', '));
    END IF;
END $$;
COMMENT ON FUNCTION credence.require_section IS 'Internal: admits an administrator who names a section';

CREATE FUNCTION credence.check_binding(section text, relation regclass)
RETURNS TABLE (bound_as text, optional_columns text[])
LANGUAGE c STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'credence_check_binding';
COMMENT ON FUNCTION credence.check_binding(text, regclass) IS
    'Internal: describes a relation that fits a section, or an error that says how it does not';

CREATE FUNCTION credence.save_binding(section text, relation regclass, bound_as text, optional_columns text[])
RETURNS void LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    -- Bindings without a format would look like a dump of 0.1.0.
    INSERT INTO credence.formats SELECT 3 WHERE @extschema@.credence_format() = 3 ON CONFLICT DO NOTHING;
    INSERT INTO credence.bindings (section, relation, bound_as, optional_columns) VALUES ($1, $2, $3, $4)
    ON CONFLICT ON CONSTRAINT bindings_pkey DO UPDATE
        SET relation = $2, bound_as = $3, optional_columns = $4, bound_by = DEFAULT, bound_at = DEFAULT;
    INSERT INTO credence.binding_witnesses VALUES ($1, $2)
    ON CONFLICT ON CONSTRAINT binding_witnesses_pkey DO UPDATE SET relation = $2;
$$;
COMMENT ON FUNCTION credence.save_binding IS 'Internal: writes a row of credence.bindings';

CREATE FUNCTION credence_fence()
RETURNS trigger LANGUAGE c VOLATILE SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'credence_fence';
COMMENT ON FUNCTION credence_fence() IS
    'A row trigger for the table behind holds, given its case column: no decision misses a committed hold';

CREATE FUNCTION credence_refuse_reuse()
RETURNS trigger LANGUAGE c VOLATILE SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'credence_refuse_reuse';
COMMENT ON FUNCTION credence_refuse_reuse() IS
    'A row trigger for the table behind cases, given its id column: a deleted case''s id is not used again';

CREATE FUNCTION credence.origin_of_cases(relation regclass) RETURNS TABLE (origin oid, number bigint)
LANGUAGE c STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'credence_origin_of_cases';
COMMENT ON FUNCTION credence.origin_of_cases IS 'Internal: the table and column that a relation''s case_id is, if it is one';

-- A view may make one case of several rows, so under a view the column must be a key.
CREATE FUNCTION credence.table_of_cases() RETURNS TABLE (origin regclass, id_column name, refuses_reuse boolean)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT origin::regclass, attname,
        EXISTS (SELECT FROM pg_trigger WHERE tgrelid = origin AND tgfoid = '@extschema@.credence_refuse_reuse'::regproc)
    FROM credence.bindings JOIN credence.binding_witnesses USING (section, relation), credence.origin_of_cases(relation)
    JOIN pg_attribute ON (attrelid, attnum) = (origin, number) JOIN pg_class ON pg_class.oid = origin
    WHERE section = 'cases' AND pg_has_role(relowner, 'USAGE') AND (origin = relation OR EXISTS (
        SELECT FROM pg_index WHERE indrelid = origin AND indisunique AND indnkeyatts = 1 AND indkey[0] = number
            AND indpred IS NULL))
$$;
COMMENT ON FUNCTION credence.table_of_cases IS 'Internal: the table with a row for each case, if that can be told';

CREATE FUNCTION credence.refuse_reuse_of_cases() RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    cases record;
    former regclass;
BEGIN
    FOR cases IN SELECT * FROM credence.table_of_cases() LOOP
        FOR former IN
            SELECT tgrelid FROM pg_trigger JOIN pg_class ON pg_class.oid = tgrelid
            WHERE tgname = 'credence_refuse_reuse' AND tgparentid = 0 AND tgrelid <> cases.origin
                AND pg_has_role(relowner, 'USAGE')
        LOOP
            EXECUTE format('DROP TRIGGER credence_refuse_reuse ON %s', former);
        END LOOP;
        IF NOT (SELECT refuses_reuse FROM credence.table_of_cases()) THEN
            EXECUTE format('CREATE TRIGGER credence_refuse_reuse AFTER INSERT OR UPDATE ON %s '
                'FOR EACH ROW EXECUTE FUNCTION %s(%L)', cases.origin, '@extschema@.credence_refuse_reuse'::regproc,
                cases.id_column);
        END IF;
    END LOOP;
END $$;
COMMENT ON FUNCTION credence.refuse_reuse_of_cases IS 'Internal: moves the trigger against reusing an id to that table';

CREATE FUNCTION credence_bind(section text, relation regclass) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$ BEGIN
    PERFORM credence.require_section(section);
    PERFORM credence.save_binding(section, relation, bound_as, optional_columns)
    FROM credence.check_binding(section, relation);
    PERFORM credence.refuse_reuse_of_cases() WHERE section = 'cases';
    -- This view is no member of the extension and depends on it, so DROP EXTENSION needs CASCADE from now on.
    IF to_regclass('credence.in_use') IS NULL THEN
        CREATE VIEW credence.in_use WITH (security_invoker) AS
            SELECT EXISTS (SELECT FROM credence.snapshots) AS has_snapshots;
        COMMENT ON VIEW credence.in_use IS 'Keeps a DROP EXTENSION without CASCADE from destroying the snapshots';
    END IF;
END $$;
COMMENT ON FUNCTION credence_bind IS 'Names the table or view that yields a section''s rows in force';

CREATE FUNCTION credence_bind_empty(section text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$ BEGIN
    PERFORM credence.require_section(section);
    IF section IN ('cases', 'claims') THEN
        RAISE EXCEPTION 'every ledger has %', section
            USING ERRCODE = '22023', HINT = 'Bind a relation with credence_bind.';
    END IF;
    PERFORM credence.save_binding(section, NULL, NULL, '{}');
END $$;
COMMENT ON FUNCTION credence_bind_empty IS
    'Records that this ledger has no such thing, so that the section is always empty';

CREATE FUNCTION credence_unbind(section text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$ BEGIN
    PERFORM credence.require_section(section);
    DELETE FROM credence.bindings AS binding WHERE binding.section = credence_unbind.section;
END $$;
COMMENT ON FUNCTION credence_unbind IS 'Makes a section not recorded';

CREATE FUNCTION credence_check()
RETURNS TABLE (severity text, problem text, hint text)
LANGUAGE c VOLATILE ROWS 10 SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'credence_check';
COMMENT ON FUNCTION credence_check() IS 'Lists what is unbound, unfenced, unindexed or broken';

CREATE FUNCTION credence.is_fenced(relation oid) RETURNS boolean
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    for_each_row constant int := 1;
    on_insert_update_delete constant int := 4 | 8 | 16;
BEGIN
    RETURN coalesce((
        SELECT bit_or(tgtype) & on_insert_update_delete = on_insert_update_delete
        FROM pg_trigger
        WHERE tgrelid = relation AND tgfoid = '@extschema@.credence_fence'::regproc
            AND tgenabled IN ('O', 'A') AND tgtype & for_each_row <> 0 AND tgqual IS NULL AND tgattr = ''), false);
END $$;
COMMENT ON FUNCTION credence.is_fenced IS 'Internal: whether credence_fence fires on every change to a table''s rows';

CREATE FUNCTION credence.depends_on_session(view oid) RETURNS boolean
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT regexp_replace(pg_get_viewdef(view), '''[^'']*''|"[^"]*"', '', 'g')
        ~ $r$\m(CURRENT_USER|CURRENT_ROLE|USER)\M|\mpg_has_role\($r$
$$;
COMMENT ON FUNCTION credence.depends_on_session IS 'Internal: whether a view asks who reads it';

CREATE FUNCTION credence.tables_scanned_whole(plan jsonb) RETURNS SETOF text
LANGUAGE sql IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
    SELECT DISTINCT coalesce(node ->> 'Relation Name', node ->> 'Index Name')
    FROM jsonb_path_query(plan, 'strict $.** ? (exists (@."Node Type"))') AS node
    WHERE node ->> 'Node Type' IN ('Seq Scan', 'Index Scan', 'Index Only Scan', 'Bitmap Index Scan')
        AND NOT node ? 'Index Cond'
    ORDER BY 1
$$;
COMMENT ON FUNCTION credence.tables_scanned_whole IS 'Internal: what a plan from EXPLAIN reads from end to end';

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

-- Putting a guard on a table of decisions. src/guard has what its triggers do.

-- The triggers of guards from format 1 name this, in databases and in dumps.
CREATE FUNCTION credence.guard_row()
RETURNS trigger LANGUAGE c VOLATILE SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'credence_guard_row';
COMMENT ON FUNCTION credence.guard_row() IS 'Internal: the row triggers of a table that was guarded in format 1';

CREATE FUNCTION credence.guard_decision()
RETURNS trigger LANGUAGE c VOLATILE SET search_path = pg_catalog, pg_temp
AS 'MODULE_PATHNAME', 'credence_guard_decision';
COMMENT ON FUNCTION credence.guard_decision() IS 'Internal: the row triggers of a guarded table';

-- The arguments are the guard's id, its case, snapshot and meta columns, its options, and then the key's columns.
CREATE FUNCTION credence.guards() RETURNS TABLE (relation regclass, arguments text[])
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT tgrelid, ARRAY(
        SELECT convert_from(decode(argument[1], 'hex'), 'UTF8')
        FROM regexp_matches(encode(tgargs, 'hex'), '((?:[1-9a-f].|0[1-9a-f])*)00', 'g') AS argument)
    FROM pg_trigger
    WHERE tgname = 'zz_credence_freeze' AND tgparentid = 0
        AND tgfoid IN ('credence.guard_row'::regproc, 'credence.guard_decision'::regproc)
$$;
COMMENT ON FUNCTION credence.guards IS 'Internal: each guarded table, with its triggers'' arguments';

CREATE FUNCTION credence.with_partitions(relation regclass) RETURNS SETOF regclass
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT relation UNION SELECT relid FROM pg_partition_tree(relation)
$$;
COMMENT ON FUNCTION credence.with_partitions IS 'Internal: a table and all its partitions';

CREATE FUNCTION credence.register_guard(table_name regclass)
RETURNS void LANGUAGE c VOLATILE SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'credence_register_guard';
COMMENT ON FUNCTION credence.register_guard IS 'Internal: ties a guard to the table that it is on; for its owner';

CREATE FUNCTION credence.put_guard(
    table_name regclass, case_column text, snapshot_column text, meta_column text, on_hold text, options jsonb)
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    key_columns text[];
    previous text[];
    arguments text;
    partition regclass;
    relative regclass;
BEGIN
    PERFORM credence.require_level('writer', 'guard a table');
    PERFORM credence.require_argument('table_name', table_name);
    IF on_hold NOT IN ('record', 'refuse') THEN
        RAISE EXCEPTION 'on_hold must be ''record'' or ''refuse'', not %', to_json(on_hold) USING ERRCODE = '22023';
    ELSIF NOT EXISTS (
        SELECT FROM pg_class WHERE oid = table_name AND relkind IN ('r', 'p') AND relpersistence = 'p')
    THEN
        RAISE EXCEPTION '% is not a permanent table', table_name USING ERRCODE = '22023',
            HINT = 'Guard the table that keeps the decisions: not a view, nor a temporary or unlogged table.';
    ELSIF NOT (SELECT pg_has_role(relowner, 'USAGE') FROM pg_class WHERE oid = table_name) THEN
        RAISE EXCEPTION 'must be owner of table %', table_name USING ERRCODE = '42501';
    END IF;
    key_columns := ARRAY(
        SELECT attname FROM pg_constraint, unnest(conkey) WITH ORDINALITY AS key (number, position), pg_attribute
        WHERE conrelid = table_name AND contype = 'p' AND attrelid = conrelid AND attnum = number ORDER BY position);
    IF key_columns = '{}' THEN
        RAISE EXCEPTION '% has no primary key', table_name USING ERRCODE = '22023',
            DETAIL = 'The journal names each decision by its key.',
            HINT = format('ALTER TABLE %s ADD COLUMN id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY', table_name);
    END IF;
    previous := (SELECT guard.arguments FROM credence.guards() AS guard WHERE relation = table_name);
    options := credence.choose_guard_options(table_name, previous, coalesce(options, '{}') || jsonb_strip_nulls(
        jsonb_build_object('caseColumn', case_column, 'snapshotColumn', snapshot_column, 'metaColumn', meta_column,
            'onHold', on_hold)));
    SELECT options ->> 'caseColumn', options ->> 'snapshotColumn', options ->> 'metaColumn',
        options - '{caseColumn, snapshotColumn, metaColumn}'::text[]
    INTO case_column, snapshot_column, meta_column, options;
    PERFORM credence.require_guard_column(table_name, case_column, 'case_column', NULL);
    PERFORM credence.require_guard_column(table_name, snapshot_column, 'snapshot_column', '{text, varchar, bpchar}');
    PERFORM credence.require_guard_column(table_name, meta_column, 'meta_column', '{jsonb, json}')
    WHERE meta_column IS NOT NULL;
    IF case_column = snapshot_column THEN
        RAISE EXCEPTION 'case_column and snapshot_column must differ' USING ERRCODE = '22023';
    ELSIF options ->> 'outcomeColumn' IN (case_column, snapshot_column) THEN
        RAISE EXCEPTION 'outcome_column must differ from case_column and snapshot_column' USING ERRCODE = '22023';
    END IF;

    SELECT relation INTO relative FROM credence.guards()
    WHERE relation <> table_name AND relation IN (
        SELECT credence.with_partitions(table_name) UNION SELECT pg_partition_ancestors(table_name));
    IF FOUND THEN
        RAISE EXCEPTION '% shares its rows with %, which is guarded', table_name, relative
            USING ERRCODE = '55000', HINT = 'A guard on a partitioned table covers all its partitions.';
    END IF;

    IF previous[6:] <> key_columns THEN
        RAISE EXCEPTION 'the primary key of % has changed since it was guarded', table_name USING ERRCODE = '55000',
            DETAIL = format('The journal names its decisions by (%s).', array_to_string(previous[6:], ', ')),
            HINT = 'Change it back, or call credence_unguard first. Keep the old columns, by which those are found.';
    ELSIF EXISTS (
        SELECT FROM (VALUES (previous[2], case_column), (previous[3], snapshot_column)) AS named (before, now)
        JOIN pg_attribute ON attrelid = table_name AND attname = before WHERE before <> now)
    THEN
        RAISE EXCEPTION '% is already guarded, by other columns', table_name USING ERRCODE = '55000',
            DETAIL = format('Its case column is %I, and its snapshot column %I.', previous[2], previous[3]),
            HINT = 'A table has one guard. Give each case a row of its own, or call credence_unguard first.';
    END IF;
    PERFORM credence.require_guard_options(table_name, options);
    SELECT string_agg(quote_literal(argument), ', ') INTO arguments
    FROM unnest(ARRAY[coalesce(previous[1], gen_random_uuid()::text), case_column, snapshot_column,
                      coalesce(meta_column, ''), options::text] || key_columns) AS argument;

    -- Triggers fire in the byte order of their names. The freeze comes after the user's own, which may fill in the row;
    -- the record comes before foreign keys ("RI_…"), so that a stale read is reported as one.
    EXECUTE format('CREATE OR REPLACE TRIGGER zz_credence_freeze BEFORE INSERT OR UPDATE ON %s '
        'FOR EACH ROW EXECUTE FUNCTION credence.guard_decision(%s)', table_name, arguments);
    EXECUTE format('CREATE OR REPLACE TRIGGER "CREDENCE_record" AFTER INSERT OR UPDATE OR DELETE ON %s '
        'FOR EACH ROW EXECUTE FUNCTION credence.guard_decision(%s)', table_name, arguments);
    -- Partitions inherit row triggers only.
    FOR partition IN SELECT credence.with_partitions(table_name) LOOP
        EXECUTE format('CREATE OR REPLACE TRIGGER credence_no_truncate BEFORE TRUNCATE ON %s '
            'EXECUTE FUNCTION credence.refuse_change(%L)', partition,
            'It holds guarded decisions. DELETE is journalled.');
    END LOOP;
    PERFORM credence.register_guard(table_name);
END $$;
COMMENT ON FUNCTION credence.put_guard IS
    'Internal: creates a guard''s triggers; it keeps whatever is NULL or not among the options';

CREATE FUNCTION credence_guard(
    table_name regclass, case_column text DEFAULT NULL, snapshot_column text DEFAULT NULL,
    meta_column text DEFAULT NULL, on_hold text DEFAULT NULL)
RETURNS void LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT credence.put_guard(table_name, case_column, snapshot_column, meta_column, on_hold, NULL)
$$;
COMMENT ON FUNCTION credence_guard(regclass, text, text, text, text) IS
    'Freezes the case before each decision in a table, and journals the decision';

CREATE FUNCTION credence_guard(
    table_name regclass, record_columns text[], case_column text DEFAULT NULL,
    snapshot_column text DEFAULT NULL, meta_column text DEFAULT NULL, on_hold text DEFAULT NULL,
    outcome_column text DEFAULT NULL, outcomes text[] DEFAULT NULL, scope_column text DEFAULT NULL,
    require_autonomy boolean DEFAULT NULL)
RETURNS void LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT credence.put_guard(table_name, case_column, snapshot_column, meta_column, on_hold, jsonb_strip_nulls(
        jsonb_build_object('recordColumns',
            CASE WHEN record_columns IS NOT NULL THEN ARRAY(SELECT unnest(record_columns)) END,
            'outcomeColumn', outcome_column,
            'outcomes', CASE WHEN outcomes IS NOT NULL THEN ARRAY(SELECT unnest(outcomes)) END,
            'scopeColumn', scope_column, 'requireAutonomy', require_autonomy)));
$$;
COMMENT ON FUNCTION credence_guard(regclass, text[], text, text, text, text, text, text[], text, boolean) IS
    'Guards a table, and says what to record, which changes are decisions, and what each depends on';

CREATE FUNCTION credence_record_decision(snapshot_id text, decision_table text, decision_key jsonb)
RETURNS void LANGUAGE c VOLATILE SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'credence_record_decision';
COMMENT ON FUNCTION credence_record_decision(text, text, jsonb) IS
    'Journals a decision that a hand-written trigger froze the case for';

CREATE FUNCTION credence_record_decision(snapshot_id text, decision_table regclass, decision_key jsonb)
RETURNS void LANGUAGE c VOLATILE SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'credence_record_decision';
COMMENT ON FUNCTION credence_record_decision(text, regclass, jsonb) IS
    'Journals a decision that a hand-written trigger froze the case for';

CREATE FUNCTION credence_record_decision(snapshot_id text, decision_table text, decision_key jsonb, content jsonb)
RETURNS void LANGUAGE c VOLATILE SET search_path = pg_catalog, pg_temp
AS 'MODULE_PATHNAME', 'credence_record_decision_with_content';
COMMENT ON FUNCTION credence_record_decision(text, text, jsonb, jsonb) IS
    'Journals a decision that a hand-written trigger froze the case for, with what was decided';

CREATE FUNCTION credence_record_decision(snapshot_id text, decision_table regclass, decision_key jsonb, content jsonb)
RETURNS void LANGUAGE c VOLATILE SET search_path = pg_catalog, pg_temp
AS 'MODULE_PATHNAME', 'credence_record_decision_with_content';
COMMENT ON FUNCTION credence_record_decision(text, regclass, jsonb, jsonb) IS
    'Journals a decision that a hand-written trigger froze the case for, with what was decided';

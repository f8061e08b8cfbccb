-- Written by scripts/update-script from the other files in sql/. Edit those, and run it again.

-- The start of the update from the last release: what the new statements do not replace by themselves.

-- after.sql sets the rights of new objects only. A new one may take the name of one that is dropped.
SELECT pg_catalog.set_config('credence.released_objects', pg_catalog.array_agg(
    CASE kind WHEN 'TABLE' THEN object::regclass::oid ELSE object::regprocedure::oid END)::text, true)
FROM credence.members();

-- LOCK TABLE on a view would lock its tables too. Moving it to the schema that it is in locks the view alone.
SELECT credence.lock_together(ARRAY[
    'LOCK TABLE credence.heads', 'LOCK TABLE credence.decision_facts', 'LOCK TABLE credence.events IN SHARE MODE',
    'LOCK TABLE credence.unswept', 'LOCK TABLE credence.last_sweep'] || ARRAY(
    SELECT pg_catalog.format('ALTER VIEW %1$s.%2$I SET SCHEMA %1$s', relnamespace::regnamespace, relname)
    FROM pg_catalog.pg_class WHERE oid = ANY ('{credence.retention, credence.reached_facts, credence_reports.decisions, credence_reports.decision_answers, credence_reports.decision_sources, credence_reports.review_queue, credence_reports.answers, credence_reports.changes, credence_reports.holds}'::regclass[])));

DROP TRIGGER old_library ON credence.heads;
ALTER TABLE credence.decision_facts ADD COLUMN mark text;
ALTER TABLE credence.unswept ALTER decision_seq SET DEFAULT 0, ADD COLUMN written_to oid NOT NULL DEFAULT 0,
    ADD COLUMN written_at timestamptz;
ALTER TABLE credence.last_sweep ADD COLUMN ledger_shape text, ADD COLUMN shared_tables oid[];

DROP FUNCTION credence.apply_claims(schema_name text, case_id text, batch jsonb);

DROP FUNCTION credence.attach_upgraded_ledger(schema_name text);

DROP FUNCTION credence.check_changes(changes jsonb);

DROP FUNCTION credence.claim_strength(status text);

DROP FUNCTION credence.create_detail_write(schema_name text, owner regrole);

DROP FUNCTION credence.create_ledger_steps(schema_name text, owner regrole);

DROP FUNCTION credence.create_ledger_writes(schema_name text);

DROP FUNCTION credence.due_time(written text, place bigint);

DROP FUNCTION credence.require_format_2(feature text);

DROP FUNCTION credence.switch_format(format integer, other_locks text[]);

DROP FUNCTION credence.take_step( schema_name text, case_id text, call text, step text, request jsonb, INOUT result jsonb, OUT is_replay boolean);

CREATE INDEX events_proposals ON credence.events (case_id, seq) WHERE event = 'proposal.made' OR detail ? 'proposalSeq';

CREATE INDEX events_corrections ON credence.events (case_id, seq) WHERE event = 'case.corrected';

COMMENT ON INDEX credence.events_proposals IS 'Finds a case''s proposals, with their answers and uses';

COMMENT ON INDEX credence.events_corrections IS 'Finds a case''s corrections';

CREATE TABLE credence.ledger (anchor regclass PRIMARY KEY);

COMMENT ON TABLE credence.ledger IS 'Internal: where the ready-made ledger is, by one of its tables';

COMMENT ON TABLE credence.lifted_guards IS
    'Guards taken off by credence_unguard, so that their tables may be dropped';

SELECT pg_catalog.pg_extension_config_dump('credence.ledger', 'WHERE anchor IN (SELECT oid FROM pg_catalog.pg_class)');

CREATE FUNCTION credence.quoted(text text)
RETURNS text LANGUAGE c IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp
AS 'MODULE_PATHNAME', 'credence_quoted';

COMMENT ON FUNCTION credence.quoted IS 'Internal: a user''s text for a message, escaped, and cut if it is very long';

CREATE FUNCTION credence.overseer_mark() RETURNS void
LANGUAGE sql IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS '';

COMMENT ON FUNCTION credence.overseer_mark IS 'Internal: EXECUTE on this shows that a role is an overseer';

CREATE FUNCTION credence.agent_mark() RETURNS void
LANGUAGE sql IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS '';

COMMENT ON FUNCTION credence.agent_mark IS 'Internal: EXECUTE on this binds a role to what people have said';

CREATE FUNCTION credence.is_agent(role oid) RETURNS boolean
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$ BEGIN
    RETURN has_function_privilege(role, 'credence.agent_mark()'::regprocedure, 'EXECUTE')
        AND NOT has_function_privilege(role, 'credence.agent_mark()'::regprocedure, 'EXECUTE WITH GRANT OPTION');
END $$;

COMMENT ON FUNCTION credence.is_agent IS 'Internal: whether a role has the level agent, itself or through a group';

CREATE OR REPLACE VIEW credence.retention WITH (security_invoker = true) AS
SELECT heads.case_id, last.at AS last_event_at, last.event = 'case.erased' AS is_erased,
    coalesce(kept.preservations > 0, false) AS is_preserved, coalesce(kept.preservations, 0) AS preservations
FROM credence.heads CROSS JOIN LATERAL (
    SELECT at, event FROM credence.events WHERE case_id = heads.case_id COLLATE "default" ORDER BY seq DESC LIMIT 1
) AS last LEFT JOIN LATERAL (
    SELECT coalesce((detail -> 'inForce')::bigint, (event = 'case.preserved')::integer) AS preservations
    FROM credence.events WHERE case_id = heads.case_id COLLATE "default" AND event IN ('case.preserved', 'case.unpreserved')
    ORDER BY seq DESC LIMIT 1
) AS kept ON true;

COMMENT ON VIEW credence.retention IS
    'Each case that has a journal: when its last event was, whether that is an erasure, and how often it is preserved';

CREATE OR REPLACE FUNCTION credence.require_unpreserved(case_id text) RETURNS void
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$ BEGIN
    IF EXISTS (SELECT FROM credence.retention WHERE retention.case_id = $1 COLLATE "C" AND is_preserved) THEN
        RAISE EXCEPTION 'case % is preserved, and cannot be erased', to_json(case_id) USING ERRCODE = '55000',
            DETAIL = 'Its case.preserved events have the reasons.',
            HINT = 'If the record need no longer be kept, call credence_unpreserve once for each preservation.';
    END IF;
END $$;

COMMENT ON TABLE credence.unswept IS
    'Internal: the cases that have changed since the last sweep, each with the ledger''s table, or 0 for the journal';

COMMENT ON TABLE credence.last_sweep IS
    'Internal: when the last sweep began, the shape of the ledger then, and the tables whose rows may be any case''s';

CREATE TABLE credence.feed (
    position bigint PRIMARY KEY,
    case_id text NOT NULL,
    seq bigint,
    event text NOT NULL,
    at timestamptz NOT NULL,
    decision_seq bigint,
    verdict text
);

ALTER TABLE credence.feed ALTER verdict SET STATISTICS 0;

CREATE INDEX feed_of_case ON credence.feed (case_id, seq);

COMMENT ON TABLE credence.feed IS 'Internal: the rows of credence_reports.feed';

COMMENT ON INDEX credence.feed_of_case IS 'Finds how far the feed has followed a case''s journal';

ALTER TABLE credence.feed ALTER case_id SET (n_distinct = -0.3);

SELECT pg_catalog.pg_extension_config_dump('credence.feed', '');

CREATE TABLE credence.last_writes (case_id text PRIMARY KEY, at timestamptz NOT NULL, is_presumed boolean NOT NULL);

COMMENT ON TABLE credence.last_writes IS
    'Internal: when each case was last written to, as of the last sweep; presumed if it is only known to be no later';

CREATE TABLE credence.cleared_cases (case_id text PRIMARY KEY, at timestamptz NOT NULL);

COMMENT ON TABLE credence.cleared_cases IS 'Internal: the cases that were cleared from the ready-made ledger, and when';

SELECT pg_catalog.pg_extension_config_dump('credence.last_writes', '');

SELECT pg_catalog.pg_extension_config_dump('credence.cleared_cases', '');

CREATE TABLE credence.decision_tables (
    relation regclass PRIMARY KEY,
    guard_ids text[] NOT NULL,
    arguments text[],
    outcome_tests text[] NOT NULL DEFAULT '{}'
);

COMMENT ON TABLE credence.decision_tables IS
    'Internal: each table that has had a guard, its guards from first to last, and the last one''s arguments if known';

CREATE TABLE credence.earlier_rows (
    guard_id text,
    key_hash bytea,
    case_id text NOT NULL,
    key jsonb NOT NULL,
    PRIMARY KEY (guard_id, key_hash)
);

CREATE INDEX earlier_rows_of_case ON credence.earlier_rows (case_id);

COMMENT ON TABLE credence.earlier_rows IS
    'Internal: the rows that were decided before a guard could journal them, under one of their table''s guards';

COMMENT ON INDEX credence.earlier_rows_of_case IS 'Finds those of one case';

SELECT pg_catalog.pg_extension_config_dump(
    'credence.decision_tables', 'WHERE relation IN (SELECT oid FROM pg_catalog.pg_class)');

SELECT pg_catalog.pg_extension_config_dump('credence.earlier_rows',
    'WHERE guard_id IN (SELECT pg_catalog.unnest(guard_ids) FROM credence.decision_tables '
    'WHERE relation IN (SELECT oid FROM pg_catalog.pg_class))');

COMMENT ON TABLE credence.formats IS 'Internal: each format after 1 that the database has had';

CREATE TABLE credence.uncounted_holds (case_id text PRIMARY KEY, holds bigint NOT NULL);

COMMENT ON TABLE credence.uncounted_holds IS
    'Internal: how many holds of a case had lost their rows before format 3, and so are not in its holdCount';

SELECT pg_catalog.pg_extension_config_dump('credence.uncounted_holds', '');

COMMENT ON FUNCTION credence_format() IS 'The database''s format: 3, or an earlier one until credence_set_format(3)';

CREATE OR REPLACE FUNCTION credence.meet_old_library() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$ BEGIN
    IF NEW.seq > OLD.seq AND NOT EXISTS (
        SELECT FROM credence.events WHERE (case_id, seq) = (NEW.case_id COLLATE "default", NEW.seq) AND event LIKE 'hold.%')
    THEN
        RAISE EXCEPTION 'this connection has the library of an earlier release of credence_snapshots'
            USING ERRCODE = '55000', HINT = 'Connect again.';
    END IF;
    INSERT INTO credence.unswept (case_id, seq) VALUES (NEW.case_id, random() * 1e15);
    -- Stopping a case must not fail. With its count of moves kept, the library would skip the later ones.
    NEW.moved_by := NULL;
    NEW.moves := 0;
    RETURN NEW;
END $$;

COMMENT ON FUNCTION credence.meet_old_library IS 'Internal: lets the library of an earlier release journal only holds';

CREATE TRIGGER old_library BEFORE UPDATE OF moves ON credence.heads
    FOR EACH ROW WHEN (pg_catalog.current_setting('credence.version', true) IS NULL)
    EXECUTE FUNCTION credence.meet_old_library();

COMMENT ON TRIGGER old_library ON credence.heads IS 'Fires for connections that have the library of an earlier release';

CREATE INDEX decisions_objected_to ON credence.decision_facts (case_id)
WHERE reviewed_at IS NOT NULL AND review_verdict IS DISTINCT FROM 'upheld';

COMMENT ON INDEX credence.decisions_objected_to IS 'Finds the overturns that the gate must heed';

CREATE OR REPLACE FUNCTION credence.forget_index(case_id text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$ BEGIN
    DELETE FROM credence.decision_facts WHERE decision_facts.case_id = $1;
    DELETE FROM credence.cited_sources WHERE cited_sources.case_id = $1;
END $$;

COMMENT ON FUNCTION credence.forget_index IS 'Internal: deletes a case''s index';

CREATE OR REPLACE FUNCTION credence.outdate_index() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$ BEGIN
    UPDATE credence.heads SET is_indexed = false WHERE case_id = OLD.case_id COLLATE "C" AND is_indexed;
    IF FOUND THEN
        -- This waits for a sweep that is running.
        DELETE FROM credence.standings WHERE case_id = OLD.case_id;
        PERFORM credence.forget_index(OLD.case_id);
    END IF;
    RETURN NULL;
END $$;

CREATE FUNCTION credence.origin_of_cases(relation regclass) RETURNS TABLE (origin oid, number bigint)
LANGUAGE c STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'credence_origin_of_cases';

COMMENT ON FUNCTION credence.origin_of_cases IS 'Internal: the table and column that a relation''s case_id is, if it is one';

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

CREATE OR REPLACE FUNCTION credence.require_section(section text) RETURNS void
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

CREATE OR REPLACE FUNCTION credence.save_binding(section text, relation regclass, bound_as text, optional_columns text[])
RETURNS void LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    -- Bindings without a format would look like a dump of 0.1.0.
    INSERT INTO credence.formats SELECT 3 WHERE @extschema@.credence_format() = 3 ON CONFLICT DO NOTHING;
    INSERT INTO credence.bindings (section, relation, bound_as, optional_columns) VALUES ($1, $2, $3, $4)
    ON CONFLICT ON CONSTRAINT bindings_pkey DO UPDATE
        SET relation = $2, bound_as = $3, optional_columns = $4, bound_by = DEFAULT, bound_at = DEFAULT;
    INSERT INTO credence.binding_witnesses VALUES ($1, $2)
    ON CONFLICT ON CONSTRAINT binding_witnesses_pkey DO UPDATE SET relation = $2;
$$;

CREATE OR REPLACE FUNCTION credence_bind(section text, relation regclass) RETURNS void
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

CREATE OR REPLACE FUNCTION credence.depends_on_session(view oid) RETURNS boolean
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT regexp_replace(pg_get_viewdef(view), '''[^'']*''|"[^"]*"', '', 'g')
        ~ $r$\m(CURRENT_USER|CURRENT_ROLE|USER)\M|\mpg_has_role\($r$
$$;

COMMENT ON FUNCTION credence.depends_on_session IS 'Internal: whether a view asks who reads it';

CREATE FUNCTION credence.folded(text text)
RETURNS text LANGUAGE c IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp
AS 'MODULE_PATHNAME', 'credence_folded';

COMMENT ON FUNCTION credence.folded IS 'Internal: a text without its letter case and surrounding space, in any locale';

CREATE FUNCTION credence.choose_guard_options(relation regclass, previous text[], given jsonb) RETURNS jsonb
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    options jsonb :=
        '{"caseColumn": "case_id", "snapshotColumn": "snapshot_id", "onHold": "refuse", "recordColumns": ["*"]}';
    unnamed text[];
BEGIN
    IF previous IS NOT NULL THEN
        options := options || credence.guard_options(previous)
            || jsonb_build_object('caseColumn', previous[2], 'snapshotColumn', previous[3], 'metaColumn', previous[4]);
    ELSE
        unnamed := ARRAY(
            SELECT attname FROM pg_attribute JOIN pg_type ON pg_type.oid = atttypid
            WHERE attrelid = relation AND attgenerated = '' AND attname NOT IN (SELECT value FROM jsonb_each_text(given))
                AND CASE attname WHEN 'meta' THEN 'jsonb'::regtype IN (atttypid, typbasetype)
                    WHEN 'outcome' THEN typcategory NOT IN ('A', 'C') END);
        options := options || CASE WHEN 'meta' = ANY (unnamed) THEN '{"metaColumn": "meta"}' ELSE '{}' END::jsonb
            || CASE WHEN 'outcome' = ANY (unnamed)
                THEN '{"outcomeColumn": "outcome", "everyInsert": true}' ELSE '{}' END::jsonb;
    END IF;
    options := options - CASE WHEN given ->> 'outcomeColumn' = '' THEN '{everyInsert, outcomes}'
        WHEN given ?| '{outcomeColumn, outcomes}' THEN '{everyInsert}' ELSE '{}' END::text[] || given;
    RETURN options - ARRAY(
        SELECT key FROM jsonb_each(options)
        WHERE (key IN ('metaColumn', 'outcomeColumn', 'scopeColumn') AND value = '""')
            OR (key, value) = ('outcomes', '["*"]'));
END $$;

COMMENT ON FUNCTION credence.choose_guard_options IS
    'Internal: what a call names, over what the guard had, or else over the defaults for its table';

COMMENT ON FUNCTION credence.guard_row() IS 'Internal: the row triggers of a table that was guarded in format 1';

COMMENT ON FUNCTION credence.guard_decision() IS 'Internal: the row triggers of a guarded table';

CREATE OR REPLACE FUNCTION credence.put_guard(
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

CREATE OR REPLACE FUNCTION credence_guard(
    table_name regclass, case_column text DEFAULT NULL, snapshot_column text DEFAULT NULL,
    meta_column text DEFAULT NULL, on_hold text DEFAULT NULL)
RETURNS void LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT credence.put_guard(table_name, case_column, snapshot_column, meta_column, on_hold, NULL)
$$;

CREATE OR REPLACE FUNCTION credence_guard(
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

COMMENT ON FUNCTION credence_unguard(regclass) IS
    'Takes a guard off; its decisions stay in the journal, and are verified until the table is dropped';

CREATE OR REPLACE FUNCTION credence.guard_problems() RETURNS TABLE (problem text, hint text)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('%s is guarded, but its trigger %s is missing or disabled', partition, name),
        format('Call credence_guard on %s again.', relation)
    FROM credence.guards(), credence.with_partitions(relation) AS partition,
        unnest('{zz_credence_freeze, CREDENCE_record, credence_no_truncate}'::text[]) AS name
    WHERE NOT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = partition AND tgname = name AND tgenabled IN ('O', 'A'))
    UNION ALL
    SELECT format('%s is guarded, but its column %I is gone', relation, name),
        format('Call credence_guard on %s again, with the new names.', relation)
    FROM credence.guards(), credence.guard_options(arguments) AS options, LATERAL (
        SELECT unnest(arguments[2:4] || arguments[6:] || ARRAY[options ->> 'outcomeColumn', options ->> 'scopeColumn'])
        UNION SELECT jsonb_array_elements_text(options -> 'recordColumns')) AS used (name)
    WHERE name NOT IN ('', '*') AND NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = relation AND attname = name)
    UNION ALL
    SELECT format('%s was guarded in format 1, so its decisions record none of its columns', relation),
        format('Call credence_guard on %s again.', relation)
    FROM credence.guards() WHERE NOT credence.guard_options(arguments) ? 'recordColumns'
    UNION ALL
    SELECT format('%s is guarded, but its column needs_approval is not boolean, so it stops nothing', relation),
        'Make it boolean, or give it another name.'
    FROM credence.guards() JOIN pg_attribute ON attrelid = relation JOIN pg_type ON pg_type.oid = atttypid
    WHERE attname = 'needs_approval' AND typcategory <> 'B'
    UNION ALL
    SELECT format('%s could not be read whole when it was guarded, so rows that pass its guard by are not found', relation),
        format('Let its owner read every row, and call credence_guard on %s again.', relation)
    FROM credence.guards() JOIN credence.decision_tables USING (relation) WHERE outcome_tests = '{}'
    UNION ALL
    SELECT 'this is a test database: TRUNCATE is allowed, and the record can be wiped',
        'Keep no real cases here. A dump of it restores as an ordinary database.'
    WHERE credence.is_test_database()
    UNION ALL
    SELECT format('%s is guarded, but %s, which inherits from it, is not', relation, child.oid::regclass),
        format('Call credence_guard on %s too.', child.oid::regclass)
    FROM credence.guards() JOIN pg_inherits ON inhparent = relation JOIN pg_class AS child ON child.oid = inhrelid
    WHERE NOT child.relispartition AND child.oid NOT IN (SELECT relation FROM credence.guards())
    UNION ALL
    SELECT DISTINCT format('%s lost its guard without credence_unguard, as when a table is dropped', decision_table),
        format('Restore the table with its triggers. Or accept the loss with credence_unguard_dropped(%L), '
            'and guard the table that replaces it.', decision_table)
    FROM credence.lost_guards()
    WHERE decisions > 0 OR to_regclass(decision_table) NOT IN (SELECT relation FROM credence.guards() UNION SELECT 0)
    UNION ALL
    SELECT format('%s is not guarded, but has the former name of %s, which is', decision_table, guard.relation),
        format('Guard %s. If it needs no guard, call credence_guard on %s again.', decision_table, guard.relation)
    FROM credence.guarded_tables JOIN credence.guards() AS guard ON arguments[1] = guard_id
    WHERE to_regclass(decision_table) NOT IN (SELECT relation FROM credence.guards())
    UNION ALL
    SELECT format('the guard of %s is a copy of another table''s, so its decisions cannot be deleted', guard.relation),
        format('If %1$s was restored in place of that table, an administrator calls credence_guard on it again. '
            'Otherwise call credence_unguard on %1$s.', guard.relation)
    FROM credence.guarded_tables AS known JOIN credence.guards() AS guard ON arguments[1] = guard_id
    WHERE guard.relation <> known.relation
$$;

CREATE FUNCTION credence_track()
RETURNS trigger LANGUAGE c VOLATILE SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'credence_track';

COMMENT ON FUNCTION credence_track() IS
    'A row trigger for a table of the ledger, given its case column: the review queue follows its changes at once';

COMMENT ON FUNCTION credence_sweep() IS
    'Stores the standing of the cases that have changed, adds to the feed, and returns how many decisions need review';

CREATE FUNCTION credence_sweep(every_case boolean)
RETURNS bigint LANGUAGE c VOLATILE SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'credence_sweep_cases';

COMMENT ON FUNCTION credence_sweep(boolean) IS 'The same, for every case if asked to, as after writes that fired no trigger';

COMMENT ON FUNCTION credence_last_sweep() IS 'When the last sweep began; NULL if none has run';

CREATE FUNCTION credence_read(case_id text, meta jsonb DEFAULT NULL, scope jsonb DEFAULT NULL)
RETURNS jsonb LANGUAGE c VOLATILE SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'credence_read';

COMMENT ON FUNCTION credence_read(text, jsonb, jsonb) IS
    'A case for its agent, with what was decided and what people said; it stores the state if the caller may freeze';

CREATE FUNCTION credence_propose(
    case_id text, step text, outcome text, read text, meta jsonb DEFAULT NULL, scope jsonb DEFAULT NULL,
    detail jsonb DEFAULT NULL, reason text DEFAULT NULL)
RETURNS jsonb LANGUAGE c VOLATILE SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'credence_propose';

COMMENT ON FUNCTION credence_propose(text, text, text, text, jsonb, jsonb, jsonb, text) IS
    'Asks a person before acting, once for a case and step, and returns the proposal as it stands';

CREATE FUNCTION credence_answer(
    case_id text, proposal_seq bigint, verdict text, read text DEFAULT NULL, note text DEFAULT NULL,
    detail jsonb DEFAULT NULL)
RETURNS jsonb LANGUAGE c VOLATILE SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'credence_answer';

COMMENT ON FUNCTION credence_answer(text, bigint, text, text, text, jsonb) IS
    'Freezes the case, and journals that a person approved or rejected a proposal';

CREATE FUNCTION credence_may_act(case_id text, decision_seq bigint)
RETURNS boolean LANGUAGE c VOLATILE SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'credence_may_act';

COMMENT ON FUNCTION credence_may_act(text, bigint) IS
    'Whether a decision is in force, stands, needs no review and is not overturned, in a case that is not held';

CREATE FOREIGN TABLE credence.queued_cases (case_id text NOT NULL, is_swept boolean NOT NULL) SERVER credence_cases;

COMMENT ON FOREIGN TABLE credence.queued_cases IS
    'Internal: those of them that may need review, and whether the last sweep''s result still holds for each';

CREATE OR REPLACE FUNCTION credence.plans_for_every_case()
RETURNS boolean LANGUAGE c IMMUTABLE SET search_path = pg_catalog, pg_temp
AS 'MODULE_PATHNAME', 'credence_plans_for_every_case';

CREATE FUNCTION credence.plans_for_few_cases()
RETURNS boolean LANGUAGE c IMMUTABLE SET search_path = pg_catalog, pg_temp
AS 'MODULE_PATHNAME', 'credence_plans_for_few_cases';

COMMENT ON FUNCTION credence.plans_for_few_cases IS 'Internal: likewise, whether the caller is a tenant with few cases';

COMMENT ON FUNCTION credence.facts_of IS
    'Internal: a case''s rows of credence.decision_facts';

CREATE FUNCTION credence.holds_of(case_id text)
RETURNS TABLE (
    ref text, reason text, held_by text, intervention_point text, placed_at timestamptz, placed_by text,
    released boolean, released_by text, released_at timestamptz, released_as text, removed boolean, edited boolean,
    indeterminate boolean)
LANGUAGE c STABLE COST 1000 ROWS 1 SET search_path = pg_catalog, pg_temp
AS 'MODULE_PATHNAME', 'credence_holds_of';

COMMENT ON FUNCTION credence.holds_of IS 'Internal: each wording of each hold in a case''s journal';

CREATE FUNCTION credence.proposals_of(case_id text)
RETURNS TABLE (
    proposal_seq bigint, outcome text, detail jsonb, reason text, status text, proposed_by text, proposed_at timestamptz,
    answered_by text, answered_at timestamptz, note text, decision_seq bigint, scope jsonb)
LANGUAGE c STABLE COST 1000 ROWS 1 SET search_path = pg_catalog, pg_temp
AS 'MODULE_PATHNAME', 'credence_proposals_of';

COMMENT ON FUNCTION credence.proposals_of IS 'Internal: each proposal in a case''s journal, as it stands now';

CREATE FUNCTION credence.reviews_of(case_id text)
RETURNS TABLE (
    review_seq bigint, decision_seq bigint, outcome text, model text, verdict text, note text, reviewed_by text,
    reviewed_at timestamptz, snapshot_id text, latest boolean)
LANGUAGE c STABLE COST 1000 ROWS 1 SET search_path = pg_catalog, pg_temp
AS 'MODULE_PATHNAME', 'credence_reviews_of';

COMMENT ON FUNCTION credence.reviews_of IS 'Internal: each review in a case''s journal';

CREATE FUNCTION credence.as_number(value jsonb, may_round boolean DEFAULT true) RETURNS numeric
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    exact constant numeric := CASE jsonb_typeof(value) WHEN 'number' THEN value::numeric END;
    rounded constant numeric := CASE WHEN abs(exact) < 1e28 - 0.5
        THEN trim_scale(round(exact, 28 - length(ltrim(trunc(abs(exact))::text, '0')))) END;
BEGIN
    RETURN CASE WHEN may_round OR rounded = exact THEN rounded END;
END $$;

COMMENT ON FUNCTION credence.as_number IS 'Internal: a JSON number in at most 28 digits; NULL for any other value';

CREATE OR REPLACE VIEW credence.reached_facts WITH (security_barrier) AS
SELECT facts.* FROM (
    SELECT * FROM credence.decision_facts WHERE credence.plans_for_every_case() AND credence.reads_every_case()
    UNION ALL
    SELECT decision_facts.* FROM credence.reached_cases JOIN credence.decision_facts USING (case_id)
    WHERE NOT (credence.plans_for_every_case() AND credence.reads_every_case())
) AS facts;

CREATE OR REPLACE VIEW credence_reports.decisions AS
SELECT case_id, decision_seq, decision_table, decision_key, decision_key #>> '{}' AS decision_key_text,
    credence.as_number(jsonb_path_query_first(jsonb_path_query_array(decision_key, 'strict $.** ? (@.type() != "object")'),
        'strict $ ? (@.size() == 1)[0]'), may_round => false) AS decision_key_number,
    outcome, content, content::text AS content_text, amended_content, amended_content::text AS amended_content_text,
    decided_at, decided_by, snapshot_id, held, autonomy, meta, meta::text AS meta_text, model, assumed_answers,
    tied_answers, open_unknowns, open_obligations, amended_at, superseded_at, deleted_at, reviewed_at, reviewed_by,
    review_verdict, erased, mark
FROM (
    SELECT *, credence.frozen_meta(case_id, CASE WHEN NOT erased THEN snapshot_id END) AS meta,
        (SELECT content FROM credence.contents WHERE case_id = facts.case_id AND seq = decision_seq) AS content,
        (SELECT content FROM credence.contents WHERE case_id = facts.case_id AND seq = amended_seq) AS amended_content
    FROM credence.reached_facts AS facts
) AS decision;

CREATE OR REPLACE VIEW credence_reports.decision_answers AS
SELECT reached_cases.case_id, decision_seq, subject, key, value, value #>> '{}' AS value_text,
    credence.as_number(value) AS value_number, status, tied, indeterminate
FROM credence.reached_cases, credence.facts_of(reached_cases.case_id),
    credence.frozen_answers(reached_cases.case_id, CASE WHEN NOT erased THEN snapshot_id END);

CREATE OR REPLACE VIEW credence_reports.decision_sources WITH (security_barrier) AS
SELECT case_id, decision_seq, source_ref, kind, uri, meta, meta #>> '{}' AS meta_text, indeterminate
FROM (
    SELECT reached_cases.case_id, decision_seq, cited.ref AS source_ref, kind, uri, meta, false AS indeterminate
    FROM credence.reached_cases, credence.facts_of(reached_cases.case_id),
        credence.frozen_sources(reached_cases.case_id, CASE WHEN has_sources THEN snapshot_id END) AS frozen,
        credence.cited_sources AS cited
    WHERE cited.case_id = reached_cases.case_id AND cited.ref_hash = frozen.ref_hash
    UNION ALL
    SELECT case_id, decision_seq, NULL, NULL, NULL, NULL, true
    FROM credence.reached_cases JOIN credence.decision_facts USING (case_id) WHERE NOT has_sources
) AS rested_on;

CREATE OR REPLACE VIEW credence_reports.review_queue AS
SELECT case_id, judged.*, CASE WHEN is_swept THEN (SELECT max(at) FROM credence.last_sweep) END AS checked_at
FROM credence.queued_cases, LATERAL (
    SELECT decision_seq, verdict, reasons, answers_changed, sources_changed, unknowns_changed, oversight_changed,
        agent_changed, held_now, reviewed_at, reviewed_by, review_verdict, needs_review
    FROM credence.standings WHERE is_swept AND standings.case_id = queued_cases.case_id
    UNION ALL
    SELECT * FROM credence.standing_of(case_id) WHERE NOT is_swept AND needs_review
    OFFSET 0) AS judged;

COMMENT ON VIEW credence_reports.review_queue IS 'The rows of standing that need review, found without reading every case';

CREATE VIEW credence_reports.feed WITH (security_barrier) AS
SELECT * FROM credence.feed
WHERE CASE WHEN credence.plans_for_few_cases() THEN case_id = ANY (ARRAY(TABLE credence.reached_cases))
    ELSE (SELECT credence.reads_every_case()) OR credence.can_see(case_id) END
ORDER BY position;

COMMENT ON VIEW credence_reports.feed IS
    'What happened to decisions, proposals, holds and corrections, numbered by credence_sweep() for programs to follow';

CREATE OR REPLACE VIEW credence_reports.answers AS
SELECT case_id, subject, key, value, value #>> '{}' AS value_text,
    credence.as_number(value) AS value_number, status, tied, indeterminate
FROM credence.live_cases, credence.live_answers(case_id);

CREATE OR REPLACE VIEW credence_reports.changes AS
SELECT case_id, seq, at, trigger, section, change, subject, key, ref, name, field,
    before, before #>> '{}' AS before_text,
    credence.as_number(before) AS before_number,
    after, after #>> '{}' AS after_text,
    credence.as_number(after) AS after_number
FROM credence.reached_cases, credence.changes_of(case_id);

CREATE OR REPLACE VIEW credence_reports.holds AS
SELECT * FROM credence.reached_cases, credence.holds_of(case_id);

CREATE VIEW credence_reports.proposals AS
SELECT *, detail::text AS detail_text, scope::text AS scope_text
FROM credence.reached_cases, credence.proposals_of(case_id);

COMMENT ON VIEW credence_reports.proposals IS 'Each time that an agent asked before acting, with the answer';

CREATE VIEW credence_reports.reviews AS
SELECT * FROM credence.reached_cases, credence.reviews_of(case_id);

COMMENT ON VIEW credence_reports.reviews IS 'Every review that was ever made';

DO $$
DECLARE
    described record;
BEGIN
    FOR described IN
        WITH comments (name, comment) AS (VALUES
            ('after', 'What it became'),
            ('agent_changed', 'Whether the meta frozen last differs from the decision''s; it does not move the verdict'),
            ('amended_at', 'When a recorded column of the row last changed'),
            ('amended_content', 'The row after its last amendment, as {row}; NULL if never amended, or erased'),
            ('answered_at', 'When a person answered; NULL while nobody has'),
            ('answered_by', 'The role that answered'),
            ('answers_changed', 'Whether an answer in the scope has another value or status; NULL if not known'),
            ('assumed_answers', 'How many effective answers were only assumed; NULL if erased'),
            ('at', 'When the later state was frozen'),
            ('autonomy', 'Whether the agent may act alone: permitted, denied or undetermined; NULL if not known'),
            ('before', 'What it was'),
            ('case_id', 'The case'),
            ('cases.held', 'Whether a hold is in force; NULL if that is not recorded, or the case cannot be frozen'),
            ('change', 'added, removed, changed or indeterminate'),
            ('checked_at', 'The time of the last sweep; NULL if the case has changed since, and so was judged just now'),
            ('content', 'What was decided, as {row, outcome, scope}; NULL if not recorded, or erased'),
            ('decided_at', 'When the decision was made, by the server''s clock'),
            ('decided_by', 'The role that made the decision'),
            ('decision_key', 'The primary key of the row that had the decision'),
            ('decision_seq', 'With case_id, names the decision: the seq of its decision.recorded in the journal'),
            ('decision_sources.meta', 'The meta of the source, such as its revision'),
            ('decision_table', 'The table that had the decision, under its name at the time'),
            ('decisions', 'How many decisions were ever recorded for the case'),
            ('decisions.held', 'Whether the case was held when the decision was made; NULL if not recorded'),
            ('decisions.meta', 'The meta of the snapshot, such as the model and the prompt'),
            ('deleted_at', 'When the row was deleted'),
            ('detail', 'The terms: the detail that was approved, or else the proposed one; NULL if none, or erased'),
            ('edited', 'Whether the hold was edited while in force, so that a later row has its new words'),
            ('erased', 'Whether the case was erased after this decision'),
            ('event', 'The journal''s name for what happened, or review.needed'),
            ('feed.at', 'When it happened; for review.needed, when the sweep found it'),
            ('feed.decision_seq', 'With case_id, names the decision that it is about; NULL if it is about none'),
            ('feed.seq', 'The seq of the event in the journal; NULL for review.needed'),
            ('feed.verdict', 'That of a review or an answer, or the standing that needs review; NULL if none, or erased'),
            ('field', 'Which part moved, for answers and oversight'),
            ('held_by', 'Who the hold says placed it; NULL if erased'),
            ('held_now', 'Whether a hold is in force; NULL if not known'),
            ('indeterminate', 'True in the one row that stands for a list that is not known, or not known whole'),
            ('intervention_point', 'Where the agent was stopped'),
            ('key', 'Which property of the subject'),
            ('kind', 'The kind of source; NULL if it is not described'),
            ('last_frozen_at', 'When the journal last recorded a new state of the case; NULL if never'),
            ('latest', 'Whether no later review of the same decision has replaced it'),
            ('mark', 'Why it needs a review even if it stands, such as held or autonomy denied; NULL if it is not marked'),
            ('model', 'The member model of the meta'),
            ('name', 'What people call the claim or the source'),
            ('needs_review', 'Whether it does not stand, or is marked and not reviewed; false if overturned or erased'),
            ('note', 'What the person wrote; NULL if nothing, or erased'),
            ('open_obligations', 'How many obligations the state has open; NULL if not known'),
            ('open_unknowns', 'How many findings the state has open; NULL if not known'),
            ('outcome', 'The value of the outcome column; NULL if the guard names none, or it was erased'),
            ('oversight_changed', 'Whether holds, blockers or autonomy changed; NULL if not known'),
            ('placed_at', 'When it was placed, by the server''s clock; NULL if it was only noticed later'),
            ('placed_by', 'The role that placed it; NULL if it was only noticed later'),
            ('position', 'Increases from row to row, with gaps; no row appears later with a lower one'),
            ('proposal_seq', 'With case_id, names the proposal: the seq of its proposal.made in the journal'),
            ('proposals.decision_seq', 'The decision that used the approval; NULL if none has'),
            ('proposals.outcome', 'What the agent asked to decide; NULL if erased'),
            ('proposals.reason', 'Why the agent asked; NULL if it did not say, or erased'),
            ('proposals.status', 'waiting, rejected, approved, used, or void if the case has changed or was erased'),
            ('proposed_at', 'When the agent asked, by the server''s clock'),
            ('proposed_by', 'The role that asked'),
            ('reason', 'Why the case was held; NULL if erased'),
            ('reasons', 'What changed or could not be compared, in words'),
            ('ref', 'The ref of the item; NULL if it has none, or it was erased'),
            ('released', 'Whether it has been released'),
            ('released_as', 'The role that released it; NULL if in force, or if that was only noticed later'),
            ('released_at', 'When it was released; NULL if in force, or if that was only noticed later'),
            ('released_by', 'Who the hold says released it'),
            ('removed', 'Whether its row vanished instead of being released'),
            ('review_seq', 'With case_id, names the review: the seq of its decision.reviewed in the journal'),
            ('review_verdict', 'upheld or overturned; NULL without a review, or if that was erased'),
            ('reviewed_at', 'When the decision was last reviewed; NULL if never, or if it was amended after it was upheld'),
            ('reviewed_by', 'The role that reviewed it'),
            ('reviews.reviewed_at', 'When the review was made, by the server''s clock'),
            ('reviews.snapshot_id', 'The state that the reviewer read'),
            ('reviews.verdict', 'upheld or overturned; NULL if erased'),
            ('scope', 'What an approval depends on, as the agent chose; NULL for the whole case, or if erased'),
            ('section', 'Which part of the case; everything, if one of the two states was erased'),
            ('seq', 'The seq of the later freeze in the journal'),
            ('snapshot_id', 'The snapshot that the decision rests on'),
            ('source_ref', 'The ref of the source'),
            ('sources_changed', 'Whether the claims in the scope cite other sources; NULL if not known'),
            ('status', 'The highest status among the claims: assumed, inferred, reported or verified'),
            ('subject', 'What the answer or the change is about'),
            ('superseded_at', 'When the row got another decision, or left the outcomes'),
            ('tied', 'Whether several values have that status'),
            ('tied_answers', 'How many effective answers had several values of equal status; NULL if erased'),
            ('trigger', 'What caused the later freeze'),
            ('unknowns_changed', 'Whether the open findings in the scope changed; NULL if not known'),
            ('uri', 'Where the source is; NULL if it is not described'),
            ('value', 'The effective value; an array of the values if they are tied'),
            ('verdict', 'stands, changed or indeterminate'))
        SELECT relname, attname, coalesce(
            (SELECT comment FROM comments WHERE name = relname || '.' || attname),
            (SELECT comment FROM comments WHERE name = attname),
            'The column ' || substring(attname FROM '^(.*)_text$') || ', as text',
            'The column ' || substring(attname FROM '^(.*)_number$') || ', if it is one number of at most 28 digits') AS comment
        FROM pg_catalog.pg_class JOIN pg_catalog.pg_attribute ON attrelid = pg_class.oid
        WHERE relnamespace = 'credence_reports'::regnamespace
    LOOP
        EXECUTE pg_catalog.format('COMMENT ON COLUMN credence_reports.%I.%I IS %L',
            described.relname, described.attname, described.comment);
    END LOOP;
END $$;

CREATE FUNCTION credence.about_case(case_id text, question jsonb)
RETURNS text LANGUAGE c STABLE COST 1000 SET search_path = pg_catalog, pg_temp
AS 'MODULE_PATHNAME', 'credence_about_case';

COMMENT ON FUNCTION credence.about_case IS 'Internal: what a page shows of a case that the caller reaches';

CREATE FUNCTION credence.waiting_proposals(of_case text)
RETURNS TABLE (case_id text, seq bigint, at timestamptz, outcome text, snapshot_id text)
LANGUAGE c STABLE ROWS 100 SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'credence_waiting_proposals';

COMMENT ON FUNCTION credence.waiting_proposals IS
    'Internal: the proposals that are neither answered nor erased, in one of the caller''s cases, or for NULL in all';

CREATE FUNCTION credence.queue_lags()
RETURNS text LANGUAGE c STABLE SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'credence_queue_lags';

COMMENT ON FUNCTION credence.queue_lags IS
    'Internal: NULL if the review queue follows every change at once; else whether the last sweep is recent or old';

CREATE FUNCTION credence.check_meta(meta jsonb)
RETURNS void LANGUAGE c IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp
AS 'MODULE_PATHNAME', 'credence_check_meta';

COMMENT ON FUNCTION credence.check_meta IS 'Internal: the same, for the meta of a source';

CREATE OR REPLACE FUNCTION credence.claim_status(status text) RETURNS text
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    plain constant text := lower(btrim(status, E' \t\r\n\u00a0') COLLATE "C");
BEGIN
    IF plain NOT IN ('assumed', 'inferred', 'reported', 'verified') THEN
        RAISE EXCEPTION 'unknown status %', credence.quoted(status)
            USING ERRCODE = '22023', HINT = 'A status is assumed, inferred, reported or verified.';
    END IF;
    RETURN plain;
END $$;

CREATE OR REPLACE FUNCTION credence.prepare_source() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    content_ref constant text := @extschema@.credence_source_ref(NEW.kind, NEW.uri, NEW.meta);
BEGIN
    PERFORM credence.check_meta(NEW.meta);
    IF NEW.ref <> content_ref THEN
        RAISE EXCEPTION 'source ref % does not match its kind, uri and meta', credence.quoted(NEW.ref)
            USING ERRCODE = '22023', HINT = 'Leave the ref out, and it is filled in.';
    END IF;
    NEW.ref := content_ref;
    NEW.meta := coalesce(NEW.meta, '{}');
    RETURN NEW;
END $$;

CREATE FUNCTION credence.clock_skew() RETURNS interval
LANGUAGE sql IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$ SELECT interval '5 minutes' $$;

COMMENT ON FUNCTION credence.clock_skew IS 'Internal: how far a client''s clock may be ahead of the server''s';

CREATE FUNCTION credence.refuse_future_end() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    ends constant jsonb := to_jsonb(NEW) -> TG_ARGV[0];
BEGIN
    IF (ends #>> '{}')::timestamptz > clock_timestamp() + credence.clock_skew()
        AND ends IS DISTINCT FROM to_jsonb(OLD) -> TG_ARGV[0]
    THEN
        RAISE EXCEPTION '% of % must not be in the future', TG_ARGV[0], TG_RELID::regclass USING ERRCODE = '22023',
            DETAIL = format('A row ends as soon as that column is set, and not at %s.', ends #>> '{}'),
            HINT = 'Leave it NULL, and set it when that time comes.';
    END IF;
    RETURN NEW;
END $$;

COMMENT ON FUNCTION credence.refuse_future_end IS 'Internal: refuses a future time in the column given as its argument';

CREATE OR REPLACE FUNCTION credence.allow_only_release() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$ BEGIN
    -- Right after an erasure, an administrator may blank the words of a hold that was released.
    IF (NEW.case_id, NEW.ref, NEW.placed_at, NEW.released_at) = (OLD.case_id, OLD.ref, OLD.placed_at, OLD.released_at)
        AND concat(NEW.held_by, NEW.reason, NEW.intervention_point, NEW.released_by) = ''
        AND pg_has_role((SELECT relowner FROM pg_class WHERE oid = 'credence.snapshots'::regclass), 'USAGE')
    THEN
        IF (SELECT event FROM credence.events WHERE case_id = OLD.case_id ORDER BY seq DESC LIMIT 1) = 'case.erased' THEN
            RETURN NEW;
        END IF;
    END IF;
    IF (NEW.case_id, NEW.ref, NEW.held_by, NEW.reason, NEW.intervention_point, NEW.placed_at)
        IS DISTINCT FROM (OLD.case_id, OLD.ref, OLD.held_by, OLD.reason, OLD.intervention_point, OLD.placed_at)
    THEN
        RAISE EXCEPTION 'hold % cannot be edited', credence.quoted(OLD.ref)
            USING ERRCODE = '55000', HINT = 'Release it, and place another.';
    ELSIF OLD.released_at IS NOT NULL
        AND (NEW.released_at, NEW.released_by) IS DISTINCT FROM (OLD.released_at, OLD.released_by)
    THEN
        RAISE EXCEPTION 'hold % was released, and a release is final', credence.quoted(OLD.ref)
            USING ERRCODE = '55000', HINT = 'Place a new hold.';
    END IF;
    RETURN NEW;
END $$;

CREATE FUNCTION credence.correction_in_the_way(
    case_id text, kind text, changed text, subject text DEFAULT NULL, key text DEFAULT NULL, value jsonb DEFAULT NULL,
    status text DEFAULT NULL)
RETURNS text LANGUAGE c VOLATILE SET search_path = pg_catalog, pg_temp
AS 'MODULE_PATHNAME', 'credence_correction_in_the_way';

COMMENT ON FUNCTION credence.correction_in_the_way IS 'Internal: the correction that a write would undo, in words, or NULL';

CREATE FUNCTION credence.refuse_agent(forbidden text, item text DEFAULT NULL, correction text DEFAULT NULL) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$ BEGIN
    RAISE EXCEPTION 'permission denied to %', coalesce(forbidden, 'undo a person''s correction') USING ERRCODE = '42501',
        DETAIL = concat_ws(' ', format('The role %I acts as an agent.', current_user), item, correction),
        HINT = 'Only a person may. Leave it out.';
END $$;

COMMENT ON FUNCTION credence.refuse_agent IS 'Internal: refuses what is forbidden, or else what would undo a correction';

CREATE FUNCTION credence.limit_claims() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    correction constant text := coalesce(
        CASE WHEN TG_OP <> 'DELETE' AND NEW.withdrawn_at IS NULL THEN
            credence.correction_in_the_way(NEW.case_id, 'claim', NULL, NEW.subject, NEW.key, NEW.value, NEW.status) END,
        CASE WHEN TG_OP <> 'INSERT' THEN credence.correction_in_the_way(OLD.case_id, 'claim', OLD.ref) END);
BEGIN
    IF correction IS NOT NULL OR 'verified' IN (OLD.status, NEW.status) THEN
        PERFORM credence.refuse_agent(
            CASE 'verified' WHEN OLD.status THEN 'change a verified claim' WHEN NEW.status THEN 'verify a claim' END,
            format('It is about the claim %s / %s = %s%s.', credence.quoted(coalesce(OLD.subject, NEW.subject)),
                credence.quoted(coalesce(OLD.key, NEW.key)), left(coalesce(OLD.value, NEW.value)::text, 100),
                CASE WHEN OLD.withdrawn_at IS NOT NULL THEN ', which was withdrawn' END),
            correction)
        WHERE (NEW *= OLD) IS NOT TRUE;
    END IF;
    RETURN NULL;
END $$;

COMMENT ON FUNCTION credence.limit_claims IS 'Internal: keeps an agent from verified claims and from corrected ones';

CREATE FUNCTION credence.limit_evidence() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    cited text[];
    is_verified boolean;
    correction text;
BEGIN
    PERFORM set_config('search_path', format('%I, pg_temp', TG_TABLE_SCHEMA), true);
    FOREACH cited SLICE 1 IN ARRAY ARRAY[[OLD.case_id, OLD.claim_ref], [NEW.case_id, NEW.claim_ref]] LOOP
        CONTINUE WHEN cited[2] IS NULL;
        -- This waits for a person who is verifying the claim right now. It passes over what a policy keeps from UPDATE.
        SELECT status = 'verified' INTO is_verified FROM claims WHERE (case_id, ref) = (cited[1], cited[2]) FOR SHARE;
        IF NOT FOUND THEN
            is_verified := NOT EXISTS (
                SELECT FROM claims WHERE (case_id, ref) = (cited[1], cited[2]) AND status <> 'verified');
        END IF;
        correction := credence.correction_in_the_way(cited[1], 'claim', cited[2]);
        IF is_verified OR correction IS NOT NULL THEN
            PERFORM credence.refuse_agent(
                CASE WHEN is_verified THEN 'change the evidence of a verified claim' END, NULL, correction)
            WHERE (NEW *= OLD) IS NOT TRUE;
        END IF;
    END LOOP;
    RETURN NULL;
END $$;

COMMENT ON FUNCTION credence.limit_evidence IS 'Internal: keeps an agent from the evidence of those claims';

CREATE FUNCTION credence.limit_open_items() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    kind constant text := TG_ARGV[0];
    correction text;
BEGIN
    IF NEW.status = 'open' AND kind = 'unknown' THEN
        correction := credence.correction_in_the_way(NEW.case_id, kind, NULL, NEW.subject, NEW.key, to_jsonb(NEW.summary));
    ELSIF NEW.status = 'open' THEN
        correction := credence.correction_in_the_way(NEW.case_id, kind, NULL, value => to_jsonb(NEW.description));
    END IF;
    IF correction IS NULL AND TG_OP <> 'INSERT' THEN
        correction := credence.correction_in_the_way(OLD.case_id, kind, OLD.ref);
    END IF;
    IF correction IS NOT NULL THEN
        PERFORM credence.refuse_agent(
            NULL, format('It is about the %s %s.', kind, credence.quoted(coalesce(OLD.ref, NEW.ref))), correction)
        WHERE (NEW *= OLD) IS NOT TRUE;
    END IF;
    RETURN NULL;
END $$;

COMMENT ON FUNCTION credence.limit_open_items IS 'Internal: keeps an agent from corrected items, of the kind named';

CREATE FUNCTION credence.limit_agent() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    ledger_table constant text := TG_ARGV[0];
    forbidden text;
    given jsonb;
    allowed jsonb;
BEGIN
    IF TG_OP = 'TRUNCATE' THEN
        forbidden := CASE WHEN NOT credence.is_test_database() THEN 'truncate ' || TG_RELID::regclass END;
    ELSIF TG_OP = 'UPDATE' AND NEW *= OLD THEN
        RETURN NEW;
    ELSIF ledger_table = 'steps' THEN
        forbidden := CASE WHEN 'erase_case' IN (OLD.call, NEW.call) THEN 'say whether a case was erased' END;
    ELSIF ledger_table = 'holds' THEN
        forbidden := CASE WHEN TG_OP <> 'INSERT' OR NEW.released_at IS NOT NULL THEN 'release a hold' END;
    ELSIF ledger_table = 'blockers' THEN
        forbidden := CASE WHEN TG_OP <> 'INSERT' THEN 'clear a blocker' END;
    ELSIF TG_OP = 'DELETE' OR OLD.case_id <> NEW.case_id THEN
        forbidden := 'delete or rename a case';
    ELSE
        -- A default of true or false is the word of the table's owner.
        given := to_jsonb(NEW) -> 'autonomous';
        allowed := coalesce(to_jsonb(OLD) -> 'autonomous', (
            SELECT written::jsonb
            FROM pg_attrdef JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum),
                pg_get_expr(adbin, adrelid) AS written
            WHERE adrelid = TG_RELID AND attname = 'autonomous' AND written IN ('true', 'false')), 'null');
        forbidden := CASE WHEN allowed <> 'true' AND given NOT IN ('false', allowed) THEN 'give a case autonomy' END;
    END IF;
    IF forbidden IS NOT NULL THEN
        PERFORM credence.refuse_agent(forbidden);
    END IF;
    RETURN coalesce(NEW, OLD);
END $$;

COMMENT ON FUNCTION credence.limit_agent IS 'Internal: keeps an agent from undoing what a person said, in the table named';

CREATE FUNCTION credence.add_source(schema_name text, kind text, uri text, meta jsonb) RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$ BEGIN
    PERFORM set_config('search_path', format('%I, pg_temp', schema_name), true);
    INSERT INTO sources (kind, uri, meta) VALUES ($2, $3, $4) ON CONFLICT DO NOTHING;
    RETURN @extschema@.credence_source_ref($2, $3, $4);
END $$;

COMMENT ON FUNCTION credence.add_source IS 'Internal: the body of ledger.add_source';

CREATE FUNCTION credence.bring_back_claim(schema_name text, case_id text, ref text, status text, detail jsonb) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$ BEGIN
    PERFORM set_config('search_path', format('%I, pg_temp', schema_name), true);
    UPDATE claims AS claim SET withdrawn_at = NULL, status = coalesce($4, 'reported'), detail = $5
    WHERE (claim.case_id, claim.ref) = ($2, $3) AND withdrawn_at IS NOT NULL;
    IF FOUND AND to_regclass(format('%I.evidence', schema_name)) IS NOT NULL THEN
        UPDATE evidence AS link SET retracted_at = now() WHERE (link.case_id, claim_ref) = ($2, $3) AND retracted_at IS NULL;
    END IF;
END $$;

COMMENT ON FUNCTION credence.bring_back_claim IS 'Internal: puts a claim in force again, if it is withdrawn';

CREATE FUNCTION credence.assert_claim(
    schema_name text, case_id text, subject text, key text, value jsonb, status text, sources text[])
RETURNS text LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    asserted text;
    is_withdrawn boolean;
BEGIN
    PERFORM credence.require_argument('case_id', $2), credence.require_argument('subject', $3),
        credence.require_argument('key', $4), credence.require_argument('value', $5);
    PERFORM set_config('search_path', format('%I, pg_temp', schema_name), true);
    INSERT INTO claims AS claim (case_id, subject, key, value, status)
    VALUES ($2, $3, $4, $5, coalesce($6, 'reported'))
    ON CONFLICT ON CONSTRAINT claims_pkey DO UPDATE SET
        status = CASE WHEN $6 IS NULL OR claim.withdrawn_at IS NOT NULL THEN claim.status ELSE excluded.status END
    RETURNING claim.ref, withdrawn_at IS NOT NULL INTO asserted, is_withdrawn;
    IF is_withdrawn THEN
        PERFORM credence.bring_back_claim(schema_name, $2, asserted, $6, NULL);
    END IF;
    IF cardinality($7) > 0 THEN
        INSERT INTO evidence AS link (case_id, claim_ref, source_ref) SELECT DISTINCT $2, asserted, unnest($7)
        ON CONFLICT ON CONSTRAINT evidence_pkey DO UPDATE SET retracted_at = NULL WHERE link.retracted_at IS NOT NULL;
    END IF;
    RETURN asserted;
END $$;

COMMENT ON FUNCTION credence.assert_claim IS 'Internal: the body of ledger.assert_claim';

CREATE FUNCTION credence.assert_detailed_claim(
    schema_name text, case_id text, subject text, key text, value jsonb, detail jsonb, sources text[], status text)
RETURNS text LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    asserted text;
BEGIN
    PERFORM set_config('search_path', format('%I, pg_temp', schema_name), true);
    -- This is the ledger's own function, so that what the user has added to it applies here too.
    asserted := assert_claim($2, $3, $4, $5, $8, $7);
    UPDATE claims AS claim SET detail = $6
    WHERE (claim.case_id, claim.ref) = ($2, asserted) AND claim.detail IS DISTINCT FROM $6;
    RETURN asserted;
END $$;

COMMENT ON FUNCTION credence.assert_detailed_claim IS 'Internal: the body of ledger.assert_claim with a detail';

CREATE FUNCTION credence.withdraw_claim(schema_name text, case_id text, ref text) RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$ BEGIN
    PERFORM credence.require_argument('case_id', $2), credence.require_argument('ref', $3);
    PERFORM set_config('search_path', format('%I, pg_temp', schema_name), true);
    UPDATE claims AS claim SET withdrawn_at = now() WHERE (claim.case_id, claim.ref) = ($2, $3) AND withdrawn_at IS NULL;
    IF NOT FOUND AND NOT EXISTS (
        SELECT FROM claims AS claim WHERE (claim.case_id, claim.ref) = ($2, $3) AND withdrawn_at IS NOT NULL)
    THEN
        RAISE EXCEPTION 'case % has no claim %', credence.quoted($2), credence.quoted($3) USING ERRCODE = 'P0002';
    END IF;
    RETURN FOUND;
END $$;

COMMENT ON FUNCTION credence.withdraw_claim IS 'Internal: the body of ledger.withdraw_claim';

CREATE FUNCTION credence.place_hold(schema_name text, case_id text, held_by text, reason text, intervention_point text)
RETURNS text LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    placed text;
BEGIN
    PERFORM credence.require_argument('case_id', $2), credence.require_argument('held_by', $3),
        credence.require_argument('reason', $4);
    PERFORM set_config('search_path', format('%I, pg_temp', schema_name), true);
    INSERT INTO holds (case_id, held_by, reason, intervention_point) VALUES ($2, $3, $4, $5) RETURNING ref INTO placed;
    RETURN placed;
END $$;

COMMENT ON FUNCTION credence.place_hold IS 'Internal: the body of ledger.place_hold';

CREATE FUNCTION credence.release_hold(schema_name text, case_id text, ref text, released_by text) RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$ BEGIN
    PERFORM credence.require_argument('case_id', $2), credence.require_argument('ref', $3),
        credence.require_argument('released_by', $4);
    PERFORM set_config('search_path', format('%I, pg_temp', schema_name), true);
    UPDATE holds AS hold SET released_at = now(), released_by = $4
    WHERE (hold.case_id, hold.ref) = ($2, $3) AND released_at IS NULL;
    IF NOT FOUND AND NOT EXISTS (
        SELECT FROM holds AS hold WHERE (hold.case_id, hold.ref) = ($2, $3) AND released_at IS NOT NULL)
    THEN
        RAISE EXCEPTION 'case % has no hold %', credence.quoted($2), credence.quoted($3) USING ERRCODE = 'P0002';
    END IF;
    RETURN FOUND;
END $$;

COMMENT ON FUNCTION credence.release_hold IS 'Internal: the body of ledger.release_hold';

CREATE FUNCTION credence.tidy_changes(changes jsonb)
RETURNS jsonb LANGUAGE c IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp
AS 'MODULE_PATHNAME', 'credence_tidy_changes';

COMMENT ON FUNCTION credence.tidy_changes IS 'Internal: a batch without its blanks; refuses one that is malformed';

CREATE FUNCTION credence.fingerprint(changes jsonb)
RETURNS text LANGUAGE c IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp
AS 'MODULE_PATHNAME', 'credence_fingerprint';

COMMENT ON FUNCTION credence.fingerprint IS 'Internal: the hash of what a tidy batch means';

CREATE FUNCTION credence.respell(changes jsonb, known jsonb)
RETURNS jsonb LANGUAGE c IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp
AS 'MODULE_PATHNAME', 'credence_respell';

COMMENT ON FUNCTION credence.respell IS 'Internal: a tidy batch with the known spellings of its subjects and keys';

CREATE FUNCTION credence.spelled_as_in_case(schema_name text, case_id text, changes jsonb) RETURNS jsonb
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    has_claims constant boolean := has_table_privilege(to_regclass(format('%I.claims', schema_name)), 'SELECT');
    given jsonb;
    known jsonb := '[]';
BEGIN
    IF NOT changes ?| '{claims, unknowns}' THEN
        RETURN changes;
    END IF;
    PERFORM set_config('search_path', format('%I, pg_temp', schema_name), true);
    -- A name that is in force keeps its spelling. Where all are, the case's withdrawn claims need not be read.
    IF has_claims THEN
        IF NOT EXISTS (
            SELECT subject, key
            FROM jsonb_to_recordset(coalesce(changes -> 'claims', '[]') || coalesce(changes -> 'unknowns', '[]'))
                AS (subject text, key text)
            WHERE coalesce(subject, key) IS NOT NULL
            EXCEPT SELECT subject, key FROM claims WHERE claims.case_id = $2 AND withdrawn_at IS NULL)
        THEN
            RETURN changes;
        END IF;
    END IF;
    SELECT jsonb_object_agg(credence.folded(name), true) INTO given
    FROM unnest('{claims, unknowns}'::text[]) AS list, jsonb_array_elements(changes -> list) AS item,
        unnest(ARRAY[item ->> 'subject', item ->> 'key']) AS name
    WHERE name IS NOT NULL;
    -- Names that the batch does not give are left out, so that the list does not grow with the case.
    IF has_claims THEN
        known := to_jsonb(ARRAY(
            SELECT jsonb_build_array(subject, key, bool_or(in_force)) FROM (
                SELECT CASE WHEN given ? credence.folded(subject) THEN subject END,
                    CASE WHEN given ? credence.folded(key) THEN key END,
                    bool_or(withdrawn_at IS NULL), bool_or(status = 'verified'), min(asserted_at)
                FROM claims WHERE claims.case_id = $2 GROUP BY claims.subject, claims.key
                ) AS names (subject, key, in_force, verified, first_at)
            GROUP BY subject, key
            ORDER BY bool_or(in_force) DESC, bool_or(verified) DESC, min(first_at), subject COLLATE "C", key COLLATE "C"));
    END IF;
    IF has_table_privilege(to_regclass(format('%I.findings', schema_name)), 'SELECT') THEN
        known := known || to_jsonb(ARRAY(
            SELECT DISTINCT jsonb_build_array(CASE WHEN given ? credence.folded(subject) THEN subject END,
                CASE WHEN given ? credence.folded(key) THEN key END, false)
            FROM findings WHERE findings.case_id = $2 AND status = 'open' ORDER BY 1));
    END IF;
    RETURN credence.respell(changes, known);
END $$;

COMMENT ON FUNCTION credence.spelled_as_in_case IS 'Internal: a tidy batch with its case''s spelling of subjects and keys';

CREATE OR REPLACE FUNCTION credence.refs_of_changes(changes jsonb)
RETURNS jsonb LANGUAGE c VOLATILE SET search_path = pg_catalog, pg_temp
AS 'MODULE_PATHNAME', 'credence_refs_of_changes';

CREATE FUNCTION credence.plan_claims(changes jsonb)
RETURNS jsonb LANGUAGE c IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp
AS 'MODULE_PATHNAME', 'credence_plan_claims';

COMMENT ON FUNCTION credence.plan_claims IS 'Internal: a tidy batch''s claims, arranged for credence.apply_claims';

CREATE FUNCTION credence.require_not_erased(schema_name text, case_id text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$ BEGIN
    PERFORM set_config('search_path', format('%I, pg_temp', schema_name), true);
    PERFORM FROM steps WHERE (steps.case_id, call) = ($2, 'erase_case') ORDER BY step LIMIT 1;
    IF FOUND THEN
        RAISE EXCEPTION 'case % was erased', credence.quoted(case_id)
            USING ERRCODE = '55000', HINT = 'Nothing more is recorded for it. New work needs a new case.';
    END IF;
END $$;

COMMENT ON FUNCTION credence.require_not_erased IS 'Internal: refuses a case that was cleared from the ledger';

CREATE FUNCTION credence.enter_step(
    schema_name text, case_id text, call text, step text, fingerprint text, changes jsonb DEFAULT NULL,
    OUT is_replay boolean, OUT first_fingerprint text, OUT refs jsonb, OUT spelled jsonb)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    next_turn bigint;
    lost_turn bigint;
BEGIN
    PERFORM set_config('search_path', format('%I, pg_temp', schema_name), true);
    IF octet_length(step) NOT BETWEEN 1 AND 1000 THEN
        RAISE EXCEPTION 'a step must have 1 to 1000 bytes, not %', octet_length(step) USING ERRCODE = '22023';
    ELSIF NOT EXISTS (SELECT FROM cases WHERE cases.case_id = $2) THEN
        RAISE EXCEPTION 'case % does not exist', credence.quoted(case_id)
            USING ERRCODE = 'P0002', HINT = 'Check the id. To create the case, give the change "open" a title.';
    END IF;
    LOOP
        -- Both are read at one instant, so that a lost turn is followed by a higher one or by the step itself.
        SELECT taken.step IS NOT NULL, taken.request_hash, taken.result, last.turn + 1
        INTO is_replay, first_fingerprint, refs, next_turn
        FROM coalesce(
            (SELECT turn FROM steps WHERE steps.case_id = $2 AND turn IS NOT NULL ORDER BY turn DESC LIMIT 1),
            0) AS last (turn)
        LEFT JOIN (
            SELECT steps.step, request_hash, result FROM steps
            WHERE (steps.case_id, steps.call) = ($2, $3) AND steps.step BETWEEN $4 AND $4 ORDER BY steps.step LIMIT 1
            ) AS taken ON true;
        EXIT WHEN is_replay;
        IF next_turn = lost_turn THEN
            RAISE EXCEPTION 'a policy hides some of the steps of case %', credence.quoted(case_id) USING ERRCODE = '42501';
        ELSIF changes IS NOT NULL THEN
            spelled := credence.spelled_as_in_case(schema_name, case_id, changes);
            refs := credence.refs_of_changes(spelled);
        END IF;
        INSERT INTO steps (case_id, call, step, turn, request_hash, result)
        VALUES ($2, $3, $4, CASE WHEN $3 <> 'decide' THEN next_turn END, $5, refs) ON CONFLICT DO NOTHING;
        EXIT WHEN FOUND;
        lost_turn := next_turn;
    END LOOP;
    -- A trigger refuses a new step of a case that was cleared, once the upgrade has added it. A replay writes nothing.
    IF is_replay OR @extschema@.credence_format() < 3 THEN
        PERFORM credence.require_not_erased(schema_name, case_id);
    END IF;
END $$;

COMMENT ON FUNCTION credence.enter_step IS 'Internal: notes a step with the refs of its batch, or finds it taken';

CREATE FUNCTION credence.refuse_other_work(case_id text, step text, work text, first_result jsonb) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$ BEGIN
    RAISE EXCEPTION 'step % of case % was already taken, with %', credence.quoted(step), credence.quoted(case_id), work
        USING ERRCODE = 'CR003', DETAIL = coalesce(first_result, 'null')::text,
            HINT = 'What was recorded first stays. Read the case, and go on from there.';
END $$;

COMMENT ON FUNCTION credence.refuse_other_work IS 'Internal: refuses a step that was used for other work';

CREATE FUNCTION credence.apply_claims(schema_name text, case_id text, plan jsonb) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    weakest_first constant text[] := '{assumed, inferred, reported, verified}';
    is_agent constant boolean := credence.is_agent(quote_ident(current_user)::regrole)
        OR current_setting('credence.as_agent', true) IS NOT DISTINCT FROM 'on';
    rounds constant jsonb := plan -> 'rounds';
    replacing constant jsonb := plan -> 'replacing';
    safe_until constant jsonb := plan -> 'safeUntil';
    batch jsonb;
    keep_status jsonb;
    -- The claims that a person has set or verified. An agent may assert one again without an error, but nothing is
    -- written for it.
    settled jsonb := '{}';
    verified text[] := '{}';
    written jsonb;
    unwritten record;
BEGIN
    PERFORM set_config('search_path', format('%I, pg_temp', schema_name), true);
    FOR round IN 0..jsonb_array_length(rounds) - 1 LOOP
        batch := rounds -> round -> 'claims';
        keep_status := rounds -> round -> 'keepStatus';
        IF is_agent AND round = 0 THEN
            SELECT coalesce(jsonb_object_agg(ref, true), '{}') INTO settled
            FROM jsonb_to_recordset(batch) AS given (ref text), LATERAL (
                SELECT FROM claims WHERE (claims.case_id, claims.ref) = ($2, given.ref) AND withdrawn_at IS NULL
                    AND credence.correction_in_the_way($2, 'claim', claims.ref) IS NOT NULL FOR SHARE) AS corrected;
        END IF;
        -- A claim that is in force with a stronger status is filtered out before the upsert, since an upsert checks the
        -- user's policies even if its own WHERE is false. That WHERE covers a claim that is verified meanwhile.
        WITH upserted AS (
            INSERT INTO claims AS claim (case_id, subject, key, value, status, detail)
            SELECT $2, item ->> 'subject', item ->> 'key', item -> 'value', coalesce(item ->> 'status', 'reported'),
                item -> 'detail'
            FROM jsonb_array_elements(batch) AS item
            WHERE NOT settled ? (item ->> 'ref') AND NOT EXISTS (
                SELECT FROM claims WHERE (claims.case_id, ref) = ($2, item ->> 'ref') AND withdrawn_at IS NULL
                    AND array_position(weakest_first, status)
                        > array_position(weakest_first, coalesce(item ->> 'status', 'reported'))
                OFFSET 0)
            ON CONFLICT ON CONSTRAINT claims_pkey DO UPDATE SET
                status = CASE WHEN keep_status ? claim.ref THEN claim.status ELSE excluded.status END,
                detail = coalesce(excluded.detail, claim.detail)
            WHERE claim.withdrawn_at IS NULL
                AND array_position(weakest_first, claim.status) <= array_position(weakest_first, excluded.status)
            RETURNING ref)
        SELECT coalesce(jsonb_object_agg(ref, true), '{}') INTO written FROM upserted;
        FOR unwritten IN
            SELECT item ->> 'ref' AS ref, item FROM jsonb_array_elements(batch) AS item
            WHERE NOT written ? (item ->> 'ref') AND NOT settled ? (item ->> 'ref')
        LOOP
            PERFORM credence.bring_back_claim(
                schema_name, $2, unwritten.ref, unwritten.item ->> 'status', unwritten.item -> 'detail');
            IF is_agent AND EXISTS (SELECT FROM claims WHERE (claims.case_id, ref, status) = ($2, unwritten.ref, 'verified'))
            THEN
                verified := verified || unwritten.ref;
            END IF;
        END LOOP;
    END LOOP;
    IF plan -> 'sources' <> '[]' THEN
        settled := settled || jsonb_object(verified, verified);
        WITH cited AS MATERIALIZED (
            SELECT add_source(source ->> 'kind', source ->> 'uri', coalesce(source -> 'meta', '{}')) AS ref, claims
            FROM jsonb_to_recordset(plan -> 'sources') AS (source jsonb, claims text[]) WHERE NOT settled ?& claims)
        INSERT INTO evidence AS link (case_id, claim_ref, source_ref)
        SELECT $2, claim, ref FROM cited, unnest(claims) AS claim WHERE NOT settled ? claim
        GROUP BY ref, claim ORDER BY ref, claim
        ON CONFLICT ON CONSTRAINT evidence_pkey DO UPDATE SET retracted_at = NULL WHERE link.retracted_at IS NOT NULL;
    END IF;
    IF replacing <> '{}' THEN
        UPDATE claims SET withdrawn_at = now()
        WHERE claims.case_id = $2 AND withdrawn_at IS NULL
            AND (replacing #> ARRAY[credence.folded(subject), credence.folded(key), status])::int
                > coalesce((safe_until -> ref)::int, -1);
    END IF;
END $$;

COMMENT ON FUNCTION credence.apply_claims IS 'Internal: puts the claims of a plan in force, and never lowers a status';

CREATE OR REPLACE FUNCTION credence.close_items(schema_name text, case_id text, member text, refs jsonb) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    kind record;
    given record;
    is_open boolean;
    whole_refs jsonb;
BEGIN
    SELECT *, format('%I.%I', schema_name, table_name) AS relation INTO kind FROM (VALUES
        ('withdraw', 'claim', 'claims', 'withdrawn_at IS NULL', 'withdrawn_at = now()'),
        ('resolve', 'unknown', 'findings', $w$status = 'open'$w$, $w$status = 'resolved'$w$),
        ('met', 'obligation', 'obligations', $w$status = 'open'$w$, $w$status = 'met'$w$)
        ) AS kinds (name, noun, table_name, in_force, closing) WHERE name = member;
    FOR given IN SELECT item #>> '{}' AS ref, place FROM credence.items_of(refs) WHERE item <> 'null' LOOP
        -- A brief shows a generated ref cut short. That is enough as long as it fits only one claim.
        IF member = 'withdraw' AND given.ref ~ '^claim:[0-9a-f]{12}$' THEN
            IF whole_refs IS NULL THEN
                EXECUTE format($q$SELECT coalesce(jsonb_object_agg(short, ref), '{}') FROM (
                    SELECT left(ref, 18) AS short, min(ref) AS ref FROM %s WHERE case_id = $1
                    GROUP BY 1 HAVING count(*) = 1) AS unambiguous$q$, kind.relation) INTO whole_refs USING case_id;
            END IF;
            given.ref := coalesce(whole_refs ->> given.ref, given.ref);
        END IF;
        EXECUTE format('UPDATE %s SET %s WHERE (case_id, ref) = ($1, $2) AND %s',
            kind.relation, kind.closing, kind.in_force) USING case_id, given.ref;
        EXECUTE format('SELECT %s FROM %s WHERE (case_id, ref) = ($1, $2)', kind.in_force, kind.relation)
        INTO is_open USING case_id, given.ref;
        IF is_open IS NULL THEN
            RAISE EXCEPTION 'case % has no % %', credence.quoted(case_id), kind.noun, credence.quoted(given.ref)
                USING ERRCODE = 'P0002', DETAIL = format('It is named at changes.%s[%s].', member, given.place),
                    HINT = 'Write a ref as a read shows it, without the square brackets.';
        ELSIF is_open THEN
            RAISE EXCEPTION 'permission denied to change % %', kind.noun, credence.quoted(given.ref)
                USING ERRCODE = '42501', DETAIL = format('A policy on %s protects it.', kind.relation);
        END IF;
    END LOOP;
END $$;

CREATE FUNCTION credence.write_changes(schema_name text, case_id text, changes jsonb, refs jsonb) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    unknowns constant jsonb := changes -> 'unknowns';
    unknown_refs constant jsonb := refs -> 'unknowns';
    owed constant jsonb := changes -> 'obligations';
    owed_refs constant jsonb := refs -> 'obligations';
    member text;
    failed_table text;
BEGIN
    PERFORM set_config('search_path', format('%I, pg_temp', schema_name), true);
    -- The erasure of another case may delete a source after we find it and before we cite it. Locking the source would
    -- need the right to UPDATE it, so instead the claims are written again, which adds it anew.
    FOR attempt IN 1..20 LOOP
        EXIT WHEN jsonb_typeof(changes -> 'claims') IS DISTINCT FROM 'array';
        BEGIN
            PERFORM credence.apply_claims(schema_name, case_id, credence.plan_claims(changes));
            EXIT;
        EXCEPTION WHEN foreign_key_violation THEN
            GET STACKED DIAGNOSTICS failed_table = TABLE_NAME;
            IF failed_table <> 'evidence' OR attempt = 20 THEN
                RAISE;
            END IF;
        END;
    END LOOP;
    FOR place IN 0..coalesce(jsonb_array_length(unknowns), 0) - 1 LOOP
        INSERT INTO findings (case_id, ref, summary, subject, key)
        VALUES ($2, unknown_refs ->> place, unknowns -> place ->> 'summary', unknowns -> place ->> 'subject',
            unknowns -> place ->> 'key')
        ON CONFLICT ON CONSTRAINT findings_pkey DO UPDATE SET
            summary = excluded.summary, subject = excluded.subject, key = excluded.key, status = 'open', reason = NULL;
    END LOOP;
    FOR place IN 0..coalesce(jsonb_array_length(owed), 0) - 1 LOOP
        INSERT INTO obligations (case_id, ref, description, owed_by, due_at)
        VALUES ($2, owed_refs ->> place, owed -> place ->> 'description', owed -> place ->> 'owedBy',
            (owed -> place ->> 'dueAt')::timestamptz)
        ON CONFLICT ON CONSTRAINT obligations_pkey DO UPDATE SET
            description = excluded.description, owed_by = excluded.owed_by, due_at = excluded.due_at, status = 'open';
    END LOOP;
    FOREACH member IN ARRAY '{withdraw, resolve, met}'::text[] LOOP
        CONTINUE WHEN NOT changes ? member;
        PERFORM credence.close_items(schema_name, case_id, member, changes -> member);
    END LOOP;
    IF changes ? 'hold' THEN
        INSERT INTO holds (case_id, ref, held_by, reason, intervention_point)
        VALUES ($2, refs ->> 'hold', changes #>> '{hold, by}', changes #>> '{hold, reason}',
            changes #>> '{hold, interventionPoint}');
    END IF;
END $$;

COMMENT ON FUNCTION credence.write_changes IS 'Internal: writes a tidy batch to a case, under the refs that it was given';

CREATE OR REPLACE FUNCTION credence.apply_changes(schema_name text, case_id text, step text, changes jsonb) RETURNS jsonb
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
SET jit = off SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off AS $$
DECLARE
    batch jsonb;
    meaning text;
    taken record;
    columns text;
BEGIN
    PERFORM credence.require_argument('case_id', case_id), credence.require_argument('step', step),
        credence.require_argument('changes', changes);
    PERFORM set_config('search_path', format('%I, pg_temp', schema_name), true);
    -- A step of format 2 has the hash of its batch as that was written, which may be one that is refused today.
    -- steps.sql explains the BETWEEN.
    SELECT result, request_hash INTO taken FROM steps
    WHERE (steps.case_id, call) = ($2, 'apply') AND steps.step BETWEEN $3 AND $3 ORDER BY steps.step LIMIT 1;
    IF FOUND AND taken.request_hash = @extschema@.credence_hash(changes) THEN
        RETURN taken.result;
    END IF;
    batch := credence.tidy_changes(changes);
    meaning := credence.fingerprint(batch);
    IF batch ? 'open' AND NOT EXISTS (SELECT FROM cases WHERE cases.case_id = $2) THEN
        IF octet_length(case_id) > 1000 THEN
            RAISE EXCEPTION 'a case id may have 1000 bytes, and this one has %', octet_length(case_id)
                USING ERRCODE = '54000';
        END IF;
        -- Only the columns that are given are written, so that the user's defaults and column grants apply.
        SELECT string_agg(format(', %I', name), '') INTO columns FROM jsonb_object_keys(batch -> 'open') AS name;
        EXECUTE format('INSERT INTO cases (case_id%1$s) SELECT $1%1$s '
            'FROM jsonb_to_record($2) AS given (title text, autonomous boolean) ON CONFLICT DO NOTHING', columns)
        USING case_id, batch -> 'open';
    END IF;
    taken := credence.enter_step(schema_name, case_id, 'apply', step, meaning, batch);
    IF NOT taken.is_replay THEN
        PERFORM credence.write_changes(schema_name, case_id, taken.spelled, taken.refs);
    ELSIF (taken.first_fingerprint IN (meaning, @extschema@.credence_hash(batch))) IS NOT TRUE THEN
        PERFORM credence.refuse_other_work(case_id, step, 'other changes', taken.refs);
    END IF;
    RETURN taken.refs;
END $$;

CREATE FUNCTION credence.read_detail(detail jsonb)
RETURNS jsonb LANGUAGE c IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp
AS 'MODULE_PATHNAME', 'credence_read_detail';

COMMENT ON FUNCTION credence.read_detail IS 'Internal: the object that a string spells, or else the value as it is';

CREATE FUNCTION credence.result_of_decision(decisions regclass, case_id text, step text, is_replay boolean)
RETURNS jsonb LANGUAGE c VOLATILE SET search_path = pg_catalog, pg_temp
AS 'MODULE_PATHNAME', 'credence_result_of_decision';

COMMENT ON FUNCTION credence.result_of_decision IS
    'Internal: what a step first decided, or NULL, and whether to act on it; refuses a replay after a hold or an overturn';

CREATE OR REPLACE FUNCTION credence.decide_once(
    schema_name text, case_id text, step text, outcome text, read text, meta jsonb, scope jsonb, detail jsonb)
RETURNS jsonb LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off AS $$
DECLARE
    guarded constant text := format('%I.decisions', schema_name);
    meaning constant text := @extschema@.credence_hash(to_jsonb(coalesce(credence.folded(outcome), '')));
    taken record;
    is_same_work boolean;
    result jsonb;
BEGIN
    PERFORM credence.require_level('writer', 'make a guarded decision'), credence.require_argument('case_id', case_id),
        credence.require_argument('step', step), credence.require_argument('outcome', outcome);
    IF credence.folded(outcome) = '' THEN
        RAISE EXCEPTION 'outcome must not be blank' USING ERRCODE = '22023';
    ELSIF credence.folded(read) = '' THEN
        RAISE EXCEPTION 'read must not be blank' USING ERRCODE = '22023', HINT = 'Pass the read that credence_read gave.';
    END IF;
    PERFORM set_config('search_path', format('%I, pg_temp', schema_name), true);
    taken := credence.enter_step(schema_name, case_id, 'decide', step, meaning);
    IF NOT taken.is_replay THEN
        INSERT INTO decisions (case_id, step, outcome, snapshot_id, meta, scope, detail)
        VALUES ($2, $3, $4, $5, nullif($6, 'null'), nullif($7, 'null'), credence.read_detail($8));
    END IF;
    -- A step of format 2 has the hash of its outcome as that was spelled.
    is_same_work := NOT taken.is_replay
        OR (taken.first_fingerprint IN (meaning, @extschema@.credence_hash(to_jsonb(outcome)))) IS TRUE;
    -- The journal has the first result, whatever has become of the row since.
    result := credence.result_of_decision(guarded::regclass, case_id, step, taken.is_replay AND is_same_work)
        || jsonb_build_object('replayed', taken.is_replay);
    IF result IS NULL THEN
        RAISE EXCEPTION 'the journal has no decision for step % of case %', credence.quoted(step), credence.quoted(case_id)
            USING ERRCODE = '55000', DETAIL = format('The guard of %s is off, or was at the time.', guarded),
                HINT = 'Ask an administrator to run credence_check().';
    END IF;
    -- The record lacks these if it was erased, or if the guard was told to leave them out. The row may have been
    -- edited since, so nobody may act on a replay of it.
    IF NOT result ?& '{outcome, detail}' THEN
        SELECT jsonb_build_object('outcome', decided.outcome, 'detail', decided.detail) || result
            || CASE WHEN taken.is_replay THEN '{"mayAct": false}' ELSE '{}' END::jsonb INTO result
        FROM (SELECT) AS always LEFT JOIN decisions AS decided ON (decided.case_id, decided.step) = ($2, $3);
    END IF;
    IF NOT is_same_work THEN
        PERFORM credence.refuse_other_work(case_id, step, 'another outcome', result);
    END IF;
    RETURN result;
END $$;

CREATE FUNCTION credence.lock_case(schema_name text, case_id text, may_wait boolean) RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    locked bigint;
BEGIN
    -- FOR UPDATE needs the right to update some column. An overseer has it on autonomous, which the user may have
    -- dropped.
    IF NOT has_any_column_privilege(format('%I.cases', schema_name), 'UPDATE') THEN
        RETURN false;
    END IF;
    EXECUTE format('SELECT FROM %I.cases WHERE case_id = $1 FOR UPDATE %s', schema_name,
        CASE WHEN NOT may_wait THEN 'SKIP LOCKED' END) USING case_id;
    GET DIAGNOSTICS locked = ROW_COUNT;
    RETURN locked > 0;
END $$;

COMMENT ON FUNCTION credence.lock_case IS 'Internal: locks a case''s row in the ready-made ledger, and says whether it did';

CREATE FUNCTION credence.named_items(schema_name text, case_id text, kind text, added jsonb, closed jsonb) RETURNS jsonb
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    named constant text[] := ARRAY(SELECT item #>> '{}' FROM unnest(ARRAY[added, closed]) AS list, credence.items_of(list));
    items jsonb;
BEGIN
    -- The user may have dropped a table that they do not need.
    IF named = '{}' THEN
        RETURN '[]';
    END IF;
    EXECUTE format($q$
        SELECT jsonb_agg(item ORDER BY NOT "inForce", ref COLLATE "C")
        FROM (SELECT $2, ref, %s FROM %I.%I WHERE case_id = $1) AS item (kind, ref, subject, key, value, status, "inForce")
        WHERE ref IN (SELECT unnest($3)) OR ref ~ '^claim:[0-9a-f]{64}$' AND left(ref, 18) IN (SELECT unnest($3))$q$,
        CASE kind WHEN 'claim' THEN 'subject, key, value, status, withdrawn_at IS NULL'
            WHEN 'unknown' THEN $c$subject, key, summary, NULL, status = 'open'$c$
            ELSE $c$NULL, NULL, description, NULL, status = 'open'$c$ END,
        schema_name, CASE kind WHEN 'claim' THEN 'claims' WHEN 'unknown' THEN 'findings' ELSE 'obligations' END)
    INTO items USING case_id, kind, named;
    RETURN items;
END $$;

COMMENT ON FUNCTION credence.named_items IS 'Internal: the rows of one kind that a correction named, as it left them';

CREATE FUNCTION credence.write_correction(schema_name text, case_id text, changes jsonb, OUT refs jsonb, OUT items jsonb)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    asserted jsonb;
    withdrawn jsonb;
    statuses jsonb;
BEGIN
    PERFORM credence.require_level('overseer', 'correct a case'), credence.require_not_erased(schema_name, case_id);
    changes := credence.spelled_as_in_case(schema_name, case_id, credence.tidy_changes(changes));
    PERFORM set_config('search_path', format('%I, pg_temp', schema_name), true);
    IF changes #> '{open, autonomous}' <> (SELECT to_jsonb(cases) -> 'autonomous' FROM cases WHERE cases.case_id = $2) THEN
        RAISE EXCEPTION 'changes.open changes nothing in a case that exists'
            USING ERRCODE = '22023', HINT = 'Set autonomous with an UPDATE of cases, or add a blocker.';
    END IF;
    refs := credence.refs_of_changes(changes);
    SELECT jsonb_agg(item - 'replace' || jsonb_build_object('status', status) ORDER BY place),
        jsonb_object_agg(refs -> 'claims' ->> place::int, status ORDER BY place)
    INTO asserted, statuses
    FROM credence.items_of(changes -> 'claims'), coalesce(item ->> 'status', 'verified') AS status;
    SELECT coalesce(changes -> 'withdraw', '[]') || coalesce(jsonb_agg(ref), '[]') INTO withdrawn FROM claims
    WHERE claims.case_id = $2 AND withdrawn_at IS NULL AND NOT statuses ? ref
        AND (credence.folded(subject), credence.folded(key)) IN (
            SELECT credence.folded(item ->> 'subject'), credence.folded(item ->> 'key')
            FROM credence.items_of(changes -> 'claims') WHERE item ? 'replace');
    UPDATE claims SET status = statuses ->> ref WHERE claims.case_id = $2 AND withdrawn_at IS NULL AND statuses ? ref;
    PERFORM credence.write_changes(
        schema_name, case_id, changes || jsonb_build_object('claims', asserted, 'withdraw', withdrawn), refs);
    items := credence.named_items(schema_name, case_id, 'claim', refs -> 'claims', withdrawn)
        || credence.named_items(schema_name, case_id, 'unknown', refs -> 'unknowns', changes -> 'resolve')
        || credence.named_items(schema_name, case_id, 'obligation', refs -> 'obligations', changes -> 'met');
END $$;

COMMENT ON FUNCTION credence.write_correction IS 'Internal: writes a person''s batch, and lists the rows that it named';

CREATE FUNCTION credence.correct_case(schema_name text, case_id text, changes jsonb, read text, note text)
RETURNS jsonb LANGUAGE c VOLATILE SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'credence_correct_case';

COMMENT ON FUNCTION credence.correct_case IS 'Internal: the body of ledger.correct';

CREATE OR REPLACE FUNCTION credence.erase_ledger_case(schema_name text, case_id text, reason text) RETURNS void
LANGUAGE c VOLATILE SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'credence_erase_ledger_case';

CREATE FUNCTION credence.expire_ledger(schema_name text, before timestamptz, reason text, dry_run boolean)
RETURNS TABLE (case_id text, action text) LANGUAGE c VOLATILE SET search_path = pg_catalog, pg_temp
AS 'MODULE_PATHNAME', 'credence_expire_ledger';

COMMENT ON FUNCTION credence.expire_ledger IS 'Internal: the body of ledger.expire';

CREATE FUNCTION credence.date_ledger_cases(schema_name text) RETURNS void
LANGUAGE c VOLATILE SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'credence_date_ledger_cases';

COMMENT ON FUNCTION credence.date_ledger_cases IS
    'Internal: notes the cases that were cleared earlier, and those whose last write is not known';

CREATE FUNCTION credence.keep_preserved() RETURNS trigger
LANGUAGE c VOLATILE SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'credence_keep_preserved';

COMMENT ON FUNCTION credence.keep_preserved IS 'Internal: refuses to delete or rename a case that is preserved';

CREATE FUNCTION credence.schema_of(relation regclass) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$ BEGIN
    RETURN (pg_identify_object_as_address('pg_class'::regclass, relation, 0)).object_names[1];
END $$;

COMMENT ON FUNCTION credence.schema_of IS 'Internal: the name that a table''s schema has now';

CREATE OR REPLACE FUNCTION credence.ready_made_ledger() RETURNS SETOF text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT credence.schema_of(anchor) FROM credence.ledger JOIN pg_class ON pg_class.oid = anchor
$$;

COMMENT ON FUNCTION credence.ready_made_ledger IS 'Internal: the schema of the ready-made ledger, if there is one';

CREATE FUNCTION credence.ledger_anchor(schema_name text) RETURNS regclass
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT anchor FROM unnest('{cases, claims, holds}'::text[]) AS name,
        to_regclass(format('%I.%I', schema_name, name)) AS anchor
    WHERE anchor IS NOT NULL LIMIT 1
$$;

COMMENT ON FUNCTION credence.ledger_anchor IS 'Internal: the table that stands for a ready-made ledger''s schema';

CREATE FUNCTION credence.record_ledger(schema_name text) RETURNS void
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    DELETE FROM credence.ledger WHERE anchor <> credence.ledger_anchor(schema_name);
    INSERT INTO credence.ledger VALUES (credence.ledger_anchor(schema_name)) ON CONFLICT DO NOTHING;
$$;

COMMENT ON FUNCTION credence.record_ledger IS 'Internal: notes where the ready-made ledger is';

CREATE FUNCTION credence.ledger_owner(schema_name text) RETURNS regrole
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT relowner FROM pg_class
    WHERE oid = coalesce(to_regclass(format('%I.claims', schema_name)), credence.ledger_anchor(schema_name))
$$;

COMMENT ON FUNCTION credence.ledger_owner IS 'Internal: the role that gets whatever is added to a ready-made ledger';

CREATE FUNCTION credence.ledger_tables(schema_name text) RETURNS TABLE (name text, relation regclass)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT name, oid
    FROM unnest(
        '{cases, claims, sources, evidence, relations, findings, obligations, holds, blockers, steps, decisions}'::text[])
        AS name JOIN pg_class ON oid = to_regclass(format('%I.%I', schema_name, name)) AND relkind IN ('r', 'p')
$$;

COMMENT ON FUNCTION credence.ledger_tables IS 'Internal: those of its tables that a ready-made ledger has';

CREATE FUNCTION credence.claims_without_index(schema_name text) RETURNS SETOF regclass
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT relation FROM credence.ledger_tables(schema_name)
    JOIN pg_attribute AS case_column ON (attrelid, attname) = (relation, 'case_id')
    WHERE name = 'claims' AND EXISTS (SELECT FROM pg_attribute WHERE (attrelid, attname) = (relation, 'withdrawn_at'))
        AND to_regclass(format('%I.claims_in_force', schema_name)) IS NULL AND NOT EXISTS (
            SELECT FROM pg_index WHERE indrelid = relation AND indisvalid AND indkey[0] = case_column.attnum
                AND pg_get_expr(indpred, indrelid) = '(withdrawn_at IS NULL)')
$$;

COMMENT ON FUNCTION credence.claims_without_index IS 'Internal: the ledger''s claims, if no index has just those in force';

CREATE FUNCTION credence.index_claims_in_force(schema_name text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    claims regclass;
BEGIN
    FOR claims IN SELECT credence.claims_without_index(schema_name) LOOP
        EXECUTE format('CREATE INDEX claims_in_force ON %s (case_id, ref) WHERE withdrawn_at IS NULL; '
            'COMMENT ON INDEX %I.claims_in_force IS %L', claims, schema_name, 'Lets a freeze pass over withdrawn claims');
    END LOOP;
END $$;

COMMENT ON FUNCTION credence.index_claims_in_force IS 'Internal: gives the ready-made ledger that index, if it lacks one';

CREATE OR REPLACE FUNCTION credence.create_ledger_tables(schema_name text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$ BEGIN
    PERFORM set_config('search_path', format('%I, pg_temp', schema_name), true);

    CREATE TABLE cases (case_id text PRIMARY KEY, title text, autonomous boolean);
    COMMENT ON TABLE cases IS 'The cases; row-level security here decides who reaches their snapshots';

    CREATE TABLE claims (
        case_id text REFERENCES cases ON DELETE CASCADE,
        ref text,
        subject text NOT NULL,
        key text NOT NULL,
        value jsonb NOT NULL,
        status text NOT NULL DEFAULT 'reported' CHECK (status IN ('assumed', 'inferred', 'reported', 'verified')),
        asserted_at timestamptz NOT NULL DEFAULT now(),
        withdrawn_at timestamptz,
        detail jsonb,
        CONSTRAINT claims_pkey PRIMARY KEY (case_id, ref));
    COMMENT ON TABLE claims IS 'What the agent believes; in force until withdrawn';
    PERFORM credence.index_claims_in_force(schema_name);

    CREATE TABLE sources (
        ref text PRIMARY KEY,
        kind text NOT NULL,
        uri text NOT NULL,
        meta jsonb NOT NULL DEFAULT '{}',
        added_at timestamptz NOT NULL DEFAULT now());
    COMMENT ON TABLE sources IS 'Documents and other origins of claims, named by their content and never updated';

    CREATE TABLE evidence (
        case_id text,
        claim_ref text,
        source_ref text REFERENCES sources,
        retracted_at timestamptz,
        CONSTRAINT evidence_pkey PRIMARY KEY (case_id, claim_ref, source_ref),
        FOREIGN KEY (case_id, claim_ref) REFERENCES claims ON DELETE CASCADE);
    CREATE INDEX evidence_of_source ON evidence (source_ref);
    COMMENT ON TABLE evidence IS 'Which source a claim rests on; in force until retracted, while its claim is';
    COMMENT ON INDEX evidence_of_source IS 'Finds whether any case still cites a source';

    CREATE TABLE relations (
        case_id text REFERENCES cases ON DELETE CASCADE,
        ref text,
        kind text NOT NULL,
        from_ref text NOT NULL,
        to_ref text NOT NULL,
        withdrawn_at timestamptz,
        PRIMARY KEY (case_id, ref));
    COMMENT ON TABLE relations IS 'How two things bear on each other; in force until withdrawn';

    CREATE TABLE findings (
        case_id text REFERENCES cases ON DELETE CASCADE,
        ref text,
        kind text NOT NULL DEFAULT 'unknown',
        subject text,
        key text,
        summary text NOT NULL,
        status text NOT NULL DEFAULT 'open' CHECK (status IN ('open', 'resolved', 'dismissed')),
        reason text CONSTRAINT dismissal_needs_reason
            CHECK (status <> 'dismissed' OR coalesce(btrim(reason), '') <> ''),
        PRIMARY KEY (case_id, ref));
    COMMENT ON TABLE findings IS 'What the agent knows it does not know; in force while open';

    CREATE TABLE obligations (
        case_id text REFERENCES cases ON DELETE CASCADE,
        ref text,
        description text NOT NULL,
        owed_by text,
        due_at timestamptz CONSTRAINT due_in_years_1_to_9999
            CHECK (due_at >= '0001-01-01 00:00+00' AND due_at < '10000-01-01 00:00+00'),
        status text NOT NULL DEFAULT 'open' CHECK (status IN ('open', 'met', 'waived')),
        PRIMARY KEY (case_id, ref));
    COMMENT ON TABLE obligations IS 'What the agent is still owed; in force while open';

    CREATE TABLE holds (
        case_id text REFERENCES cases ON DELETE CASCADE,
        ref text,
        held_by text NOT NULL,
        reason text NOT NULL,
        intervention_point text,
        placed_at timestamptz NOT NULL DEFAULT now(),
        released_at timestamptz,
        released_by text,
        PRIMARY KEY (case_id, ref));
    COMMENT ON TABLE holds IS 'Each time a person stopped the case; in force until released, and never deleted';

    CREATE TABLE blockers (
        case_id text NOT NULL REFERENCES cases ON DELETE CASCADE,
        reason text NOT NULL,
        cleared_at timestamptz);
    CREATE INDEX blockers_of_case ON blockers (case_id);
    ALTER TABLE blockers REPLICA IDENTITY FULL;
    COMMENT ON TABLE blockers IS 'Other reasons why the agent may not act alone; in force until cleared';
    COMMENT ON INDEX blockers_of_case IS 'Finds a case''s blockers';

    PERFORM set_config('search_path', 'pg_catalog, pg_temp', true);
END $$;

COMMENT ON FUNCTION credence.create_ledger_tables IS 'Internal: the ready-made ledger''s tables of what is known';

CREATE FUNCTION credence.create_step_tables(schema_name text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    name text;
BEGIN
    -- The functions that write these tables come next, and an overload would make the user's own calls ambiguous.
    SELECT oid::regprocedure INTO name FROM pg_proc
    WHERE pronamespace = quote_ident(schema_name)::regnamespace AND proname IN ('apply', 'decide', 'erase_case');
    IF FOUND THEN
        RAISE duplicate_function USING MESSAGE = format('function %s already exists', name);
    END IF;
    PERFORM set_config('search_path', format('%I, pg_temp', schema_name), true);

    CREATE TABLE steps (
        case_id text REFERENCES cases ON DELETE CASCADE,
        call text CHECK (call IN ('apply', 'decide', 'erase_case')),
        step text,
        turn bigint,
        request_hash text,
        result jsonb,
        taken_at timestamptz NOT NULL DEFAULT now(),
        PRIMARY KEY (case_id, call, step),
        UNIQUE (case_id, turn));
    COMMENT ON TABLE steps IS 'The calls that have taken effect, so that a replay changes nothing';

    CREATE TABLE decisions (
        case_id text REFERENCES cases ON DELETE CASCADE,
        step text,
        outcome text,
        detail jsonb,
        meta jsonb,
        scope jsonb,
        snapshot_id text,
        decided_at timestamptz NOT NULL DEFAULT now(),
        PRIMARY KEY (case_id, step));
    COMMENT ON TABLE decisions IS 'What the agent decided; guarded, and refused while the case is held';

    FOREACH name IN ARRAY '{steps, decisions}'::text[] LOOP
        EXECUTE format('ALTER TABLE %1$I OWNER TO %2$s, ENABLE ROW LEVEL SECURITY; '
            'CREATE POLICY admits_cases ON %1$I USING (EXISTS (SELECT FROM cases WHERE cases.case_id = %1$I.case_id)); '
            'COMMENT ON POLICY admits_cases ON %1$I IS %3$L',
            name, credence.ledger_owner(schema_name), 'A role has the rows of the cases that it sees');
    END LOOP;
    PERFORM set_config('search_path', 'pg_catalog, pg_temp', true);
END $$;

COMMENT ON FUNCTION credence.create_step_tables IS 'Internal: the ready-made ledger''s tables of what the agent did';

CREATE FUNCTION credence.ledger_views() RETURNS TABLE (section text, columns text, filter text)
LANGUAGE sql IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$ VALUES
    ('claims', 'case_id, ref, subject, key, value, status, detail', 'WHERE withdrawn_at IS NULL'),
    ('evidence', 'case_id, claim_ref, source_ref', 'WHERE retracted_at IS NULL'),
    ('relations', 'case_id, ref, kind, from_ref, to_ref', 'WHERE withdrawn_at IS NULL'),
    ('findings', 'case_id, ref, summary, kind, subject, key', $w$WHERE status = 'open'$w$),
    ('obligations', 'case_id, ref, description, owed_by, due_at', $w$WHERE status = 'open'$w$),
    ('holds', 'case_id, ref, held_by, reason, released_at IS NOT NULL AS released, intervention_point, released_by', ''),
    ('blockers', 'case_id, reason', 'WHERE cleared_at IS NULL'),
    ('sources', 'ref, kind, uri, meta', '')
$$;

COMMENT ON FUNCTION credence.ledger_views IS 'Internal: what a freeze reads of each table of the ready-made ledger';

CREATE FUNCTION credence.create_ledger_view(schema_name text, section text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$ BEGIN
    EXECUTE (
        SELECT format('CREATE VIEW %1$I.%2$I WITH (security_invoker) AS SELECT %3$s FROM %1$I.%4$I %5$s; '
            'ALTER VIEW %1$I.%2$I OWNER TO %6$s; COMMENT ON VIEW %1$I.%2$I IS %7$L',
            schema_name, 'bound_' || $2, columns, $2, filter, relowner::regrole, 'What a freeze reads of ' || $2)
        FROM credence.ledger_views() AS view, pg_class
        WHERE view.section = $2 AND oid = format('%I.%I', schema_name, $2)::regclass);
END $$;

COMMENT ON FUNCTION credence.create_ledger_view IS 'Internal: one section''s view in the ready-made ledger';

CREATE FUNCTION credence.ledger_triggers()
RETURNS TABLE (table_name text, name text, events text, each text, function text, comment text)
LANGUAGE sql IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
    VALUES
        ('cases', 'refuse_reuse', 'AFTER INSERT OR UPDATE OF case_id', 'ROW',
         $f$@extschema@.credence_refuse_reuse('case_id')$f$,
         'The id of a deleted case with a journal is not used again'),
        ('cases', 'keep_preserved', 'BEFORE DELETE OR UPDATE OF case_id', 'ROW', $f$credence.keep_preserved('case_id')$f$,
         'A case that is preserved is neither deleted nor renamed'),
        ('cases', 'fence_autonomy', 'AFTER UPDATE', 'ROW WHEN (NEW.autonomous IS DISTINCT FROM OLD.autonomous)',
         $f$@extschema@.credence_fence('case_id')$f$, 'No decision misses a committed change of autonomy'),
        ('blockers', 'fence_autonomy', 'AFTER INSERT OR UPDATE OR DELETE', 'ROW',
         $f$@extschema@.credence_fence('case_id')$f$, 'No decision misses a committed blocker'),
        ('claims', 'prepare', 'BEFORE INSERT OR UPDATE OF ref, subject, key, value, status', 'ROW',
         'credence.prepare_claim()', 'Fills in the ref, and refuses what a freeze would refuse'),
        ('claims', 'check_detail', 'BEFORE INSERT OR UPDATE OF detail', 'ROW WHEN (NEW.detail IS NOT NULL)',
         'credence.check_detail()', 'Refuses a detail that a freeze would refuse'),
        ('sources', 'prepare', 'BEFORE INSERT', 'ROW', 'credence.prepare_source()', 'Fills in the ref'),
        ('sources', 'never_updated', 'BEFORE UPDATE', 'ROW',
         $f$credence.refuse_change('A source is named by its content. Add a new one.')$f$, 'Refuses UPDATE'),
        ('holds', 'only_release', 'BEFORE UPDATE', 'ROW', 'credence.allow_only_release()', 'A hold is released once'),
        ('holds', 'never_deleted', 'BEFORE DELETE', 'ROW',
         $f$credence.refuse_change('Holds are released, never removed.')$f$, 'Refuses DELETE'),
        ('holds', 'never_truncated', 'BEFORE TRUNCATE', 'STATEMENT',
         $f$credence.refuse_change('Holds are released, never removed.')$f$, 'Refuses TRUNCATE'),
        ('holds', 'fence', 'AFTER INSERT OR UPDATE OR DELETE', 'ROW',
         $f$@extschema@.credence_fence('case_id')$f$, 'No decision misses a committed hold')
    UNION ALL
    SELECT item || 's', 'fill_ref', 'BEFORE INSERT', 'ROW WHEN (NEW.ref IS NULL)',
        format('credence.fill_ref(%L)', item || ':'), 'Fills in the ref'
    FROM unnest('{relation, finding, obligation, hold}'::text[]) AS item
    UNION ALL
    -- The fence does this too, for holds and blockers.
    SELECT name, 'track_case', 'AFTER INSERT OR UPDATE OR DELETE', 'ROW', $f$@extschema@.credence_track('case_id')$f$,
        'The review queue and expiry learn of each change, and a case that was cleared takes none'
    FROM unnest('{cases, claims, evidence, relations, findings, obligations, steps, decisions}'::text[]) AS name
    UNION ALL
    SELECT name, 'no_future_end', 'BEFORE INSERT OR UPDATE OF ' || ends, format('ROW WHEN (NEW.%s > now())', ends),
        format('credence.refuse_future_end(%L)', ends), 'Refuses an end time in the future'
    FROM (VALUES ('claims', 'withdrawn_at'), ('evidence', 'retracted_at'), ('relations', 'withdrawn_at'),
        ('holds', 'released_at'), ('blockers', 'cleared_at')) AS ending (name, ends)
    UNION ALL
    -- Claims, evidence and open items are checked AFTER the write, as they were stored. A case is checked BEFORE, since
    -- the user's own triggers may give it autonomy. The condition repeats credence.is_agent to save a call for each
    -- row. The MCP server turns credence.as_agent on, so that the limits apply whatever its role.
    SELECT name, trigger, events, format($w$%1$s WHEN (has_function_privilege(%2$s, 'EXECUTE')
            AND NOT has_function_privilege(%2$s, 'EXECUTE WITH GRANT OPTION')
            OR current_setting('credence.as_agent', true) = 'on')$w$,
            each, $m$'credence.agent_mark()'::regprocedure$m$),
        coalesce(function, format('credence.limit_agent(%L)', name)), 'Refuses what the level agent may not do'
    FROM (VALUES ('cases', NULL), ('claims', 'credence.limit_claims()'), ('evidence', 'credence.limit_evidence()'),
        ('findings', $f$credence.limit_open_items('unknown')$f$),
        ('obligations', $f$credence.limit_open_items('obligation')$f$), ('holds', NULL), ('blockers', NULL), ('steps', NULL)
        ) AS tables (name, for_facts), LATERAL (VALUES
        ('agent_limits', CASE WHEN for_facts IS NULL THEN 'BEFORE' ELSE 'AFTER' END || ' INSERT OR UPDATE OR DELETE', 'ROW',
         for_facts),
        ('agent_never_truncates', 'BEFORE TRUNCATE', 'STATEMENT', NULL)) AS limits (trigger, events, each, function)
$$;

COMMENT ON FUNCTION credence.ledger_triggers IS 'Internal: the triggers of the ready-made ledger';

CREATE FUNCTION credence.missing_ledger_triggers(schema_name text)
RETURNS TABLE (relation regclass, name text, events text, each text, function text, comment text)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT relation, rule.name, events, each, function, comment
    FROM credence.ledger_triggers() AS rule JOIN credence.ledger_tables(schema_name) AS present ON present.name = table_name,
        substring(each FROM 'NEW[.]([a-z_]+)') AS tested
    WHERE (tested IS NULL OR EXISTS (SELECT FROM pg_attribute WHERE attrelid = relation AND attname = tested))
        AND NOT EXISTS (
            SELECT FROM pg_trigger
            WHERE tgrelid = relation AND (tgname = rule.name
                OR tgfoid = regexp_replace(function, '[(][^(]*$', '')::regproc AND (tgtype & 1 = 1) = (each LIKE 'ROW%')))
$$;

COMMENT ON FUNCTION credence.missing_ledger_triggers IS 'Internal: the triggers that a ready-made ledger lacks';

CREATE OR REPLACE FUNCTION credence.create_ledger_triggers(schema_name text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    rule record;
BEGIN
    FOR rule IN SELECT * FROM credence.missing_ledger_triggers(schema_name) LOOP
        EXECUTE format('CREATE TRIGGER %2$I %3$s ON %1$s FOR EACH %4$s EXECUTE FUNCTION %5$s; '
            'COMMENT ON TRIGGER %2$I ON %1$s IS %6$L', rule.relation, rule.name, rule.events, rule.each, rule.function,
            rule.comment);
    END LOOP;
    -- A logical replication worker skips ordinary triggers, so these must be enabled ALWAYS.
    FOR rule IN
        SELECT relation, tgname FROM credence.ledger_tables(schema_name) JOIN pg_trigger ON tgrelid = relation
        WHERE tgname IN ('fence', 'fence_autonomy', 'track_case') AND tgenabled = 'O'
    LOOP
        EXECUTE format('ALTER TABLE %s ENABLE ALWAYS TRIGGER %I', rule.relation, rule.tgname);
    END LOOP;
END $$;

COMMENT ON FUNCTION credence.create_ledger_triggers IS 'Internal: creates the triggers that the ready-made ledger lacks';

CREATE FUNCTION credence.guard_ledger_decisions(schema_name text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    decisions constant regclass := to_regclass(format('%I.decisions', schema_name));
BEGIN
    IF decisions IN (SELECT relation FROM credence.guards()) THEN
        PERFORM credence.register_guard(decisions);
    ELSIF decisions IS NOT NULL THEN
        PERFORM @extschema@.credence_guard(decisions, record_columns => '{*}', meta_column => 'meta',
            on_hold => 'refuse', outcome_column => 'outcome', scope_column => 'scope');
    END IF;
END $$;

COMMENT ON FUNCTION credence.guard_ledger_decisions IS 'Internal: guards the ready-made ledger''s table of decisions';

CREATE FUNCTION credence.ledger_functions(schema_name text)
RETURNS TABLE (name text, signature text, parameters text, target regproc, definition text, comment text)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT name,
        format('%I.%I(%s)', schema_name, name, regexp_replace(parameters, $r$(^|, )\w+ ([^ ,]+)[^,]*$r$, $r$\1\2$r$, 'g')),
        parameters, ('credence.' || target)::regproc,
        format('FUNCTION %I.%I(%s) RETURNS %s LANGUAGE sql RETURN credence.%I(credence.schema_of(%L::regclass), %s)',
            schema_name, name, parameters, result, target, credence.ledger_anchor(schema_name),
            regexp_replace(parameters, $r$(^|, )(\w+)[^,]*$r$, $r$\1\2$r$, 'g')),
        comment
    FROM (VALUES
        ('add_source', 'add_source', 'text', $p$kind text, uri text, meta jsonb DEFAULT '{}'::jsonb$p$,
         'Adds a source unless it is there, and returns its ref'),
        ('assert_claim', 'assert_claim', 'text',
         'case_id text, subject text, key text, value jsonb, status text DEFAULT NULL::text, '
            'sources text[] DEFAULT NULL::text[]',
         'Puts a claim in force with its sources, and returns its ref; one in force keeps its status unless given one'),
        -- Both forms have sources in the sixth place. Otherwise a call of six untyped arguments would fit either.
        ('assert_claim', 'assert_detailed_claim', 'text',
         'case_id text, subject text, key text, value jsonb, detail jsonb, sources text[] DEFAULT NULL::text[], '
            'status text DEFAULT NULL::text',
         'Puts a claim in force with its detail, such as a confidence, a quote and a page'),
        ('withdraw_claim', 'withdraw_claim', 'boolean', 'case_id text, ref text',
         'Withdraws a claim; false if it was withdrawn already'),
        ('place_hold', 'place_hold', 'text',
         'case_id text, held_by text, reason text, intervention_point text DEFAULT NULL::text',
         'Stops a case, and returns the ref of the new hold'),
        ('release_hold', 'release_hold', 'boolean', 'case_id text, ref text, released_by text',
         'Releases a hold for good; false if it was released already'),
        ('apply', 'apply_changes', 'jsonb', 'case_id text, step text, changes jsonb',
         'Makes a batch of changes, once for a case and step, and returns their refs'),
        ('decide', 'decide_once', 'jsonb',
         'case_id text, step text, outcome text, read text DEFAULT NULL::text, meta jsonb DEFAULT NULL::jsonb, '
            'scope jsonb DEFAULT NULL::jsonb, detail jsonb DEFAULT NULL::jsonb',
         'Makes a guarded decision, once for a case and step'),
        ('correct', 'correct_case', 'jsonb', 'case_id text, changes jsonb, read text, note text DEFAULT NULL::text',
         'Makes a person''s batch of changes, which no agent can undo; for overseers'),
        ('erase_case', 'erase_ledger_case', 'void', 'case_id text, reason text',
         'Clears a case''s words from the ledger, and erases its record; for administrators'),
        ('expire', 'expire_ledger', 'TABLE (case_id text, action text)',
         'before timestamptz, reason text, dry_run boolean DEFAULT true',
         'Clears and erases each case that has been left alone since then; by default it only lists them')
        ) AS functions (name, target, result, parameters, comment)
$$;

COMMENT ON FUNCTION credence.ledger_functions IS
    'Internal: each function of the ready-made ledger; released parameters are spelled as PostgreSQL prints them';

CREATE FUNCTION credence.create_ledger_function(schema_name text, target regproc) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$ BEGIN
    EXECUTE (
        SELECT format('CREATE %1$s; ALTER FUNCTION %2$s OWNER TO %3$s; COMMENT ON FUNCTION %2$s IS %4$L',
            definition, signature, credence.ledger_owner(schema_name), comment)
        FROM credence.ledger_functions(schema_name) AS listed WHERE listed.target = $2);
END $$;

COMMENT ON FUNCTION credence.create_ledger_function IS 'Internal: the ready-made ledger''s function that forwards to this';

CREATE FUNCTION credence.tables_not_following_cases(schema_name text) RETURNS TABLE (name text, relation regclass)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT * FROM credence.ledger_tables(schema_name)
    WHERE name <> 'cases'
        AND NOT EXISTS (SELECT FROM pg_policy WHERE polrelid = relation AND polname = 'follows_cases' AND NOT polpermissive)
        AND CASE name WHEN 'sources' THEN 'evidence' ELSE 'cases' END
            IN (SELECT name FROM credence.ledger_tables(schema_name))
        AND to_regclass(format('%I.cases', schema_name)) IS NOT NULL
$$;

COMMENT ON FUNCTION credence.tables_not_following_cases IS 'Internal: the ledger''s tables that lack the policy';

CREATE FUNCTION credence.view_that_policies_would_bind(read_table regclass) RETURNS regclass
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    WITH RECURSIVE reached (bound, relation) AS (
        SELECT relation, relation::oid FROM credence.bindings
        UNION
        SELECT bound, refobjid FROM reached JOIN pg_rewrite ON ev_class = relation
        JOIN pg_depend ON (classid, objid, refclassid) = ('pg_rewrite'::regclass, pg_rewrite.oid, 'pg_class'::regclass))
    SELECT bound FROM reached JOIN pg_class AS view ON view.oid = bound JOIN pg_roles ON pg_roles.oid = view.relowner
    WHERE relation = read_table AND NOT rolbypassrls
        AND NOT pg_has_role(view.relowner, (SELECT relowner FROM pg_class WHERE oid = read_table), 'USAGE')
    LIMIT 1
$$;

COMMENT ON FUNCTION credence.view_that_policies_would_bind IS 'Internal: a bound view whose owner does not own this table';

CREATE FUNCTION credence.follow_cases(schema_name text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    follower record;
    followed text;
    link text;
    bound_view regclass;
    grantee text;
BEGIN
    -- Sources follow evidence, so whoever may read them needs what evidence asks for too.
    FOR follower IN SELECT * FROM credence.tables_not_following_cases(schema_name) ORDER BY name <> 'sources' LOOP
        bound_view := credence.view_that_policies_would_bind(follower.relation);
        IF bound_view IS NOT NULL THEN
            RAISE WARNING '% does not follow cases for tenancy', follower.relation
                USING DETAIL = format('A policy would keep the owner of %s from reading it whole.', bound_view),
                    HINT = 'Give the table and the view one owner, and call credence_set_format(3) again.';
            CONTINUE;
        END IF;
        followed := format('%I.%I', schema_name, CASE follower.name WHEN 'sources' THEN 'evidence' ELSE 'cases' END);
        link := CASE follower.name WHEN 'sources' THEN 'source_ref' ELSE 'case_id' END;
        -- A source belongs to no case. Anyone may add one, and sees those that their own evidence cites.
        EXECUTE format('CREATE POLICY follows_cases ON %1$s AS RESTRICTIVE '
            'USING ((SELECT NOT row_security_active(%2$L::regclass)) '
            'OR EXISTS (SELECT FROM %3$s AS followed WHERE %4$s)) %5$s; '
            'COMMENT ON POLICY follows_cases ON %1$s IS %6$L',
            follower.relation, format('%I.cases', schema_name), followed,
            CASE follower.name WHEN 'sources' THEN 'source_ref = sources.ref'
                ELSE format('followed.case_id = %I.case_id', follower.name) END,
            CASE follower.name WHEN 'sources' THEN 'WITH CHECK (true)' END, 'A role has the rows of the cases that it sees');
        IF NOT (SELECT relrowsecurity FROM pg_class WHERE oid = follower.relation)
            AND NOT EXISTS (SELECT FROM pg_policy WHERE polrelid = follower.relation AND polname = 'until_you_add_one')
        THEN
            IF EXISTS (
                SELECT FROM pg_policy WHERE polrelid = follower.relation AND polname NOT IN ('follows_cases', 'admits_cases'))
            THEN
                RAISE WARNING 'the policies of % now apply', follower.relation
                    USING DETAIL = 'Its row-level security was off, and is now on.',
                        HINT = 'Drop those that you do not want.';
            END IF;
            EXECUTE format('ALTER TABLE %s ENABLE ROW LEVEL SECURITY', follower.relation);
            EXECUTE format('CREATE POLICY until_you_add_one ON %1$s USING (NOT EXISTS ('
                'SELECT FROM pg_policy WHERE polrelid = %1$L::regclass AND polpermissive AND polname <> %2$L)); '
                'COMMENT ON POLICY until_you_add_one ON %1$s IS %3$L',
                follower.relation, 'until_you_add_one', 'Allows every row, until the table has another permissive policy');
        END IF;
        -- The policy reads with the caller's rights. Whoever could place a hold until now must still be able to.
        FOR grantee IN
            SELECT DISTINCT CASE acl.grantee WHEN 0 THEN 'PUBLIC' ELSE acl.grantee::regrole::text END
            FROM pg_class JOIN pg_attribute ON attrelid = pg_class.oid, aclexplode(relacl || attacl) AS acl
            WHERE pg_class.oid = follower.relation AND NOT has_column_privilege(acl.grantee, followed, link, 'SELECT')
        LOOP
            EXECUTE format('GRANT SELECT (%s) ON %s TO %s', link, followed, grantee);
        END LOOP;
    END LOOP;
END $$;

COMMENT ON FUNCTION credence.follow_cases IS 'Internal: gives the ready-made ledger''s tables the policies that they lack';

CREATE FUNCTION credence.ledger_rights(level text) RETURNS TABLE (object text, privileges text)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT 'TABLE ' || relation, privilege || coalesce(' (' || column_name || ')', '')
    FROM (VALUES
        ('agent', '{cases}'::text[], 'INSERT', NULL),
        ('agent', '{claims, evidence, relations, findings, obligations}', 'SELECT, INSERT, UPDATE', NULL),
        ('agent', '{sources, holds, blockers, steps, decisions}', 'SELECT, INSERT', NULL),
        ('overseer', '{claims, evidence, findings, obligations}', 'SELECT, INSERT, UPDATE', NULL),
        ('overseer', '{sources, holds, blockers}', 'SELECT, INSERT', NULL),
        ('overseer', '{steps}', 'SELECT', NULL),
        ('overseer', '{holds}', 'UPDATE', 'released_at'),
        ('overseer', '{holds}', 'UPDATE', 'released_by'),
        ('overseer', '{blockers}', 'UPDATE', 'cleared_at'),
        ('overseer', '{cases}', 'UPDATE', 'autonomous')
        ) AS rights (holder, tables, privilege, column_name),
        credence.ready_made_ledger() AS schema_name, credence.ledger_tables(schema_name)
    WHERE holder = level AND name = ANY (tables)
        AND (column_name IS NULL OR EXISTS (SELECT FROM pg_attribute WHERE attrelid = relation AND attname = column_name))
    UNION ALL
    -- PUBLIC has these, unless the user's default privileges say otherwise.
    SELECT 'FUNCTION ' || signature, 'EXECUTE'
    FROM credence.ready_made_ledger() AS schema_name, credence.ledger_functions(schema_name)
    WHERE to_regprocedure(signature) IS NOT NULL AND CASE level
        WHEN 'agent' THEN name NOT IN ('release_hold', 'correct', 'erase_case', 'expire')
        WHEN 'overseer' THEN name IN ('add_source', 'place_hold', 'release_hold', 'correct') END
$$;

COMMENT ON FUNCTION credence.ledger_rights IS
    'Internal: what a level may do to the ready-made ledger, besides seeing its cases';

CREATE FUNCTION credence.level_holders() RETURNS TABLE (grantee text, level text)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT acl.grantee::regrole::text, level
    FROM (VALUES ('reader', 'credence.can_see'::regproc), ('agent', 'credence.agent_mark'),
        ('overseer', 'credence.overseer_mark'))
        AS marks (level, mark) JOIN pg_proc ON oid = mark, aclexplode(proacl) AS acl
    WHERE acl.grantee NOT IN (0, proowner)
$$;

COMMENT ON FUNCTION credence.level_holders IS
    'Internal: each role that has any level, as a reader; and agents and overseers';

CREATE FUNCTION credence.owned_ledger() RETURNS SETOF text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    schema_name text;
BEGIN
    FOR schema_name IN SELECT credence.ready_made_ledger() LOOP
        IF pg_has_role(credence.ledger_owner(schema_name), 'USAGE') THEN
            RETURN NEXT schema_name;
        ELSE
            RAISE WARNING 'the rights on the ledger % were left as they are', quote_ident(schema_name)
                USING HINT = format('Call this as a superuser, or as a member of its owner %s.',
                    credence.ledger_owner(schema_name));
        END IF;
    END LOOP;
END $$;

COMMENT ON FUNCTION credence.owned_ledger IS 'Internal: the ready-made ledger''s schema, if the caller may grant on it';

CREATE FUNCTION credence.grant_on_ledger(grantee text, level text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    due record;
BEGIN
    FOR due IN
        SELECT rights.* FROM credence.owned_ledger() AS schema_name, LATERAL (
            SELECT format('SCHEMA %I', schema_name) AS object, 'USAGE' AS privileges
            UNION ALL SELECT 'TABLE ' || relation, 'SELECT' FROM credence.ledger_tables(schema_name) WHERE name = 'cases'
            UNION ALL SELECT * FROM credence.ledger_rights(level)) AS rights
    LOOP
        EXECUTE format('GRANT %s ON %s TO %s', due.privileges, due.object, grantee);
    END LOOP;
END $$;

COMMENT ON FUNCTION credence.grant_on_ledger IS 'Internal: gives a role all that its level needs of the ready-made ledger';

CREATE FUNCTION credence.revoke_on_ledger(grantee text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    schema_name text;
    due record;
BEGIN
    FOR schema_name IN
        SELECT credence.owned_ledger() WHERE $1 IN (SELECT holder.grantee FROM credence.level_holders() AS holder)
    LOOP
        CONTINUE WHEN $1::regrole = credence.ledger_owner(schema_name);
        FOR due IN
            SELECT * FROM credence.level_holders() AS holder, credence.ledger_rights(level) WHERE holder.grantee = $1
        LOOP
            EXECUTE format('REVOKE %s ON %s FROM %s', due.privileges, due.object, $1);
        END LOOP;
        CONTINUE WHEN EXISTS (
            SELECT FROM pg_class JOIN pg_attribute ON attrelid = pg_class.oid, aclexplode(relacl || attacl) AS acl
            WHERE relnamespace = quote_ident(schema_name)::regnamespace AND acl.grantee = $1::regrole
                AND (relname, privilege_type) <> ('cases', 'SELECT'));
        FOR due IN SELECT relation FROM credence.ledger_tables(schema_name) WHERE name = 'cases' LOOP
            EXECUTE format('REVOKE SELECT ON %s FROM %s', due.relation, $1);
        END LOOP;
        IF (SELECT nspowner <> $1::regrole FROM pg_namespace WHERE nspname = schema_name) THEN
            EXECUTE format('REVOKE USAGE ON SCHEMA %I FROM %s', schema_name, $1);
        END IF;
    END LOOP;
END $$;

COMMENT ON FUNCTION credence.revoke_on_ledger IS 'Internal: takes back what came with a role''s present level';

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

CREATE FUNCTION credence.unrecorded_ledger() RETURNS SETOF text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    WITH RECURSIVE reached (section, relation) AS (
        SELECT section, relation::oid FROM credence.bindings
        UNION
        SELECT section, refobjid FROM reached JOIN pg_rewrite ON ev_class = relation
        JOIN pg_depend ON (classid, objid, refclassid) = ('pg_rewrite'::regclass, pg_rewrite.oid, 'pg_class'::regclass))
    SELECT credence.schema_of(ours.oid)
    FROM pg_trigger JOIN pg_class AS ours ON ours.oid = tgrelid
    JOIN pg_class AS bound ON bound.relnamespace = ours.relnamespace JOIN reached ON relation = bound.oid
    WHERE tgfoid IN ('credence.prepare_claim'::regproc, 'credence.allow_only_release'::regproc)
        AND ours.relname IN ('claims', 'holds') AND (bound.oid = ours.oid OR bound.relname = 'bound_' || section)
    ORDER BY section <> 'holds', section LIMIT 1
$$;

COMMENT ON FUNCTION credence.unrecorded_ledger IS 'Internal: the schema of the ready-made ledger that is bound';

CREATE FUNCTION credence.is_released_function(function oid, parameters text) RETURNS boolean
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT (proname, left(encode(sha256(convert_to(body, 'UTF8')), 'hex'), 16)) IN (
            ('add_source', 'd91532ab74fbc870'), ('assert_claim', '906bdec840a64713'), ('assert_claim', '97bf644c147e95ad'),
            ('withdraw_claim', '30db2e17d7c0aaa8'), ('place_hold', '42da1db30097a2e5'),
            ('release_hold', 'acc4331cba6c9c36'), ('apply', '200527fca85211f3'), ('decide', '58aaebd9dce31e29'),
            ('erase_case', '5dfbe605ca878786'))
        AND replace(pg_get_function_arguments(oid), '"', '') = parameters
        AND provolatile = 'v' AND NOT prosecdef AND NOT proisstrict
        AND cardinality(proconfig) IS NOT DISTINCT FROM 1 AND proconfig[1] ~ '^search_path=(("[^"]*")+|[^,]+), pg_temp$'
    FROM pg_proc,
        regexp_replace(prosrc, $r$(("[^"]*")+|\w+)\.(?=credence_source_ref)$r$, '', 'g') AS unqualified,
        regexp_replace(unqualified, $r$\s+$r$, ' ', 'g') AS body
    WHERE oid = function
$$;

COMMENT ON FUNCTION credence.is_released_function IS 'Internal: whether a ledger''s function is as a release made it';

CREATE FUNCTION credence.upgrade_ledger_functions(schema_name text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    ours oid[];
    listed record;
    present regprocedure;
BEGIN
    FOR listed IN SELECT * FROM credence.ledger_functions(schema_name) LOOP
        -- This is asked each time, because an earlier round may have created another function of the same name.
        ours := ARRAY(SELECT to_regprocedure(signature) FROM credence.ledger_functions(schema_name));
        -- The user may have put a function with other parameters in its place, whose calls ours would make ambiguous.
        present := coalesce(to_regprocedure(listed.signature), (
            SELECT min(oid) FROM pg_proc
            WHERE pronamespace = quote_ident(schema_name)::regnamespace AND proname = listed.name
                AND array_position(ours, oid) IS NULL));
        IF present IS NULL THEN
            PERFORM credence.create_ledger_function(schema_name, listed.target);
        ELSIF credence.is_released_function(present, listed.parameters) THEN
            EXECUTE 'CREATE OR REPLACE ' || listed.definition;
        ELSIF NOT EXISTS (
            SELECT FROM pg_depend
            WHERE (classid, objid, refclassid, refobjid) = ('pg_proc'::regclass, present, 'pg_proc'::regclass, listed.target))
        THEN
            RAISE WARNING 'function % was edited, so it was left as it is', present
                USING DETAIL = 'Updates of the extension may not reach it, and it may fail if its schema is renamed.',
                    HINT = 'To get the released one, drop it and call credence_set_format(3) again.';
        END IF;
    END LOOP;
END $$;

COMMENT ON FUNCTION credence.upgrade_ledger_functions IS
    'Internal: replaces a ledger''s released functions, adds the missing ones, and names those that the user edited';

CREATE OR REPLACE FUNCTION credence.locks_of_upgrade(schema_name text) RETURNS SETOF text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT statement FROM (
        SELECT format('LOCK TABLE %s IN ACCESS EXCLUSIVE MODE', relation) FROM credence.ledger_tables(schema_name)
        UNION ALL
        SELECT format('ALTER VIEW %s SET SCHEMA %I', view, schema_name)
        FROM unnest('{bound_claims, bound_holds}'::text[]) AS name, to_regclass(format('%I.%I', schema_name, name)) AS view
        WHERE view IS NOT NULL AND credence.is_ledger_of_format_1(schema_name)) AS locks (statement)
    WHERE EXISTS (SELECT FROM credence.missing_ledger_triggers(schema_name))
        OR EXISTS (SELECT FROM credence.tables_not_following_cases(schema_name))
        OR EXISTS (SELECT FROM credence.claims_without_index(schema_name))
$$;

CREATE FUNCTION credence.date_sources(schema_name text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    sources regclass;
    column_type regtype;
BEGIN
    SELECT relation, atttypid INTO sources, column_type
    FROM credence.ledger_tables(schema_name) LEFT JOIN pg_attribute ON (attrelid, attname) = (relation, 'added_at')
    WHERE name = 'sources';
    IF FOUND AND column_type IS NULL THEN
        EXECUTE format('ALTER TABLE %s ADD COLUMN added_at timestamptz NOT NULL DEFAULT now()', sources);
    ELSIF column_type <> 'timestamptz'::regtype THEN
        RAISE EXCEPTION 'the ledger cannot be brought up to date: % has a column added_at of type %', sources, column_type
            USING ERRCODE = '55000', DETAIL = 'The upgrade adds a column of that name. Nothing was changed.',
                HINT = 'Rename yours, and try again.';
    END IF;
END $$;

COMMENT ON FUNCTION credence.date_sources IS 'Internal: gives the ready-made sources the time at which each was added';

CREATE OR REPLACE FUNCTION credence.upgrade_ledger(schema_name text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    follower regclass;
BEGIN
    PERFORM credence.extend_ledger_of_format_1(schema_name) WHERE credence.is_ledger_of_format_1(schema_name);
    -- In format 2, follows_cases was a permissive policy. It is renamed, so that the restrictive one can take its name.
    FOR follower IN
        SELECT relation FROM credence.ledger_tables(schema_name) JOIN pg_policy ON polrelid = relation
        WHERE polname = 'follows_cases' AND polpermissive
    LOOP
        EXECUTE format('ALTER POLICY follows_cases ON %s RENAME TO admits_cases', follower);
    END LOOP;
    PERFORM credence.create_ledger_triggers(schema_name), credence.upgrade_ledger_functions(schema_name),
        credence.index_claims_in_force(schema_name), credence.follow_cases(schema_name),
        credence.record_ledger(schema_name), credence.date_sources(schema_name), credence.date_ledger_cases(schema_name);
    -- The other levels get nothing here: their roles may have been kept from the cases on purpose.
    PERFORM credence.grant_on_ledger(grantee, level) FROM credence.level_holders() WHERE level <> 'reader';
END $$;

COMMENT ON FUNCTION credence.upgrade_ledger IS 'Internal: brings a ready-made ledger up to date, and records where it is';

CREATE FUNCTION credence.require_format(format integer) RETURNS void
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$ BEGIN
    PERFORM credence.require_argument('format', format);
    IF format NOT BETWEEN 1 AND 3 THEN
        RAISE EXCEPTION 'unknown format %', format USING ERRCODE = '22023', HINT = 'The newest format is 3.';
    END IF;
END $$;

COMMENT ON FUNCTION credence.require_format IS 'Internal: refuses a format that this release does not have or exceed';

CREATE FUNCTION credence.note_earlier_rows(table_name regclass)
RETURNS void LANGUAGE c VOLATILE SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'credence_note_earlier_rows';

COMMENT ON FUNCTION credence.note_earlier_rows IS 'Internal: notes the decided rows of a guarded table that the journal lacks';

CREATE FUNCTION credence.upgrade_guards() RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    unrecorded regclass;
    lenient regclass;
    records_columns boolean;
BEGIN
    -- Where a guard's triggers have been copied, nobody knows which table is the true one.
    INSERT INTO credence.guarded_tables (guard_id, relation, decision_table, first_partitions)
    SELECT arguments[1], relation, relation, ARRAY(SELECT credence.with_partitions(relation))
    FROM (SELECT *, count(*) OVER (PARTITION BY arguments[1]) AS tables FROM credence.guards()) AS guard
    WHERE tables = 1 AND arguments[1] NOT IN (SELECT guard_id FROM credence.lifted_guards)
    ON CONFLICT DO NOTHING;
    -- After a restore, a dropped table's oid may belong to another table. So a table without a guard is accepted only
    -- if its name matches too.
    INSERT INTO credence.decision_tables (relation, guard_ids)
    SELECT relation, array_agg(guard_id ORDER BY guard_id IN (SELECT arguments[1] FROM credence.guards()), lifted_at, guard_id)
    FROM credence.guarded_tables AS known LEFT JOIN credence.lifted_guards AS lifted USING (guard_id)
    WHERE relation IN (SELECT relation FROM credence.guards())
        OR relation IN (to_regclass(known.decision_table), to_regclass(lifted.decision_table))
    GROUP BY relation ON CONFLICT DO NOTHING;
    PERFORM credence.note_earlier_rows(relation)
    FROM credence.guards() JOIN credence.decision_tables USING (relation) WHERE outcome_tests = '{}';
    FOR unrecorded IN
        SELECT relation FROM credence.guards() WHERE NOT credence.guard_options(arguments) ? 'recordColumns'
        ORDER BY relation::text
    LOOP
        RAISE WARNING 'the guard of % records none of its columns', unrecorded
            USING DETAIL = 'The journal has each decision, but not what was decided, nor any later change of the row.',
                HINT = 'Call credence_guard on it again: to record every column, or with record_columns to choose.';
    END LOOP;
    FOR lenient, records_columns IN
        SELECT relation, options ? 'recordColumns' FROM credence.guards(), credence.guard_options(arguments) AS options
        WHERE options @> '{"onHold": "record"}' ORDER BY relation::text
    LOOP
        RAISE WARNING 'the guard of % only marks decisions that a person has stopped', lenient
            USING DETAIL = 'A new guard refuses those that meet a hold, denied autonomy or an overturn.',
                HINT = format('To refuse them too: SELECT credence_guard(%L, on_hold => ''refuse''%s)', lenient,
                    CASE WHEN NOT records_columns THEN ', record_columns => ''{}''' END);
    END LOOP;
END $$;

COMMENT ON FUNCTION credence.upgrade_guards IS
    'Internal: ties each guard to its table, and names those that record no columns or only mark';

CREATE FUNCTION credence.upgrade_history()
RETURNS void LANGUAGE c VOLATILE SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'credence_upgrade_history';

COMMENT ON FUNCTION credence.upgrade_history IS
    'Internal: marks earlier decisions as the gate would have, and notes the holds whose rows are gone';

CREATE OR REPLACE FUNCTION credence_set_format(format integer) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    ledgers text[];
    is_older boolean;
BEGIN
    PERFORM credence.require_administrator('set the format'), credence.require_format(format);
    IF EXISTS (SELECT FROM pg_subscription_rel WHERE srrelid = 'credence.heads'::regclass) THEN
        RAISE EXCEPTION 'this database receives its store by subscription' USING ERRCODE = '55000',
            DETAIL = 'Rows that are added here would collide with the publisher''s, and replication would stop.',
            HINT = 'Call it on the publisher, and here only once the subscription is dropped.';
    END IF;
    ledgers := coalesce(
        nullif(ARRAY(SELECT credence.ready_made_ledger()), '{}'), ARRAY(SELECT credence.unrecorded_ledger()));
    -- Every transaction that writes history locks a row of credence.heads first, so none straddles the upgrade.
    PERFORM credence.lock_together(ARRAY(
        SELECT credence.locks_of_upgrade(unnest(ledgers))
        UNION ALL SELECT format('LOCK TABLE %s IN SHARE ROW EXCLUSIVE MODE', origin)
        FROM credence.table_of_cases() WHERE NOT refuses_reuse
        UNION ALL SELECT 'LOCK TABLE credence.heads IN EXCLUSIVE MODE' WHERE @extschema@.credence_format() < 3));
    is_older := @extschema@.credence_format() < 3;
    INSERT INTO credence.formats SELECT 3 WHERE is_older;
    PERFORM credence.upgrade_ledger(unnest(ledgers));
    PERFORM credence.refuse_reuse_of_cases();
    PERFORM credence.upgrade_history() WHERE is_older;
    PERFORM credence.upgrade_guards(), @extschema@.credence_reindex();
END $$;

COMMENT ON FUNCTION credence_set_format IS
    'Brings the database, its ready-made ledger, its guards and its index up to date, to at least this format';

CREATE OR REPLACE FUNCTION credence_create_ledger(schema_name text DEFAULT 'ledger') RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    bound record;
BEGIN
    PERFORM credence.require_administrator('create a ledger'), credence.require_argument('schema_name', schema_name);
    IF octet_length(schema_name) NOT BETWEEN 1 AND 63 OR schema_name IN ('credence', '$user') THEN
        RAISE EXCEPTION 'a ledger cannot be in a schema named %', to_json(schema_name) USING ERRCODE = '22023';
    END IF;
    -- Two calls at once take turns, so that the second is refused.
    LOCK TABLE credence.ledger IN EXCLUSIVE MODE;
    SELECT section, oid::regclass AS relation INTO bound
    FROM credence.bindings JOIN credence.binding_witnesses USING (section, relation) JOIN pg_class ON oid = relation
    ORDER BY section <> 'cases', section LIMIT 1;
    IF FOUND THEN
        RAISE EXCEPTION 'this database already has a ledger' USING ERRCODE = '55000',
            DETAIL = format('The section %s is bound to %s. A second ledger would hide the holds of the first.',
                bound.section, bound.relation),
            HINT = 'To bring it up to date, call credence_set_format(3). To replace it, unbind each section first.';
    END IF;
    DELETE FROM credence.ledger WHERE true;
    PERFORM @extschema@.credence_set_format(3);

    -- A restore of the schema alone, or DROP EXTENSION, leaves a ledger that nothing binds.
    IF to_regclass(format('%I.bound_claims', schema_name)) IS NOT NULL THEN
        PERFORM credence.upgrade_ledger(schema_name);
    ELSE
        IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = schema_name) THEN
            EXECUTE format('CREATE SCHEMA %1$I; COMMENT ON SCHEMA %1$I IS %2$L',
                schema_name, 'A ledger for credence_snapshots');
        END IF;
        PERFORM credence.create_ledger_tables(schema_name), credence.create_step_tables(schema_name),
            credence.create_ledger_triggers(schema_name), credence.follow_cases(schema_name),
            credence.record_ledger(schema_name);
        PERFORM credence.create_ledger_view(schema_name, section) FROM credence.ledger_views();
        PERFORM credence.create_ledger_function(schema_name, target) FROM credence.ledger_functions(schema_name);
        PERFORM credence.grant_on_ledger(grantee, level) FROM credence.level_holders();
    END IF;
    PERFORM @extschema@.credence_bind('cases', format('%I.cases', schema_name)::regclass);
    PERFORM @extschema@.credence_bind(section, format('%I.%I', schema_name, 'bound_' || section)::regclass)
    FROM credence.ledger_views();
    PERFORM credence.guard_ledger_decisions(schema_name);
END $$;

CREATE OR REPLACE FUNCTION credence_create_ledger(format integer, schema_name text DEFAULT 'ledger') RETURNS void
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT credence.require_format(format);
    SELECT @extschema@.credence_create_ledger(schema_name);
$$;

COMMENT ON FUNCTION credence_create_ledger(integer, text) IS 'The same, for a program that needs at least this format';

CREATE OR REPLACE FUNCTION credence.members() RETURNS TABLE (kind text, object text, level text)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    WITH member AS (
        SELECT 'FUNCTION' AS kind, objid::regprocedure::text AS object, proname AS name, refobjid,
            (proname, pronargs) IN (('credence_guard', 10), ('credence_record_decision', 4)) AS asks_for_level
        FROM pg_depend JOIN pg_proc ON classid = 'pg_proc'::regclass AND objid = pg_proc.oid WHERE deptype = 'e'
        UNION ALL
        SELECT 'TABLE', objid::regclass::text, relname, refobjid, relnamespace = to_regnamespace('credence_reports')
        FROM pg_depend JOIN pg_class ON classid = 'pg_class'::regclass AND objid = pg_class.oid WHERE deptype = 'e')
    SELECT kind, object, CASE
        WHEN name = ANY ('{credence_canonical, credence_hash, credence_source_ref, credence_render_diff,
            credence_diff_rows, require_argument, check_value, claim_ref, claim_status, credence_format,
            require_level, guard_options, is_test_database, test_database, folded, is_agent, clock_skew,
            as_number}') THEN 'public'
        WHEN asks_for_level OR name = ANY ('{register_guard, put_guard, require_guard_options, guard_decision,
            choose_guard_options, bring_back_claim,
            credence_event_content, reads_every_case, live_state, live_answers, frozen_answers, frozen_sources,
            frozen_meta, facts_of, plans_for_every_case, plans_for_few_cases, standing_of, changes_of,
            holds_of}') THEN 'public'
        WHEN name = ANY ('{tidy_changes, fingerprint, respell, spelled_as_in_case, quoted, check_meta, read_detail,
            require_not_erased, enter_step, refuse_other_work, result_of_decision}') THEN 'public'
        WHEN name = ANY ('{items_of, plan_claims, apply_claims, close_items,
            refs_of_changes, apply_changes, decide_once, credence_brief, credence_render_brief, schema_of, add_source,
            assert_claim, assert_detailed_claim, withdraw_claim, place_hold, release_hold}') THEN 'public'
        WHEN name = ANY ('{credence_read, credence_propose, credence_answer, credence_may_act, proposals_of, reviews_of,
            write_changes, correction_in_the_way, refuse_agent, lock_case, write_correction,
            named_items, correct_case}') THEN 'public'
        WHEN name = ANY ('{credence_reset_test_database, empty_test_store, ready_made_ledger, ledger}') THEN 'public'
        WHEN name = ANY ('{credence_archive, moved_heads, export_to_head}') THEN 'public'
        WHEN name = ANY ('{record_of, cases_that_are, credence_last_sweep, credence_track, queue_lags, about_case,
            waiting_proposals}') THEN 'public'
        WHEN name = ANY ('{credence_review, reviewer_mark}') THEN 'reviewer'
        WHEN name = 'agent_mark' THEN 'agent'
        WHEN name = 'overseer_mark' THEN 'overseer'
        WHEN name = ANY ('{credence_current_payload, credence_current_hash, credence_payload, credence_diff,
            credence_assess, credence_assess_decisions, credence_decisions_on_source, credence_as_of, credence_history,
            can_see, snapshots, events, chunks, timeline, decisions, bindings}') THEN 'reader'
        WHEN name = ANY ('{credence_snapshot, credence_record_decision, credence_guard, credence_unguard,
            credence_fence, credence_refuse_reuse, writer_mark, guard_row, guards, with_partitions,
            require_guard_column, drop_guard, refuse_change}') THEN 'writer'
        WHEN name = ANY ('{credence_verify, credence_digest, credence_export, credence_check, auditor_mark,
            heads, host, lifted_guards, binding_witnesses}') THEN 'auditor'
        ELSE 'administrator' END
    FROM member JOIN pg_extension ON pg_extension.oid = refobjid AND extname = 'credence_snapshots'
$$;

CREATE OR REPLACE FUNCTION credence_grant(role text, level text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    grantee constant text := credence.grantee(role);
BEGIN
    IF level IS NULL OR level NOT IN ('agent', 'overseer', 'reader', 'writer', 'reviewer', 'auditor') THEN
        RAISE EXCEPTION 'unknown level %', coalesce(to_json(level), 'null')
            USING ERRCODE = '22023', HINT = 'The levels are agent, overseer, reviewer, reader, writer and auditor.';
    END IF;
    PERFORM credence.revoke_on_ledger(grantee);
    PERFORM credence.grant_levels(grantee,
        ARRAY['reader', level] || CASE level WHEN 'agent' THEN '{writer}' WHEN 'overseer' THEN '{reviewer}' END::text[]);
    PERFORM credence.grant_on_ledger(grantee, level);
    IF NOT has_schema_privilege(grantee::regrole, '@extschema@'::regnamespace, 'USAGE') THEN
        EXECUTE format('GRANT USAGE ON SCHEMA %s TO %s', '@extschema@'::regnamespace, grantee);
    END IF;
END $$;

COMMENT ON FUNCTION credence_grant(text, text) IS
    'Gives a role a level in place of any that it had, with the rights on the ready-made ledger that the level needs';

CREATE OR REPLACE FUNCTION credence_revoke(role text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$ BEGIN
    PERFORM credence.revoke_on_ledger(credence.grantee(role));
    PERFORM credence.grant_levels(credence.grantee(role), '{}');
END $$;

COMMENT ON FUNCTION credence_grant(regrole, text) IS
    'Gives a role a level in place of any that it had, with the rights on the ready-made ledger that the level needs';

-- The end of the update from the last release: what is gone, and the rights of what is new. It must not call the library,
-- which may be that of a later release by the time that someone runs it.

DROP FOREIGN TABLE credence.unindexed_cases;
DROP FUNCTION credence.has_all_holds(case_id text);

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

-- A GRANT or REVOKE in this script would make all of that object's grants part of the extension, and pg_dump would
-- leave them out from then on. So no released object is touched.
DO $$
DECLARE
    owner constant regrole := (SELECT relowner FROM pg_catalog.pg_class WHERE oid = 'credence.snapshots'::regclass);
    member record;
    grantee text;
BEGIN
    PERFORM pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true);
    FOR member IN
        SELECT * FROM credence.members()
        WHERE CASE kind WHEN 'TABLE' THEN object::regclass::oid ELSE object::regprocedure::oid END
            <> ALL (current_setting('credence.released_objects')::oid[])
    LOOP
        -- ALTER DEFAULT PRIVILEGES may have handed the new object to anyone.
        FOR grantee IN
            SELECT 'PUBLIC' UNION SELECT acl.grantee::regrole::text FROM pg_default_acl, aclexplode(defaclacl) AS acl
            WHERE acl.grantee NOT IN (0, defaclrole) AND defaclrole::regrole::text = quote_ident(current_user)
        LOOP
            EXECUTE format('REVOKE ALL ON %s %s FROM %s', member.kind, member.object, grantee);
        END LOOP;
        EXECUTE format('ALTER %s %s OWNER TO %s', member.kind, member.object, owner);
        IF member.level = 'public' THEN
            EXECUTE format('GRANT %s ON %s %s TO PUBLIC',
                CASE member.kind WHEN 'TABLE' THEN 'SELECT' ELSE 'EXECUTE' END, member.kind, member.object);
        END IF;
    END LOOP;
END $$;

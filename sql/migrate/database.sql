-- The second step of an upgrade. A restore runs no update script, so this goes by what it finds, and is safe to repeat.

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

-- A guard's triggers stay as they are. To record more columns than it did would copy data that nobody chose to copy.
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

CREATE FUNCTION credence_set_format(format integer) RETURNS void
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

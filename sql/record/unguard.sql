-- Taking a guard off, and finding guards that are no longer whole.

CREATE FUNCTION credence.lost_guards() RETURNS TABLE (guard_id text, decision_table text, decisions bigint)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT guard_id, decision_table, sum(decisions)::bigint FROM (
        SELECT detail ->> 'guard', detail ->> 'table',
            count(*) FILTER (WHERE event = 'decision.recorded') - count(*) FILTER (WHERE event = 'decision.deleted')
        FROM credence.events WHERE event LIKE 'decision.%' AND detail ? 'guard' GROUP BY 1, 2
        UNION ALL
        SELECT guard_id, decision_table, 0 FROM credence.guarded_tables
    ) AS known (guard_id, decision_table, decisions)
    WHERE guard_id NOT IN (SELECT arguments[1] FROM credence.guards() UNION SELECT guard_id FROM credence.lifted_guards)
    GROUP BY 1, 2
$$;
COMMENT ON FUNCTION credence.lost_guards IS
    'Internal: the guards that vanished without credence_unguard, under each name that their table had';

CREATE FUNCTION credence_unguard_dropped(table_name text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$ BEGIN
    PERFORM credence.require_administrator('give up a lost guard'), credence.require_argument('table_name', table_name);
    INSERT INTO credence.lifted_guards (guard_id, decision_table, lifted_by)
    SELECT DISTINCT ON (guard_id) guard_id, decision_table, current_user FROM credence.lost_guards()
    WHERE decision_table IN (table_name, 'public.' || table_name);
    IF NOT FOUND THEN
        RAISE EXCEPTION '% is not guarded, and lost no guard', table_name
            USING ERRCODE = '55000', HINT = 'credence_check() names the tables that lost one.';
    END IF;
END $$;
COMMENT ON FUNCTION credence_unguard_dropped IS
    'Accepts that a table was dropped with its guard on: its decisions stay in the journal, and are no longer missed';

CREATE FUNCTION credence.drop_guard(table_name regclass) RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    guard_id constant text := (SELECT arguments[1] FROM credence.guards() WHERE relation = table_name);
    made record;
BEGIN
    IF guard_id IS NULL AND EXISTS (
        SELECT FROM credence.guards() WHERE relation IN (SELECT pg_partition_ancestors(table_name)))
    THEN
        RAISE EXCEPTION '% is guarded through its parent', table_name USING ERRCODE = '55000';
    END IF;
    -- A partition that was detached has no guard, but still refuses TRUNCATE.
    FOR made IN
        SELECT tgname, tgrelid::regclass FROM pg_trigger
        WHERE tgrelid IN (SELECT credence.with_partitions(table_name)) AND tgparentid = 0
            AND tgname IN ('zz_credence_freeze', 'CREDENCE_record', 'credence_no_truncate')
    LOOP
        EXECUTE format('DROP TRIGGER %I ON %s', made.tgname, made.tgrelid);
    END LOOP;
    IF FOUND THEN
        RETURN guard_id;
    ELSIF NOT has_function_privilege('credence.lost_guards()', 'EXECUTE') THEN
        RAISE EXCEPTION '% is not guarded', table_name USING ERRCODE = '55000',
            HINT = 'If it replaces a guarded table that was dropped, ask an administrator for credence_unguard_dropped.';
    END IF;
    PERFORM @extschema@.credence_unguard_dropped(table_name::text);
    RETURN NULL;
END $$;
COMMENT ON FUNCTION credence.drop_guard IS 'Internal: drops a guard''s triggers, and returns its id';

CREATE FUNCTION credence_unguard(table_name regclass)
RETURNS void LANGUAGE c VOLATILE SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'credence_unguard';
COMMENT ON FUNCTION credence_unguard(regclass) IS
    'Takes a guard off; its decisions stay in the journal, and are verified until the table is dropped';

CREATE FUNCTION credence.guard_problems() RETURNS TABLE (problem text, hint text)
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
COMMENT ON FUNCTION credence.guard_problems IS 'Internal: the guards that are no longer whole';

-- What ties the ready-made ledger's tables to the extension: the views that are bound, the triggers and the guard.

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

-- Without security_invoker, a grant on the whole schema would let a tenant bypass the tables' policies.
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

-- The user may have dropped a table or a column that they do not need, or renamed a trigger.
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

CREATE FUNCTION credence.create_ledger_triggers(schema_name text) RETURNS void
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

-- DROP EXTENSION takes a guard away. A restore of the schema alone keeps it, but not the store's note of it.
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

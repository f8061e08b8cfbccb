-- Who may do what. This loads last, so that it covers every object.
--
-- A level is a set of ordinary grants, which pg_dump keeps and which need no cluster-wide role.
--
-- Roles that got their level from an earlier release, or from one of its dumps, have no grant on any later object. So
-- those objects are either for administrators alone, or open to PUBLIC and ask for the level's mark when they run.

CREATE FUNCTION credence.members() RETURNS TABLE (kind text, object text, level text)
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
COMMENT ON FUNCTION credence.members IS
    'Internal: the extension''s functions, tables and views, and the level that each needs';

CREATE FUNCTION credence.grant_levels(grantee text, levels text[]) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    member record;
BEGIN
    FOR member IN SELECT * FROM credence.members() LOOP
        EXECUTE format('REVOKE ALL ON %s %s FROM %s', member.kind, member.object, grantee);
        IF member.level = ANY (levels) THEN
            EXECUTE format('GRANT %s ON %s %s TO %s',
                CASE member.kind WHEN 'TABLE' THEN 'SELECT' ELSE 'EXECUTE' END, member.kind, member.object, grantee);
        END IF;
    END LOOP;
END $$;
COMMENT ON FUNCTION credence.grant_levels IS 'Internal: leaves a grantee with the rights of exactly these levels';

CREATE FUNCTION credence.grantee(role text) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    named regrole;
BEGIN
    PERFORM credence.require_administrator('grant or revoke a level'), credence.require_argument('role', role);
    named := (
        SELECT oid FROM pg_roles WHERE role IN (rolname, quote_ident(rolname)) ORDER BY rolname = role DESC LIMIT 1);
    IF named IS NULL THEN
        RAISE EXCEPTION 'role % does not exist', to_json(role) USING ERRCODE = '42704';
    ELSIF named = (SELECT relowner FROM pg_class WHERE oid = 'credence.snapshots'::regclass) THEN
        RAISE EXCEPTION 'role % owns the extension, and so has every right', named USING ERRCODE = '22023';
    END IF;
    RETURN named;
END $$;
COMMENT ON FUNCTION credence.grantee IS
    'Internal: admits an administrator who names a role, and returns its quoted name';

CREATE FUNCTION credence_grant(role text, level text) RETURNS void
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

CREATE FUNCTION credence_revoke(role text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$ BEGIN
    PERFORM credence.revoke_on_ledger(credence.grantee(role));
    PERFORM credence.grant_levels(credence.grantee(role), '{}');
END $$;
COMMENT ON FUNCTION credence_revoke(text) IS 'Takes a role''s level away';

CREATE FUNCTION credence_grant(role regrole, level text) RETURNS void
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$ SELECT @extschema@.credence_grant(role::text, level) $$;
COMMENT ON FUNCTION credence_grant(regrole, text) IS
    'Gives a role a level in place of any that it had, with the rights on the ready-made ledger that the level needs';

CREATE FUNCTION credence_revoke(role regrole) RETURNS void
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$ SELECT @extschema@.credence_revoke(role::text) $$;
COMMENT ON FUNCTION credence_revoke(regrole) IS 'Takes a role''s level away';

-- ALTER DEFAULT PRIVILEGES may have handed the new objects to anyone.
SELECT credence.grant_levels(grantee::regrole::text, '{}')
FROM (SELECT DISTINCT grantee FROM pg_catalog.pg_default_acl, pg_catalog.aclexplode(defaclacl)
      WHERE grantee NOT IN (0, defaclrole)
          AND defaclrole::regrole::text = pg_catalog.quote_ident(current_user)) AS others;
SELECT credence.grant_levels('PUBLIC', '{public}');
DO $$
DECLARE
    grantee text;
BEGIN
    FOR grantee IN
        SELECT CASE acl.grantee WHEN 0 THEN 'PUBLIC' ELSE acl.grantee::regrole::text END
        FROM pg_catalog.pg_namespace, pg_catalog.aclexplode(nspacl) AS acl
        WHERE nspname = 'credence' AND acl.grantee <> nspowner AND privilege_type = 'CREATE'
    LOOP
        EXECUTE pg_catalog.format('REVOKE CREATE ON SCHEMA credence FROM %s', grantee);
    END LOOP;
END $$;
GRANT USAGE ON SCHEMA credence TO PUBLIC;
GRANT USAGE ON SCHEMA credence_reports TO PUBLIC;

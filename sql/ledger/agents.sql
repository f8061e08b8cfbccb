-- What a role with the level agent may not do to the ready-made ledger. Triggers enforce it, so that it holds in plain SQL,
-- and whatever else the role has been granted.

CREATE FUNCTION credence.limit_agent() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    ledger_table constant text := TG_ARGV[0];
    forbidden text;
    claim text;
    given jsonb;
    allowed jsonb;
BEGIN
    IF TG_OP = 'TRUNCATE' THEN
        forbidden := CASE WHEN NOT credence.is_test_database() THEN 'truncate ' || TG_RELID::regclass END;
    ELSIF TG_OP = 'UPDATE' AND NEW *= OLD THEN
        NULL;
    ELSIF ledger_table = 'claims' THEN
        forbidden := CASE WHEN OLD.status = 'verified' THEN 'change a verified claim'
            WHEN NEW.status = 'verified' THEN 'verify a claim' END;
    ELSIF ledger_table = 'evidence' THEN
        PERFORM set_config('search_path', format('%I, pg_temp', TG_TABLE_SCHEMA), true);
        -- This waits for a person who is verifying the claim right now. It passes over what a policy keeps from UPDATE.
        PERFORM FROM claims WHERE (case_id, ref) IN ((OLD.case_id, OLD.claim_ref), (NEW.case_id, NEW.claim_ref)) FOR SHARE;
        SELECT 'change the evidence of a verified claim' INTO forbidden
        FROM (VALUES (OLD.case_id, OLD.claim_ref), (NEW.case_id, NEW.claim_ref)) AS cited (case_id, ref)
        WHERE ref IS NOT NULL AND NOT EXISTS (
            SELECT FROM claims WHERE (case_id, ref) = (cited.case_id, cited.ref) AND status <> 'verified');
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
        IF ledger_table = 'claims' AND TG_LEVEL = 'ROW' THEN
            claim := format(' It is about %s / %s%s.', to_json(coalesce(OLD.subject, NEW.subject)),
                to_json(coalesce(OLD.key, NEW.key)), CASE WHEN OLD.withdrawn_at IS NOT NULL THEN ', and was withdrawn' END);
        END IF;
        RAISE EXCEPTION 'permission denied to %', forbidden USING ERRCODE = '42501',
            DETAIL = format('The role %I has the level agent.%s', current_user, claim),
            HINT = 'Only a person may. Leave it out.';
    END IF;
    RETURN NEW;
END $$;
COMMENT ON FUNCTION credence.limit_agent IS 'Internal: keeps an agent from undoing what a person said, in the table named';

-- What a role with the level agent may not do to the ready-made ledger. Triggers enforce it, so that it holds in plain SQL,
-- and whatever else the role has been granted.

-- `changed` is the ref of the row that a write changes, and the rest is what it puts in force. Either may be NULL.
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

-- An agent writes many claims and much evidence, so each has a function that does little unless it refuses.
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

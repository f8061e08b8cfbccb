-- What the ready-made ledger's one-call writes do. Like all that its functions forward to, they run with the caller's
-- rights, and find its tables by putting their schema on the search path until they return.

CREATE FUNCTION credence.add_source(schema_name text, kind text, uri text, meta jsonb) RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$ BEGIN
    PERFORM set_config('search_path', format('%I, pg_temp', schema_name), true);
    INSERT INTO sources (kind, uri, meta) VALUES ($2, $3, $4) ON CONFLICT DO NOTHING;
    RETURN @extschema@.credence_source_ref($2, $3, $4);
END $$;
COMMENT ON FUNCTION credence.add_source IS 'Internal: the body of ledger.add_source';

-- A claim may have been withdrawn because its source was forged, so it comes back without what it rested on.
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

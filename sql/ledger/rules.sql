-- What the ready-made ledger's triggers enforce. The rules live in the extension, so that an upgrade can mend them.
-- The ledger refuses on write whatever a freeze would refuse.

CREATE FUNCTION credence.check_value(value jsonb)
RETURNS void LANGUAGE c IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp
AS 'MODULE_PATHNAME', 'credence_check_value';
COMMENT ON FUNCTION credence.check_value(jsonb) IS 'Internal: refuses a value that is too deep or too large to freeze';

CREATE FUNCTION credence.check_meta(meta jsonb)
RETURNS void LANGUAGE c IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp
AS 'MODULE_PATHNAME', 'credence_check_meta';
COMMENT ON FUNCTION credence.check_meta IS 'Internal: the same, for the meta of a source';

CREATE FUNCTION credence.claim_ref(subject text, key text, value jsonb) RETURNS text
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$ BEGIN
    RETURN 'claim:' || @extschema@.credence_hash(jsonb_build_object('subject', subject, 'key', key, 'value', value));
END $$;
COMMENT ON FUNCTION credence.claim_ref IS 'Internal: the ref that a claim gets from its content';

CREATE FUNCTION credence.claim_status(status text) RETURNS text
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
COMMENT ON FUNCTION credence.claim_status IS 'Internal: a status without its capitals and outer spaces';

CREATE FUNCTION credence.prepare_claim() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$ BEGIN
    IF NEW.status NOT IN ('assumed', 'inferred', 'reported', 'verified') THEN
        NEW.status := credence.claim_status(NEW.status);
    END IF;
    PERFORM credence.check_value(NEW.value);
    IF NEW.ref IS NULL THEN
        NEW.ref := credence.claim_ref(NEW.subject, NEW.key, NEW.value);
    ELSIF length(NEW.ref) = 70 AND NEW.ref ~ '^claim:[0-9a-f]+$' THEN
        IF NEW.ref <> credence.claim_ref(NEW.subject, NEW.key, NEW.value) THEN
            RAISE EXCEPTION 'claim ref % does not match its subject, key and value', NEW.ref USING ERRCODE = '22023',
                HINT = 'Withdraw the claim and assert a new one, or give it a ref of your own to edit it in place.';
        END IF;
    END IF;
    RETURN NEW;
END $$;
COMMENT ON FUNCTION credence.prepare_claim IS 'Internal: fills in and checks a row of the ready-made claims';

CREATE FUNCTION credence.check_detail() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$ BEGIN
    PERFORM credence.check_value(NEW.detail);
    RETURN NEW;
END $$;
COMMENT ON FUNCTION credence.check_detail IS 'Internal: checks the detail of a row of the ready-made claims';

CREATE FUNCTION credence.prepare_source() RETURNS trigger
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
COMMENT ON FUNCTION credence.prepare_source IS 'Internal: fills in and checks a row of the ready-made sources';

CREATE FUNCTION credence.fill_ref() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$ BEGIN
    NEW.ref := TG_ARGV[0] || gen_random_uuid();
    RETURN NEW;
END $$;
COMMENT ON FUNCTION credence.fill_ref IS 'Internal: gives a row a fresh ref, with the prefix given as its argument';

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

CREATE FUNCTION credence.allow_only_release() RETURNS trigger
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
COMMENT ON FUNCTION credence.allow_only_release IS 'Internal: the one update that a row of the ready-made holds allows';

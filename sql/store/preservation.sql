-- What the journal says of how long a case must be kept.

CREATE INDEX events_preservations ON credence.events (case_id, seq)
    WHERE event IN ('case.preserved', 'case.unpreserved');
COMMENT ON INDEX credence.events_preservations IS 'Finds whether a case is preserved';

CREATE VIEW credence.retention WITH (security_invoker = true) AS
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

CREATE FUNCTION credence.require_unpreserved(case_id text) RETURNS void
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$ BEGIN
    IF EXISTS (SELECT FROM credence.retention WHERE retention.case_id = $1 COLLATE "C" AND is_preserved) THEN
        RAISE EXCEPTION 'case % is preserved, and cannot be erased', to_json(case_id) USING ERRCODE = '55000',
            DETAIL = 'Its case.preserved events have the reasons.',
            HINT = 'If the record need no longer be kept, call credence_unpreserve once for each preservation.';
    END IF;
END $$;
COMMENT ON FUNCTION credence.require_unpreserved IS 'Internal: refuses to erase a case that is preserved';

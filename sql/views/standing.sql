-- Whether decisions still stand, and which of them a person should look at.

CREATE VIEW credence_reports.standing AS
SELECT * FROM credence.reached_cases, credence.standing_of(case_id);
COMMENT ON VIEW credence_reports.standing IS
    'Each decision that is not deleted or superseded, compared with the live state within its scope';

-- The outer SELECT is needed, because PostgreSQL flattens a bare UNION ALL even if the view is a security barrier.
CREATE VIEW credence_reports.review_queue WITH (security_barrier) AS
SELECT * FROM (
    SELECT * FROM credence.standings
    WHERE credence.plans_for_every_case() AND credence.reads_every_case() AND NOT EXISTS (
        SELECT FROM credence.unswept WHERE case_id = standings.case_id AND decision_seq = standings.decision_seq)
    UNION ALL
    SELECT standings.* FROM credence.reached_cases JOIN credence.standings USING (case_id)
    WHERE NOT (credence.plans_for_every_case() AND credence.reads_every_case()) AND NOT EXISTS (
        SELECT FROM credence.unswept WHERE case_id = standings.case_id AND decision_seq = standings.decision_seq)
    UNION ALL
    SELECT case_id, decision_seq, 'indeterminate', '{"No sweep has checked this decision yet"}', NULL, NULL, NULL,
        NULL, NULL, NULL, NULL, NULL, NULL, true, NULL
    FROM (
        SELECT case_id, decision_seq, superseded_at, deleted_at, reviewed_at, review_verdict FROM credence.decision_facts
        WHERE (case_id, decision_seq) IN (SELECT case_id, decision_seq FROM credence.unswept)
            AND credence.plans_for_every_case() AND credence.reads_every_case()
        UNION ALL
        SELECT case_id, decision_seq, superseded_at, deleted_at, reviewed_at, review_verdict
        FROM credence.reached_cases JOIN credence.decision_facts USING (case_id)
        WHERE (case_id, decision_seq) IN (SELECT case_id, decision_seq FROM credence.unswept)
            AND NOT (credence.plans_for_every_case() AND credence.reads_every_case())
    ) AS unchecked
    -- A review takes a decision out of the queue only if it came after the last sweep. An erasure or a reindex deletes
    -- the results of that sweep, and so brings back every decision that is not known to be overturned.
    WHERE superseded_at IS NULL AND deleted_at IS NULL AND (reviewed_at IS NULL
        OR review_verdict IS DISTINCT FROM 'overturned' AND NOT EXISTS (
            SELECT FROM credence.unswept
            WHERE case_id = unchecked.case_id AND decision_seq = unchecked.decision_seq AND seq > decision_seq))
) AS queue;
COMMENT ON VIEW credence_reports.review_queue IS
    'The decisions that needed review at the last credence_sweep(), or were never swept, and have had none since';

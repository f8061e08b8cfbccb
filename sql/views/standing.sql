-- Whether decisions still stand, and which of them a person should look at.

CREATE VIEW credence_reports.standing AS
SELECT * FROM credence.reached_cases, credence.standing_of(case_id);
COMMENT ON VIEW credence_reports.standing IS
    'Each decision that is not deleted or superseded, compared with the live state within its scope';

-- OFFSET 0 keeps a reader's conditions out of the subquery, where their functions could see the rows of other tenants'
-- cases.
CREATE VIEW credence_reports.review_queue AS
SELECT case_id, judged.*, CASE WHEN is_swept THEN (SELECT max(at) FROM credence.last_sweep) END AS checked_at
FROM credence.queued_cases, LATERAL (
    SELECT decision_seq, verdict, reasons, answers_changed, sources_changed, unknowns_changed, oversight_changed,
        agent_changed, held_now, reviewed_at, reviewed_by, review_verdict, needs_review
    FROM credence.standings WHERE is_swept AND standings.case_id = queued_cases.case_id
    UNION ALL
    SELECT * FROM credence.standing_of(case_id) WHERE NOT is_swept AND needs_review
    OFFSET 0) AS judged;
COMMENT ON VIEW credence_reports.review_queue IS 'The rows of standing that need review, found without reading every case';

-- For a tenant with few cases the query starts from those, or each poll would scan all that other tenants have added
-- since. The barrier hides the index's order from the outer query, so the view sorts, which lets a LIMIT stop early.
CREATE VIEW credence_reports.feed WITH (security_barrier) AS
SELECT * FROM credence.feed
WHERE CASE WHEN credence.plans_for_few_cases() THEN case_id = ANY (ARRAY(TABLE credence.reached_cases))
    ELSE (SELECT credence.reads_every_case()) OR credence.can_see(case_id) END
ORDER BY position;
COMMENT ON VIEW credence_reports.feed IS
    'What happened to decisions, proposals, holds and corrections, numbered by credence_sweep() for programs to follow';

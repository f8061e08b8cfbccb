-- What people were asked, and what they said.

CREATE VIEW credence_reports.proposals AS
SELECT *, detail::text AS detail_text FROM credence.reached_cases, credence.proposals_of(case_id);
COMMENT ON VIEW credence_reports.proposals IS 'Each time that an agent asked before acting, with the answer';

-- Of the events of decisions only a review has no key, which is how the index finds them.
CREATE VIEW credence_reports.reviews WITH (security_barrier) AS
SELECT facts.case_id, review.seq AS review_seq, decision_seq, outcome, model, content ->> 'verdict' AS verdict,
    content ->> 'note' AS note, review.actor AS reviewed_by, review.at AS reviewed_at, review.snapshot_id,
    review.seq = max(review.seq) OVER (PARTITION BY facts.case_id, decision_seq) AS latest
FROM credence.reached_facts AS facts
JOIN credence.events AS review ON review.case_id = facts.case_id AND review.detail -> 'recordedSeq' = to_jsonb(decision_seq)
LEFT JOIN credence.contents ON contents.case_id = review.case_id AND contents.seq = review.seq
WHERE event LIKE 'decision.%' AND pg_catalog.jsonb_hash(review.detail -> 'key') IS NULL;
COMMENT ON VIEW credence_reports.reviews IS 'Every review that was ever made';

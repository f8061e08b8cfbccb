-- Decisions, and what was known at each.

-- An auditor's query reads the table straight through, and a tenant's starts from their cases.
CREATE VIEW credence.reached_facts WITH (security_barrier) AS
SELECT facts.* FROM (
    SELECT * FROM credence.decision_facts WHERE credence.plans_for_every_case() AND credence.reads_every_case()
    UNION ALL
    SELECT decision_facts.* FROM credence.reached_cases JOIN credence.decision_facts USING (case_id)
    WHERE NOT (credence.plans_for_every_case() AND credence.reads_every_case())
) AS facts;
COMMENT ON VIEW credence.reached_facts IS 'Internal: the rows of credence.decision_facts that the caller reaches';

-- The columns that look something up cost nothing unless they are asked for, and then only for the rows that are kept.
CREATE VIEW credence_reports.decisions AS
SELECT case_id, decision_seq, decision_table, decision_key, decision_key #>> '{}' AS decision_key_text,
    credence.as_number(jsonb_path_query_first(jsonb_path_query_array(decision_key, 'strict $.** ? (@.type() != "object")'),
        'strict $ ? (@.size() == 1)[0]'), may_round => false) AS decision_key_number,
    outcome, content, content::text AS content_text, amended_content, amended_content::text AS amended_content_text,
    decided_at, decided_by, snapshot_id, held, autonomy, meta, meta::text AS meta_text, model, assumed_answers,
    tied_answers, open_unknowns, open_obligations, amended_at, superseded_at, deleted_at, reviewed_at, reviewed_by,
    review_verdict, erased, mark
FROM (
    SELECT *, credence.frozen_meta(case_id, CASE WHEN NOT erased THEN snapshot_id END) AS meta,
        (SELECT content FROM credence.contents WHERE case_id = facts.case_id AND seq = decision_seq) AS content,
        (SELECT content FROM credence.contents WHERE case_id = facts.case_id AND seq = amended_seq) AS amended_content
    FROM credence.reached_facts AS facts
) AS decision;
COMMENT ON VIEW credence_reports.decisions IS 'Every decision that was ever recorded';

CREATE VIEW credence_reports.decision_answers AS
SELECT reached_cases.case_id, decision_seq, subject, key, value, value #>> '{}' AS value_text,
    credence.as_number(value) AS value_number, status, tied, indeterminate
FROM credence.reached_cases, credence.facts_of(reached_cases.case_id),
    credence.frozen_answers(reached_cases.case_id, CASE WHEN NOT erased THEN snapshot_id END);
COMMENT ON VIEW credence_reports.decision_answers IS 'The effective answers in the snapshot of each decision';

-- The join with cited_sources adds nothing, but lets a filter on source_ref start from that table's index.
CREATE VIEW credence_reports.decision_sources WITH (security_barrier) AS
SELECT case_id, decision_seq, source_ref, kind, uri, meta, meta #>> '{}' AS meta_text, indeterminate
FROM (
    SELECT reached_cases.case_id, decision_seq, cited.ref AS source_ref, kind, uri, meta, false AS indeterminate
    FROM credence.reached_cases, credence.facts_of(reached_cases.case_id),
        credence.frozen_sources(reached_cases.case_id, CASE WHEN has_sources THEN snapshot_id END) AS frozen,
        credence.cited_sources AS cited
    WHERE cited.case_id = reached_cases.case_id AND cited.ref_hash = frozen.ref_hash
    UNION ALL
    SELECT case_id, decision_seq, NULL, NULL, NULL, NULL, true
    FROM credence.reached_cases JOIN credence.decision_facts USING (case_id) WHERE NOT has_sources
) AS rested_on;
COMMENT ON VIEW credence_reports.decision_sources IS 'The sources that the snapshot of each decision cites';

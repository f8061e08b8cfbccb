-- Cases as they are now, and what has happened to them.

CREATE VIEW credence_reports.cases AS
SELECT case_id, held, autonomy, open_unknowns, open_obligations,
    (SELECT count(*) FROM credence.events
     WHERE case_id = live_cases.case_id AND event LIKE 'decision.%' AND event = 'decision.recorded') AS decisions,
    (SELECT at FROM credence.events
     WHERE case_id = live_cases.case_id AND event LIKE 'snapshot.%' ORDER BY seq DESC LIMIT 1) AS last_frozen_at
FROM credence.live_cases LEFT JOIN credence.live_state(case_id) ON true;
COMMENT ON VIEW credence_reports.cases IS 'Each case of the ledger, as it is now';

CREATE VIEW credence_reports.answers AS
SELECT case_id, subject, key, value, value #>> '{}' AS value_text,
    credence.as_number(value) AS value_number, status, tied, indeterminate
FROM credence.live_cases, credence.live_answers(case_id);
COMMENT ON VIEW credence_reports.answers IS 'The effective answers of each case, as they are now';

CREATE VIEW credence_reports.changes AS
SELECT case_id, seq, at, trigger, section, change, subject, key, ref, name, field,
    before, before #>> '{}' AS before_text,
    credence.as_number(before) AS before_number,
    after, after #>> '{}' AS after_text,
    credence.as_number(after) AS after_number
FROM credence.reached_cases, credence.changes_of(case_id);
COMMENT ON VIEW credence_reports.changes IS 'What changed between each freeze of a case and the one before';

CREATE VIEW credence_reports.holds AS
SELECT * FROM credence.reached_cases, credence.holds_of(case_id);
COMMENT ON VIEW credence_reports.holds IS 'Each hold in the journal, with its release';

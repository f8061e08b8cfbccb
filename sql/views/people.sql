-- What people were asked, and what they said.

CREATE VIEW credence_reports.proposals AS
SELECT *, detail::text AS detail_text, scope::text AS scope_text
FROM credence.reached_cases, credence.proposals_of(case_id);
COMMENT ON VIEW credence_reports.proposals IS 'Each time that an agent asked before acting, with the answer';

CREATE VIEW credence_reports.reviews AS
SELECT * FROM credence.reached_cases, credence.reviews_of(case_id);
COMMENT ON VIEW credence_reports.reviews IS 'Every review that was ever made';

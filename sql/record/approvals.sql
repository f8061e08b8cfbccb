-- Reading a case, asking a person before acting, and acting afterwards. Each asks for its level when it runs.

CREATE FUNCTION credence_read(case_id text, meta jsonb DEFAULT NULL, scope jsonb DEFAULT NULL)
RETURNS jsonb LANGUAGE c VOLATILE SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'credence_read';
COMMENT ON FUNCTION credence_read(text, jsonb, jsonb) IS
    'A case for its agent, with what was decided and what people said; it stores the state if the caller may freeze';

CREATE FUNCTION credence_propose(
    case_id text, step text, outcome text, read text, meta jsonb DEFAULT NULL, scope jsonb DEFAULT NULL,
    detail jsonb DEFAULT NULL, reason text DEFAULT NULL)
RETURNS jsonb LANGUAGE c VOLATILE SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'credence_propose';
COMMENT ON FUNCTION credence_propose(text, text, text, text, jsonb, jsonb, jsonb, text) IS
    'Asks a person before acting, once for a case and step, and returns the proposal as it stands';

CREATE FUNCTION credence_answer(
    case_id text, proposal_seq bigint, verdict text, read text DEFAULT NULL, note text DEFAULT NULL,
    detail jsonb DEFAULT NULL)
RETURNS jsonb LANGUAGE c VOLATILE SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'credence_answer';
COMMENT ON FUNCTION credence_answer(text, bigint, text, text, text, jsonb) IS
    'Freezes the case, and journals that a person approved or rejected a proposal';

CREATE FUNCTION credence_may_act(case_id text, decision_seq bigint)
RETURNS boolean LANGUAGE c VOLATILE SET search_path = pg_catalog, pg_temp AS 'MODULE_PATHNAME', 'credence_may_act';
COMMENT ON FUNCTION credence_may_act(text, bigint) IS
    'Whether a decision is in force, stands, needs no review and is not overturned, in a case that is not held';

-- Run on every shard. Each function has a twin in router.sql that PL/Proxy forwards to it,
-- so an application calls the same functions on one server as on many.
CREATE EXTENSION credence_snapshots;
SELECT credence_create_ledger();

CREATE TABLE decisions (
    id          uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    case_id     text NOT NULL REFERENCES ledger.cases,
    outcome     text NOT NULL,
    detail      jsonb,
    snapshot_id text
);
SELECT credence_guard('decisions');

CREATE FUNCTION open_case(case_id text) RETURNS text LANGUAGE sql
BEGIN ATOMIC
    INSERT INTO ledger.cases (case_id) VALUES ($1) RETURNING cases.case_id;
END;

CREATE FUNCTION assert_claim(case_id text, subject text, key text, value jsonb, status text) RETURNS text
RETURN ledger.assert_claim(case_id, subject, key, value, status, '{}');

CREATE FUNCTION place_hold(case_id text, held_by text, reason text) RETURNS text
RETURN ledger.place_hold(case_id, held_by, reason, NULL);

CREATE FUNCTION release_hold(case_id text, ref text, released_by text) RETURNS boolean
RETURN ledger.release_hold(case_id, ref, released_by);

-- Returns the id of the snapshot that the decision rests on.
CREATE FUNCTION decide(case_id text, outcome text, hash_read text DEFAULT NULL, detail jsonb DEFAULT NULL)
RETURNS text LANGUAGE sql
BEGIN ATOMIC
    INSERT INTO decisions (case_id, outcome, snapshot_id, detail) VALUES ($1, $2, $3, $4) RETURNING snapshot_id;
END;

CREATE FUNCTION read_case(case_id text) RETURNS jsonb
RETURN credence_read(case_id);

CREATE FUNCTION propose(case_id text, step text, outcome text, hash_read text, detail jsonb DEFAULT NULL) RETURNS jsonb
RETURN credence_propose(case_id, step, outcome, hash_read, detail => detail);

CREATE FUNCTION answer(
    case_id text, proposal_seq bigint, verdict text, hash_read text, note text DEFAULT NULL, detail jsonb DEFAULT NULL)
RETURNS jsonb
RETURN credence_answer(case_id, proposal_seq, verdict, hash_read, note, detail);

CREATE FUNCTION correct(case_id text, changes jsonb, hash_read text, note text DEFAULT NULL) RETURNS jsonb
RETURN ledger.correct(case_id, changes, hash_read, note);

CREATE FUNCTION may_act(case_id text, decision_seq bigint) RETURNS boolean
RETURN credence_may_act(case_id, decision_seq);

CREATE FUNCTION waiting_proposals()
RETURNS TABLE (case_id text, proposal_seq bigint, outcome text, detail jsonb) LANGUAGE sql
BEGIN ATOMIC
    SELECT p.case_id, p.proposal_seq, p.outcome, p.detail FROM credence_reports.proposals p WHERE status = 'waiting';
END;

CREATE FUNCTION freeze_case(case_id text, meta jsonb DEFAULT NULL) RETURNS jsonb
RETURN credence_snapshot(case_id, 'manual', meta);

-- A snapshot's id does not say where it lives, so these two take the case id only to be routed by it.
CREATE FUNCTION diff_case(case_id text, a text, b text) RETURNS jsonb
RETURN credence_diff(a, b);

CREATE FUNCTION assess_case(case_id text, snapshot_id text) RETURNS jsonb
RETURN credence_assess(snapshot_id);

CREATE FUNCTION sweep()
RETURNS TABLE (case_id text, decision_key jsonb, snapshot_id text, verdict text, reasons jsonb) LANGUAGE sql
BEGIN ATOMIC
    SELECT d.case_id, d.decision_key, d.snapshot_id, s.verdict, to_jsonb(s.reasons)
    FROM credence_reports.standing s JOIN credence_reports.decisions d USING (case_id, decision_seq);
END;

CREATE FUNCTION verify() RETURNS TABLE (case_id text, problem text, detail text) LANGUAGE sql
BEGIN ATOMIC
    SELECT v.case_id, v.problem, v.detail FROM credence_verify() v;
END;

-- Adopts the tables of schema.sql with views, triggers and one index. No column is added or changed.

CREATE EXTENSION credence_snapshots;
SELECT credence_grant('desk_owner', 'writer');
SELECT credence_grant('desk_agent', 'writer');

-- A bound view is read as its owner, so the views belong to the tables' owner and not to a superuser.
CREATE SCHEMA desk_ledger AUTHORIZATION desk_owner;
SET ROLE desk_owner;

-- security_invoker makes the tenants' policy decide who reaches a case. Agents need no right on the other views.
CREATE VIEW desk_ledger.cases WITH (security_invoker) AS
SELECT id AS case_id, fast_track AS autonomous FROM desk.incidents;
GRANT USAGE ON SCHEMA desk_ledger TO desk_agent;
GRANT SELECT ON desk_ledger.cases TO desk_agent;

-- A confidence that is added later maps to NULL, and stops the freeze until this view knows it.
CREATE VIEW desk_ledger.claims AS
SELECT incident_id AS case_id, id AS ref, about AS subject, field AS key, content AS value,
    CASE confidence
        WHEN 'guessed' THEN 'assumed' WHEN 'derived' THEN 'inferred'
        WHEN 'stated' THEN 'reported' WHEN 'confirmed' THEN 'verified'
    END AS status
FROM desk.facts WHERE NOT superseded;

-- With the checksum in it, a source's ref changes when a file is replaced in place.
-- An index cannot call jsonb_build_object, which is not IMMUTABLE.
CREATE FUNCTION desk_ledger.upload_meta(checksum text) RETURNS jsonb IMMUTABLE
RETURN jsonb_object('{checksum}', ARRAY[checksum]);

CREATE VIEW desk_ledger.evidence AS
SELECT incident_id AS case_id, id AS claim_ref,
    (SELECT credence_source_ref(doc_type, path, desk_ledger.upload_meta(checksum))
     FROM desk.uploads WHERE uploads.id = upload_id) AS source_ref
FROM desk.facts WHERE upload_id IS NOT NULL;

-- This names each document in diffs and reports. A freeze looks sources up by ref, which the index serves.
CREATE VIEW desk_ledger.sources AS
SELECT credence_source_ref(doc_type, path, desk_ledger.upload_meta(checksum)) AS ref, doc_type AS kind, path AS uri,
    desk_ledger.upload_meta(checksum) AS meta
FROM desk.uploads;
CREATE INDEX ON desk.uploads (credence_source_ref(doc_type, path, desk_ledger.upload_meta(checksum)));

CREATE VIEW desk_ledger.findings AS
SELECT incident_id AS case_id, id AS ref, body AS summary FROM desk.tasks WHERE task_type = 'question' AND NOT done;

CREATE VIEW desk_ledger.obligations AS
SELECT incident_id AS case_id, id AS ref, body AS description, assignee AS owed_by, due_on AS due_at
FROM desk.tasks WHERE task_type = 'chase' AND NOT done;

-- Cleared referrals too: a hold that came and went between two snapshots is a change.
CREATE VIEW desk_ledger.holds AS
SELECT incident_id AS case_id, id AS ref, team AS held_by, note AS reason, state = 'cleared' AS released
FROM desk.referrals;

CREATE TRIGGER fence AFTER INSERT OR UPDATE OR DELETE ON desk.referrals
    FOR EACH ROW EXECUTE FUNCTION credence_fence('incident_id');

-- credence_guard would need a column for the snapshot's id. This trigger leaves the link to the journal.
CREATE FUNCTION desk_ledger.record_payout() RETURNS trigger LANGUAGE plpgsql SET search_path = public, pg_temp AS $$
DECLARE
    receipt constant jsonb := credence_snapshot(NEW.incident_id, 'pre_decision');
BEGIN
    PERFORM credence_record_decision(
        receipt ->> 'id', 'desk.payouts', jsonb_build_object('id', NEW.id), content => to_jsonb(NEW));
    RETURN NULL;
END $$;
CREATE TRIGGER record_payout AFTER INSERT ON desk.payouts FOR EACH ROW EXECUTE FUNCTION desk_ledger.record_payout();

RESET ROLE;
SELECT credence_bind(section, ('desk_ledger.' || section)::regclass)
FROM unnest('{cases, claims, evidence, sources, findings, obligations, holds}'::text[]) AS section;
SELECT credence_bind_empty('relations');
SELECT credence_bind_empty('blockers');

-- No rows: nothing is unbound, unfenced, unindexed or broken.
SELECT * FROM credence_check();

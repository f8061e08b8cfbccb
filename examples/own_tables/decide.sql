-- The application goes on writing its own tables, and each tenant's decisions are now on record.
\pset tuples_only on
\pset format unaligned
SET ROLE desk_agent;

\echo '== Harbour pays for the burst pipe'
SET desk.insurer = 'harbour';
INSERT INTO desk.payouts (incident_id, amount) SELECT id, 1840.50 FROM desk.incidents;
SELECT decision_table, content #> '{row, amount}', verdict
FROM credence_reports.decisions JOIN credence_reports.standing USING (case_id, decision_seq);

\echo '== The invoice is replaced, and the fraud team steps in'
UPDATE desk.uploads SET checksum = '41d7';
UPDATE desk.facts SET content = '640', confidence = 'stated' WHERE field = 'cost';
INSERT INTO desk.referrals (incident_id, team, note) SELECT id, 'fraud team', 'invoice altered' FROM desk.incidents;
SELECT credence_render_diff(credence_assess(snapshot_id) -> 'diff') FROM credence_reports.decisions;

\echo '== Summit sees none of this'
SET desk.insurer = 'summit';
SELECT count(*) || ' snapshots' FROM credence.snapshots;

RESET ROLE;

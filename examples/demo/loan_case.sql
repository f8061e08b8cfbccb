-- A loan case from application to review. Run it with scripts/demo, or as a superuser with `psql -f` in an empty
-- database. It creates three roles that cannot log in.
\set ON_ERROR_STOP on
\set QUIET on
\pset tuples_only on
\pset format unaligned

CREATE EXTENSION credence_snapshots;
SELECT credence_create_ledger() AS created \gset
\ir narration.sql

-- The application's own table. A row waits as 'pending', and the UPDATE that gives it an outcome is the decision.
CREATE TABLE approvals (
    id bigint PRIMARY KEY,
    case_id text NOT NULL,
    outcome text NOT NULL DEFAULT 'pending',
    amount numeric,
    agent jsonb,
    depends_on jsonb,
    snapshot_id text
);
SELECT credence_guard('approvals', record_columns => '{outcome, amount}', meta_column => 'agent',
    outcomes => '{approved, refused}', scope_column => 'depends_on') AS guarded \gset

-- The journal records the database role behind each event, so each party has its own.
SELECT format('CREATE ROLE %I', name) FROM unnest('{loan_agent, compliance_officer, credit_reviewer}'::text[]) AS name
WHERE to_regrole(name) IS NULL \gexec
SELECT credence_grant('loan_agent', 'agent') AS agent, credence_grant('compliance_officer', 'overseer') AS officer,
       credence_grant('credit_reviewer', 'reviewer') AS reviewer \gset
GRANT SELECT, INSERT, UPDATE ON approvals TO loan_agent;

\set meta '{"model": "underwriter-2", "prompt": "mortgage-v14"}'
\set scope '[{"subject": "applicant"}, {"subject": "loan"}, {"subject": "property"}]'
SELECT $$UPDATE approvals SET outcome = 'approved', amount = 180000, agent = %L, depends_on = %L, snapshot_id = %L
         WHERE id = 1 RETURNING snapshot_id$$ AS approve \gset


\echo '== The application =='
\echo 'An agent reads a mortgage application and a payslip, and writes down what it believes, what it does not know,'
\echo 'and what is still owed. Freezing the case stores that state under its hash.'

-- An agent can neither give itself autonomy nor verify a claim. The bank's own systems do both, here after RESET ROLE.
INSERT INTO ledger.cases (case_id, title, autonomous) VALUES ('loan-7', 'Mortgage on 14 Mill Lane', true);
SET ROLE loan_agent;
INSERT INTO approvals (id, case_id) VALUES (1, 'loan-7');

SELECT ledger.add_source('application', 's3://loans/7/application.pdf', '{"pages": 6}') AS form,
       ledger.add_source('payslip', 's3://loans/7/payslip.pdf', '{"revision": 1}') AS payslip \gset

SELECT ledger.assert_claim('loan-7', 'applicant', 'income', '52000', 'reported', ARRAY[:'form', :'payslip']) AS income,
       ledger.assert_claim('loan-7', 'applicant', 'employer', '"Harbour Freight"', sources => ARRAY[:'form'],
           detail => '{"confidence": 0.98, "page": 2}') AS job,
       ledger.assert_claim('loan-7', 'loan', 'amount', '180000', 'reported', ARRAY[:'form']) AS amount,
       ledger.assert_claim('loan-7', 'property', 'value', '240000', 'assumed') AS property \gset

INSERT INTO ledger.findings (case_id, ref, subject, key, summary) VALUES
    ('loan-7', 'debts', 'applicant', 'debts', 'Other debts have not been checked'),
    ('loan-7', 'flood', 'property', 'flood risk', 'The flood survey is not back');
INSERT INTO ledger.obligations (case_id, ref, description, owed_by, due_at) VALUES
    ('loan-7', 'valuation', 'Value the property on site', 'surveyor', '2027-03-31 17:00+00');

SELECT credence_snapshot('loan-7', 'intake', :'meta') ->> 'id' AS intake \gset

SELECT pg_temp.shown(concat_ws(E'\n', 'Frozen as ' || :'intake', string_agg(line, E'\n')))
FROM credence_payload(:'intake') AS payload, LATERAL (
    SELECT format('  Believed: %s / %s = %s (%s)', c ->> 'subject', c ->> 'key', c -> 'value', c ->> 'status')
    FROM jsonb_array_elements(payload -> 'claims') AS c
    UNION ALL
    SELECT '  Unknown: ' || (f ->> 'summary') FROM jsonb_array_elements(payload -> 'findings') AS f
    UNION ALL
    SELECT '  Owed: ' || (o ->> 'description') FROM jsonb_array_elements(payload -> 'obligations') AS o
) AS lines (line);


\echo '== A contradiction =='
\echo 'The bank statement points to a lower income. Both claims stay in force, so the answer is a tie.'
\echo 'The agent freezes the case again, and credence_render_diff says what changed.'

SELECT ledger.add_source('bank statement', 's3://loans/7/statement.pdf', '{"months": 3}') AS statement \gset
SELECT ledger.assert_claim('loan-7', 'applicant', 'income', '48500', 'reported', ARRAY[:'statement']) AS banked \gset
INSERT INTO ledger.relations (case_id, ref, kind, from_ref, to_ref) VALUES
    ('loan-7', 'income-conflict', 'contradicts', :'banked', :'income');
INSERT INTO ledger.findings (case_id, ref, kind, subject, key, summary) VALUES
    ('loan-7', 'income-conflict', 'contradiction', 'applicant', 'income', 'The payslip and the statement disagree');

SELECT pg_temp.freeze_and_explain('document_received', :'meta');


\echo '== A replaced document =='
\echo 'A new payslip arrives at the same address. It shows a recent raise, which explains the bank statement.'
\echo 'The bank verifies it.'

RESET ROLE;
SELECT ledger.add_source('payslip', 's3://loans/7/payslip.pdf', '{"revision": 2}') AS new_payslip \gset
UPDATE ledger.evidence SET retracted_at = now() WHERE case_id = 'loan-7' AND source_ref = :'payslip';
SELECT ledger.assert_claim('loan-7', 'applicant', 'income', '52000', 'verified', ARRAY[:'new_payslip']) AS income,
       ledger.withdraw_claim('loan-7', :'banked') AS withdrawn \gset
UPDATE ledger.relations SET withdrawn_at = now() WHERE case_id = 'loan-7' AND ref = 'income-conflict';
UPDATE ledger.findings SET status = 'resolved' WHERE case_id = 'loan-7' AND ref = 'income-conflict';

SET ROLE loan_agent;
SELECT pg_temp.freeze_and_explain('document_replaced', :'meta');

\echo 'What the bank has verified, the agent cannot withdraw:'
SELECT pg_temp.attempt(format($$SELECT ledger.withdraw_claim('loan-7', %L)$$, :'income'));


\echo '== A hold =='
\echo 'Compliance stops the case. The agent tries to approve it all the same, and the guard refuses.'

SET ROLE compliance_officer;
SELECT ledger.place_hold('loan-7', 'sanctions desk', 'Possible match on a sanctions list', 'approval') AS hold \gset

SET ROLE loan_agent;
SELECT pg_temp.attempt(format(:'approve', :'meta', :'scope', NULL));


\echo '== The release =='
\echo 'The match was a namesake. Compliance lets the case go on.'
\echo 'The journal has both steps, with the database role and the time on the server.'

SET ROLE compliance_officer;
SELECT ledger.release_hold('loan-7', :'hold', 'head of compliance') AS released \gset

SELECT pg_temp.shown(format(E'Stopped by %s (role %s) at %s: %s\nReleased by %s (role %s) at %s',
    held_by, placed_by, placed_at, reason, released_by, released_as, released_at))
FROM credence_reports.holds WHERE case_id = 'loan-7';


\echo '== A blocker =='
\echo 'Compliance wants a certified passport first. The case is not held, but the agent may not act alone.'

INSERT INTO ledger.blockers (case_id, reason) VALUES ('loan-7', 'The passport is not certified');

SET ROLE loan_agent;
SELECT pg_temp.attempt(format(:'approve', :'meta', :'scope', NULL));

\echo 'The certified copy arrives, and compliance clears the blocker.'
\echo
SET ROLE compliance_officer;
UPDATE ledger.blockers SET cleared_at = now() WHERE case_id = 'loan-7';

SET ROLE loan_agent;
SELECT credence_snapshot('loan-7', 'resumed', :'meta') AS receipt \gset


\echo '== A model swap =='
\echo 'A newer model reads the same documents and values the property lower. The agent changed; the world did not.'

\set meta '{"model": "underwriter-3", "prompt": "mortgage-v14"}'
SELECT ledger.withdraw_claim('loan-7', :'property') AS withdrawn,
       ledger.assert_claim('loan-7', 'property', 'value', '228000', 'inferred') AS property \gset

SELECT pg_temp.freeze_and_explain('model_changed', :'meta');


\echo '== A relevant claim arrives: the approval is refused =='
\echo 'The agent freezes the case as it reads it. While it thinks, the credit report arrives.'
\echo 'Its UPDATE names the snapshot that it read, and says that it depends on the applicant, the loan and the property.'

SELECT credence_read('loan-7', :'meta') ->> 'read' AS read \gset

SELECT ledger.add_source('credit report', 's3://loans/7/credit.json', '{"bureau": "national"}') AS credit \gset
SELECT ledger.assert_claim('loan-7', 'applicant', 'debts', '4200', 'reported', ARRAY[:'credit']) AS debts \gset
UPDATE ledger.findings SET status = 'resolved' WHERE case_id = 'loan-7' AND ref = 'debts';

SELECT pg_temp.attempt(format(:'approve', :'meta', :'scope', :'read'));


\echo '== Irrelevant claims arrive: the approval is accepted =='
\echo 'The agent reads again. This time, only the phone number and office hours of the broker arrive while it thinks.'

SELECT credence_read('loan-7', :'meta') ->> 'read' AS read \gset

SELECT ledger.assert_claim('loan-7', 'broker', 'phone', '"01632 960123"') AS phone,
       ledger.assert_claim('loan-7', 'broker', 'office hours', '"9 to 5"') AS hours \gset

SELECT pg_temp.attempt(format(:'approve', :'meta', :'scope', :'read'));

\echo 'The review queue has each decision that no longer stands:'
RESET ROLE;
SELECT pg_temp.review_queue();


\echo '== The decision no longer stands =='
\echo 'Weeks later the employer answers: the income is 31000, and the second payslip is not theirs.'

SELECT ledger.add_source('employer letter', 's3://loans/7/employer.pdf', '{"signed": true}') AS letter \gset
SELECT ledger.withdraw_claim('loan-7', :'income') AS withdrawn,
       ledger.assert_claim('loan-7', 'applicant', 'income', '31000', 'verified', ARRAY[:'letter']) AS income \gset
SET ROLE loan_agent;
INSERT INTO ledger.findings (case_id, ref, subject, summary) VALUES
    ('loan-7', 'forgery', 'applicant', 'Who produced the second payslip is not known');
SELECT credence_snapshot('loan-7', 'document_received', :'meta') AS receipt \gset

\echo 'At once the approval is in the review queue:'
RESET ROLE;
SELECT pg_temp.review_queue();

\echo 'Which decisions rested on the forged payslip, and what income did the agent see?'
SELECT pg_temp.shown(
    format('Decision %s of %s: %s by %s, on an income of %s', decision_seq, case_id, outcome, model, value))
FROM credence_reports.decision_sources
JOIN credence_reports.decisions USING (case_id, decision_seq)
JOIN credence_reports.decision_answers USING (case_id, decision_seq)
WHERE source_ref = :'new_payslip' AND key = 'income';


\echo '== The review =='
\echo 'A reviewer overturns the approval. The journal records that, and the decision leaves the queue.'

SET ROLE credit_reviewer;
SELECT credence_review(case_id, decision_seq, 'overturned', 'The payslip was forged. The offer is withdrawn.') AS review
FROM credence_reports.review_queue WHERE case_id = 'loan-7' \gset
SELECT pg_temp.review_queue();


\echo '== The overturn binds the agent =='
\echo 'The agent runs again, and approves the loan in a new row and in other letters. The guard refuses.'

SET ROLE loan_agent;
SELECT pg_temp.attempt(
    $$INSERT INTO approvals (id, case_id, outcome) VALUES (7, 'loan-7', 'Approved') RETURNING snapshot_id$$);


\echo '== The agent asks first =='
\echo 'On the lower income, the agent proposes to lend 140000. A reviewer approves, but only 120000.'

SELECT $$INSERT INTO approvals (id, case_id, outcome, amount, agent) VALUES (%s, 'loan-7', 'approved', %s, %L)
         RETURNING snapshot_id$$ AS lend \gset
SELECT credence_propose('loan-7', 'lend-less', 'approved', credence_read('loan-7', :'meta') ->> 'read', :'meta',
    detail => '{"amount": 140000}', reason => 'Affordable on the verified income') ->> 'proposalSeq' AS proposal \gset

SET ROLE credit_reviewer;
SELECT credence_answer('loan-7', :proposal, 'approved', credence_current_hash('loan-7'),
    'No more than half the value', '{"amount": 120000}') AS answer \gset

\echo 'The agent tries the amount that it asked for:'
SET ROLE loan_agent;
SELECT pg_temp.attempt(format(:'lend', 7, 140000, :'meta'));


\echo '== A new document voids the approval =='
\echo 'Before the agent lends the 120000, the flood survey arrives. The reviewer has not seen it.'

SELECT ledger.apply('loan-7', 'flood-survey', '{"resolve": ["flood"], "claims": [
    {"subject": "property", "key": "flood risk", "value": "moderate",
     "sources": [{"kind": "flood survey", "uri": "s3://loans/7/flood.pdf"}]}]}') AS applied \gset
SELECT pg_temp.attempt(format(:'lend', 7, 120000, :'meta'));


\echo '== A second approval =='
\echo 'The agent asks again, and the reviewer approves 120000 on the new facts. That decision goes through, once.'

SELECT credence_propose('loan-7', 'lend-after-survey', 'approved', credence_read('loan-7', :'meta') ->> 'read', :'meta',
    detail => '{"amount": 120000}') ->> 'proposalSeq' AS proposal \gset

SET ROLE credit_reviewer;
SELECT credence_answer('loan-7', :proposal, 'approved', credence_current_hash('loan-7'),
    'With flood insurance') AS answer \gset

SET ROLE loan_agent;
SELECT pg_temp.attempt(format(:'lend', 7, 120000, :'meta'));
SELECT pg_temp.attempt(format(:'lend', 8, 120000, :'meta'));
RESET ROLE;

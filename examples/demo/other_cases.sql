-- The rest of the quarter, so that the archive has several cases. Run it after loan_case.sql.

-- A second guarded table. Unlike approvals, it accepts a decision while the case is held, and marks it for review.
CREATE TABLE rate_offers (case_id text PRIMARY KEY, outcome text, rate numeric, agent jsonb, snapshot_id text);
SELECT credence_guard('rate_offers', record_columns => '{outcome, rate}', meta_column => 'agent',
    on_hold => 'record');
GRANT SELECT, INSERT ON rate_offers TO loan_agent;
\set meta '{"model": "underwriter-3", "prompt": "mortgage-v14"}'

INSERT INTO ledger.cases (case_id, autonomous) SELECT 'loan-' || number, true FROM generate_series(8, 11) AS number;
SELECT ledger.assert_claim(case_id, 'applicant', 'income', to_jsonb(income), 'verified',
    ARRAY[ledger.add_source('payslip', format('s3://loans/%s/payslip.pdf', substr(case_id, 6)))])
FROM (VALUES ('loan-8', 64000), ('loan-9', 47000), ('loan-10', 19000), ('loan-11', 38000)) AS book (case_id, income);

SET ROLE compliance_officer;
SELECT ledger.place_hold('loan-9', 'fraud desk', 'The address is on another application');

SET ROLE loan_agent;
INSERT INTO approvals (id, case_id, outcome, amount, agent)
VALUES (2, 'loan-8', 'approved', 210000, :'meta'), (3, 'loan-10', 'refused', NULL, :'meta');
UPDATE approvals SET amount = 225000 WHERE id = 2;
INSERT INTO rate_offers (case_id, outcome, rate, agent) VALUES ('loan-9', 'offered', 4.1, :'meta');

-- A freeze at the end of the quarter lets the report say whether each case has changed since its decision.
SELECT credence_snapshot(case_id, 'quarter_end') FROM ledger.cases WHERE case_id <> 'loan-7';

RESET ROLE;
SELECT credence_preserve('loan-10', 'The applicant has complained to the ombudsman');
SELECT credence_erase('loan-11', 'The application was withdrawn');

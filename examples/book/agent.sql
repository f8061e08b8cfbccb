-- An agent that goes on working on the book: it takes in large applications, asks about each, and acts on the answers.
-- Each CALL book.work(), as the role loan_agent, is one round. It follows fixed rules, and calls no model.

CREATE TABLE book.requests AS SELECT case_id FROM credence_reports.proposals WHERE status = 'waiting';
GRANT SELECT, INSERT, DELETE ON book.requests TO loan_agent;

CREATE FUNCTION book.agent() RETURNS jsonb LANGUAGE sql IMMUTABLE RETURN '{"model": "underwriter-3", "prompt": "v5"}'::jsonb;

CREATE PROCEDURE book.request(case_id text, step text, amount jsonb, reason text) LANGUAGE sql AS $$
    SELECT credence_propose(case_id, step, 'approved', credence_read(case_id, book.agent()) ->> 'read', book.agent(),
        detail => jsonb_build_object('amount', amount), reason => reason)
$$;

CREATE PROCEDURE book.take_request(n bigint) LANGUAGE plpgsql AS $$
DECLARE
    case_id constant text := 'loan-' || n;
    income constant integer := 500 * (110 + floor(80 * book.roll(n, 'income')));
    amount constant integer := 5000 * (53 + floor(20 * book.roll(n, 'amount')));
BEGIN
    PERFORM ledger.apply(case_id, 'intake', jsonb_build_object(
        'open', jsonb_build_object('title', book.pick(n, 'purpose', '{First home, Moving home, Remortgage}') || ', no. ' || n),
        'claims', jsonb_build_array(
            jsonb_build_object('subject', 'applicant', 'key', 'income', 'value', income,
                'detail', jsonb_build_object('quote', 'Gross annual pay ' || to_char(income, 'FM999,999')),
                'sources', jsonb_build_array(jsonb_build_object('kind', 'payslip', 'uri', format('s3://loans/%s/payslip.pdf', n)))),
            jsonb_build_object('subject', 'applicant', 'key', 'employment', 'value', 'permanent'),
            jsonb_build_object('subject', 'loan', 'key', 'amount', 'value', amount))));
    CALL book.request(case_id, 'lend', to_jsonb(amount),
        format('It is above my limit of 260,000, and %s times the income.', round(amount::numeric / income, 1)));
    INSERT INTO book.requests VALUES (case_id);
    -- Now and then a document arrives while the agent waits.
    IF n % 3 = 0 THEN
        PERFORM ledger.apply(case_id, 'statement', jsonb_build_object('claims', jsonb_build_array(
            jsonb_build_object('subject', 'applicant', 'key', 'income', 'value', income - 9000, 'sources', jsonb_build_array(
                jsonb_build_object('kind', 'bank statement', 'uri', format('s3://loans/%s/statement.pdf', n)))))));
    END IF;
END $$;

CREATE PROCEDURE book.work() LANGUAGE plpgsql AS $$
DECLARE
    next_number constant bigint := (SELECT count(*) + 1 FROM ledger.cases);
    asked record;
BEGIN
    FOR asked IN
        SELECT latest.* FROM book.requests JOIN credence_reports.cases USING (case_id), LATERAL (
            SELECT * FROM credence_reports.proposals WHERE case_id = requests.case_id ORDER BY proposal_seq DESC LIMIT 1) AS latest
        WHERE NOT held AND status <> 'waiting'
    LOOP
        IF asked.status = 'void' THEN
            CALL book.request(asked.case_id, 'lend after ' || asked.proposal_seq, asked.detail -> 'amount',
                'The case changed after it was approved, so I ask again.');
            CONTINUE;
        END IF;
        INSERT INTO loan_decisions (id, case_id, outcome, amount, meta)
        VALUES (split_part(asked.case_id, '-', 2)::bigint, asked.case_id,
            CASE asked.status WHEN 'approved' THEN 'approved' ELSE 'declined' END, (asked.detail -> 'amount')::numeric, book.agent());
        DELETE FROM book.requests WHERE case_id = asked.case_id;
    END LOOP;
    -- A new application comes in every quarter of a minute, while fewer than a dozen are waiting.
    IF (SELECT count(*) < 12 AND coalesce(max(proposed_at) < now() - interval '15 seconds', true)
        FROM book.requests JOIN credence_reports.proposals USING (case_id))
    THEN
        CALL book.take_request(next_number);
    END IF;
END $$;

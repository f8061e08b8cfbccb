-- A made-up book of loan applications, to try the reports on. As a superuser, in a new database:
--
--     psql -f examples/book/book.sql -c 'CALL book.load(2000)' -c 'SELECT credence_sweep()'
--
-- The same size always gives the same book. The journal takes its times from the server's clock, so all of it happens
-- today, unless the server's clock can be set: scripts/lib/book.sh does that, and the book then spans twelve weeks.

CREATE EXTENSION IF NOT EXISTS credence_snapshots;
SELECT credence_create_ledger();
CREATE SCHEMA book;

CREATE TABLE loan_decisions (
    id bigint PRIMARY KEY,
    case_id text NOT NULL,
    outcome text NOT NULL,
    amount numeric,
    meta jsonb,
    scope jsonb,
    snapshot_id text
);
-- This guard marks what it would otherwise refuse, so that the reports have such decisions to show.
SELECT credence_guard('loan_decisions', '{outcome, amount}'::text[], scope_column => 'scope', on_hold => 'record');

DO $$
DECLARE
    name text;
    level text;
BEGIN
    FOR name, level IN VALUES
        ('loan_agent', 'agent'), ('compliance', 'overseer'), ('credit_review', 'reviewer'), ('analyst', 'reader')
    LOOP
        IF to_regrole(name) IS NULL THEN
            EXECUTE format('CREATE ROLE %I LOGIN', name);
        END IF;
        PERFORM credence_grant(name, level);
        EXECUTE format('GRANT USAGE ON SCHEMA book TO %I', name);
    END LOOP;
END $$;
GRANT SELECT, INSERT, UPDATE, DELETE ON loan_decisions TO loan_agent;

-- A number from 0 up to 1 that looks random, and is always the same for one case and question.
CREATE FUNCTION book.roll(n bigint, question text) RETURNS float8 LANGUAGE sql IMMUTABLE
RETURN ('x' || left(md5(question || n::text), 7))::bit(28)::integer / 268435456::float8;

CREATE FUNCTION book.pick(n bigint, question text, choices text[]) RETURNS text LANGUAGE sql IMMUTABLE
RETURN choices[1 + floor(book.roll(n, question) * cardinality(choices))];

-- What the agent learns about an application before it decides. The book ends at the start of this week.
CREATE TYPE book.application AS (
    n bigint, case_id text, opened_at timestamptz, ends_at timestamptz, model text,
    income integer, amount integer, score integer, payslip text);

CREATE FUNCTION book.applications(size bigint, first bigint, last bigint) RETURNS SETOF book.application
LANGUAGE sql STABLE AS $$
    SELECT n, 'loan-' || n, ends_at - interval '84 days' + interval '1 day' * floor(age * 82)
            + interval '1 hour' * (8 + 9 * book.roll(n, 'hour')), ends_at,
        CASE WHEN book.roll(n, 'small') < 0.18 THEN 'screener-1'
             WHEN book.roll(n, 'rollout') < (age - 0.35) * 2.5 THEN 'underwriter-3' ELSE 'underwriter-2' END,
        500 * (50 + floor(140 * book.roll(n, 'income') ^ 1.5)), 5000 * (8 + floor(60 * book.roll(n, 'amount'))),
        520 + floor(320 * sqrt(book.roll(n, 'score'))), format('s3://loans/%s/payslip.pdf', n)
    FROM generate_series(first, last) AS n, date_trunc('week', now()) AS ends_at,
        LATERAL (SELECT ((n - 1)::float8 / size) ^ 0.85 AS age) AS growing
$$;

CREATE PROCEDURE book.take_in(applications book.application[]) LANGUAGE sql AS $$
    INSERT INTO ledger.cases (case_id, title, autonomous)
    SELECT case_id, book.pick(n, 'purpose', '{First home, Moving home, Remortgage, Buy to let}') || ', no. ' || n,
        model <> 'screener-1' OR book.roll(n, 'autonomy') > 0.1
    FROM unnest(applications);

    WITH learned AS MATERIALIZED (
        SELECT case_id, opened_at, fact.*, credence.claim_ref(subject, key, value) AS claim_ref,
            CASE WHEN kind IS NOT NULL THEN credence_source_ref(kind, uri, '{"revision": 1}') END AS source_ref
        FROM unnest(applications), LATERAL (VALUES
            ('applicant', 'income', to_jsonb(income), book.pick(n, 'status', '{reported, verified}'),
             'payslip', payslip),
            ('applicant', 'credit score', to_jsonb(score), 'verified', 'bureau report', 'bureau://reports/' || n),
            ('applicant', 'employment',
             to_jsonb(book.pick(n, 'job', '{permanent, permanent, contract, self-employed}')),
             book.pick(n, 'guess', '{assumed, inferred, reported, reported}'), NULL, NULL),
            ('loan', 'amount', to_jsonb(amount), 'reported', NULL, NULL),
            ('applicant', 'income', CASE WHEN book.roll(n, 'rival') < 0.06 THEN to_jsonb(income - 3500) END, 'reported',
             'bank statement', format('s3://loans/%s/statement.pdf', n))
        ) AS fact (subject, key, value, status, kind, uri)
        WHERE value IS NOT NULL
    ), sources AS (
        INSERT INTO ledger.sources (kind, uri, meta)
        SELECT kind, uri, '{"revision": 1}' FROM learned WHERE kind IS NOT NULL
    ), claims AS (
        INSERT INTO ledger.claims (case_id, subject, key, value, status, asserted_at)
        SELECT case_id, subject, key, value, status, opened_at FROM learned
    )
    INSERT INTO ledger.evidence SELECT case_id, claim_ref, source_ref FROM learned WHERE kind IS NOT NULL;

    INSERT INTO ledger.findings (case_id, ref, subject, key, summary)
    SELECT case_id, 'debts', 'applicant', 'debts', 'Other debts have not been checked' FROM unnest(applications)
    WHERE book.roll(n, 'unknown')
        < CASE model WHEN 'underwriter-3' THEN 0.06 WHEN 'underwriter-2' THEN 0.14 ELSE 0.25 END;

    INSERT INTO ledger.obligations (case_id, ref, description, owed_by, due_at)
    SELECT case_id, 'valuation', 'Value the property', 'surveyor', date_trunc('day', opened_at) + interval '80 days'
    FROM unnest(applications)
    WHERE book.roll(n, 'valuation') < 0.12;
$$;

-- libfaketime takes the time from a file. Without the setting book.clock, which names it, the clock is left alone.
CREATE PROCEDURE book.set_clock(faketime text) LANGUAGE plpgsql AS $$ BEGIN
    IF current_setting('book.clock', true) <> '' THEN
        EXECUTE format('COPY (SELECT %L) TO %L', faketime, current_setting('book.clock'));
    END IF;
END $$;

-- Lets time pass, and takes on a role. False if that time is after the end of the book.
CREATE FUNCTION book.turn(role text, at timestamptz, ends_at timestamptz) RETURNS boolean LANGUAGE plpgsql AS $$ BEGIN
    SET LOCAL ROLE NONE;
    CALL book.set_clock(to_char(round(extract(epoch FROM at - now())), 'FMS999999999'));
    PERFORM set_config('role', role, true);
    RETURN at < ends_at;
END $$;

CREATE PROCEDURE book.hold(a book.application, ref text, reason text) LANGUAGE sql AS $$
    INSERT INTO ledger.holds (case_id, ref, held_by, reason, intervention_point, placed_at)
    VALUES (a.case_id, ref, 'compliance desk', reason, 'payout', clock_timestamp())
$$;

CREATE PROCEDURE book.release(a book.application) LANGUAGE sql AS $$
    UPDATE ledger.holds SET released_at = clock_timestamp(), released_by = 'compliance desk'
    WHERE case_id = a.case_id AND released_at IS NULL
$$;

CREATE PROCEDURE book.replace_payslip(a book.application, income integer) LANGUAGE sql AS $$
    UPDATE ledger.claims SET withdrawn_at = clock_timestamp() WHERE case_id = a.case_id AND key = 'income';
    UPDATE ledger.evidence SET retracted_at = clock_timestamp()
    WHERE case_id = a.case_id AND source_ref = credence_source_ref('payslip', a.payslip, '{"revision": 1}');
    SELECT ledger.assert_claim(a.case_id, 'applicant', 'income', to_jsonb(income),
        book.pick(a.n, 'status', '{reported, verified}'),
        ARRAY[ledger.add_source('payslip', a.payslip, '{"revision": 2}')]);
$$;

-- The agent asks before a large loan, and a reviewer answers some hours later. Gives the amount that was approved, if any.
CREATE PROCEDURE book.ask(a book.application, meta jsonb, INOUT at timestamptz, INOUT amount integer)
LANGUAGE plpgsql AS $$
DECLARE
    answer constant float8 := book.roll(a.n, 'answer');
    asked bigint;
BEGIN
    IF book.turn('loan_agent', at + interval '5 minutes', a.ends_at) THEN
        asked := credence_propose(a.case_id, 'lend', 'approved', credence_read(a.case_id, meta) ->> 'read', meta,
            detail => jsonb_build_object('amount', amount), reason => 'Above the limit of 260,000') -> 'proposalSeq';
    END IF;
    at := at + interval '1 hour' * (0.5 + 60 * book.roll(a.n, 'wait') ^ 3);
    IF answer > 0.96 OR NOT book.turn('credit_review', at, a.ends_at) THEN
        amount := NULL;
    ELSIF answer < 0.12 THEN
        PERFORM credence_answer(a.case_id, asked, 'rejected', note => 'Too much for this income');
        amount := NULL;
    ELSE
        amount := CASE WHEN answer < 0.35 THEN 250000 ELSE amount END;
        PERFORM credence_answer(a.case_id, asked, 'approved', credence_current_hash(a.case_id),
            CASE WHEN answer < 0.35 THEN 'No more than this' END, jsonb_build_object('amount', amount));
    END IF;
END $$;

-- One application, from the first freeze to the review.
CREATE PROCEDURE book.play(a book.application) LANGUAGE plpgsql AS $$
DECLARE
    meta constant jsonb :=
        jsonb_build_object('model', a.model, 'prompt', 'v' || 4 + (a.model = 'underwriter-3')::integer);
    reason constant text := book.pick(a.n, 'reason',
        '{Identity check, Identity check, Sanctions match, Suspected fraud, Customer complaint}');
    held_for constant interval := interval '1 hour' * (0.1 + 3 * book.roll(a.n, 'duration') ^ 2) * CASE reason
        WHEN 'Identity check' THEN 3 WHEN 'Sanctions match' THEN 20 WHEN 'Customer complaint' THEN 45 ELSE 110 END;
    stop constant float8 := book.roll(a.n, 'hold');
    news constant float8 := book.roll(a.n, 'news');
    decided constant text := CASE
        WHEN a.score < 620 OR a.amount > 7 * a.income THEN 'declined'
        WHEN book.roll(a.n, 'refer') < CASE a.model WHEN 'screener-1' THEN 0.4 ELSE 0.12 END THEN 'referred'
        ELSE 'approved' END;
    is_large constant boolean := decided = 'approved' AND a.amount > 260000 AND stop >= 0.14;
    at timestamptz := a.opened_at;
    lent integer := a.amount;
BEGIN
    IF (stop < 0.14 OR book.roll(a.n, 'intake') < 0.1) AND book.turn('loan_agent', at, a.ends_at) THEN
        PERFORM credence_snapshot(a.case_id, 'intake', meta);
    END IF;

    -- Most holds are released before the agent decides. Under the others it decides all the same.
    IF stop < 0.14 AND book.turn('compliance', at + interval '5 minutes', a.ends_at) THEN
        CALL book.hold(a, 'hold-1', reason);
        IF stop >= 0.035 THEN
            at := at + held_for;
            IF NOT book.turn('compliance', at, a.ends_at) THEN RETURN; END IF;
            CALL book.release(a);
        END IF;
    END IF;
    IF is_large THEN
        CALL book.ask(a, meta, at, lent);
    END IF;
    IF lent IS NULL OR NOT book.turn('loan_agent', at + interval '10 minutes', a.ends_at) THEN RETURN; END IF;
    INSERT INTO loan_decisions VALUES (a.n, a.case_id, decided, lent, meta,
        CASE WHEN decided = 'declined' THEN '[{"subject": "applicant"}, {"subject": "loan"}]'::jsonb END);
    IF stop < 0.025 THEN
        at := at + held_for;
        IF NOT book.turn('compliance', at, a.ends_at) THEN RETURN; END IF;
        CALL book.release(a);
    END IF;

    -- Days later the decision is revised, or the case moves on under it. The agent may not replace a verified payslip.
    at := at + interval '1 day' * (1 + 6 * book.roll(a.n, 'later'));
    IF news < 0.24 AND book.turn(
        CASE WHEN news < 0.015 THEN 'compliance' WHEN news < 0.105 THEN 'none' ELSE 'loan_agent' END, at, a.ends_at)
    THEN
        IF news < 0.015 THEN
            CALL book.hold(a, 'hold-2', reason);
        ELSIF news < 0.075 THEN
            CALL book.replace_payslip(a, a.income - 500 * (2 + floor(30 * book.roll(a.n, 'drop')))::integer);
        ELSIF news < 0.105 THEN
            CALL book.replace_payslip(a, a.income);
        ELSIF news < 0.13 THEN
            INSERT INTO ledger.findings (case_id, ref, subject, key, summary)
            VALUES (a.case_id, 'employer', 'applicant', 'employment', 'The employer does not answer');
        ELSIF news < 0.15 THEN
            UPDATE loan_decisions SET amount = amount - 5000 WHERE id = a.n AND NOT is_large;
        ELSIF news < 0.155 THEN
            DELETE FROM loan_decisions WHERE id = a.n;
        ELSE
            UPDATE loan_decisions SET outcome = 'approved' WHERE id = a.n AND outcome = 'referred';
        END IF;
        IF news < 0.13 AND book.turn('loan_agent', at + interval '1 hour', a.ends_at) THEN
            PERFORM credence_snapshot(a.case_id, 'follow-up', CASE
                WHEN book.roll(a.n, 'upgrade') < 0.2 THEN '{"model": "underwriter-3", "prompt": "v5"}' ELSE meta END);
        END IF;
    END IF;

    IF news > 0.96 AND book.turn('compliance', at, a.ends_at) THEN
        PERFORM ledger.correct(a.case_id,
            '{"claims": [{"subject": "applicant", "key": "employment", "value": "on probation", "replace": true}]}',
            credence_current_hash(a.case_id), 'The employer says so by phone');
    END IF;

    at := at + interval '1 day' * (1 + 20 * book.roll(a.n, 'backlog'));
    IF (news < 0.13 OR news > 0.96 OR stop < 0.035) AND book.roll(a.n, 'review') < 0.6
        AND book.turn('credit_review', at, a.ends_at)
    THEN
        PERFORM credence_review(case_id, decision_seq, verdict,
            CASE verdict WHEN 'upheld' THEN 'Still affordable' ELSE 'No longer within policy' END,
            credence_current_hash(case_id))
        FROM credence_reports.decisions, LATERAL (SELECT CASE WHEN book.roll(a.n, 'verdict')
                < CASE a.model WHEN 'screener-1' THEN 0.4 WHEN 'underwriter-2' THEN 0.25 ELSE 0.12 END
            THEN 'overturned' ELSE 'upheld' END AS verdict) AS judged
        WHERE case_id = a.case_id AND superseded_at IS NULL AND deleted_at IS NULL;
    END IF;

    IF a.n % 500 = 7 AND book.turn('none', at + interval '1 day', a.ends_at) THEN
        PERFORM credence_erase(a.case_id, 'Asked for by the applicant');
    END IF;
END $$;

-- Loads a book of this many cases. Several connections can share the work, each with its own first and last case.
CREATE PROCEDURE book.load(size bigint, first bigint DEFAULT 1, last bigint DEFAULT NULL) LANGUAGE plpgsql AS $$
DECLARE
    batch constant integer := 250;
    applications book.application[];
    application book.application;
BEGIN
    last := coalesce(last, size);
    FOR start IN first..last BY batch LOOP
        applications := ARRAY(SELECT book.applications(size, start, least(start + batch - 1, last)));
        CALL book.take_in(applications);
        FOREACH application IN ARRAY applications LOOP
            CALL book.play(application);
        END LOOP;
        -- Each transaction starts at the true time, from which book.turn counts.
        SET LOCAL ROLE NONE;
        CALL book.set_clock('+0');
        COMMIT;
    END LOOP;
END $$;

"""The extension works in whichever schema it is created."""

import pytest

from support import psql, run


@pytest.mark.parametrize("schema", ["other", '"Odd schema"'])
def test_the_extension_works_in_a_schema_that_is_not_on_the_search_path(empty, new_database, schema):
    empty.run(f"""CREATE SCHEMA {schema};
                  CREATE EXTENSION credence_snapshots SCHEMA {schema};
                  SELECT {schema}.credence_create_ledger();
                  CREATE TABLE approvals (id serial PRIMARY KEY, case_id text, snapshot_id text);
                  SELECT {schema}.credence_guard('approvals', on_hold => 'record')""")
    empty.run("INSERT INTO approvals (case_id) VALUES (%s)", empty.add_case("c"))
    restored = new_database()
    psql(restored, input=run("pg_dump", env=empty.env).stdout)

    for db in empty, restored:
        db.run("""SELECT ledger.assert_claim('c', 'applicant', 'income', '1', 'verified',
                                             ARRAY[ledger.add_source('payslip', 'file:march.pdf', '{}')])""")
        db.hold("c")
        db.run("INSERT INTO approvals (case_id) VALUES ('c')")
        assert sorted(db.column(f"SELECT verdict FROM {schema}.credence_assess_decisions()")) == ["changed", "stands"]
        assert db.rows(f"SELECT * FROM {schema}.credence_verify()") == []
        assert db.rows(f"SELECT * FROM {schema}.credence_check()") == []
        assert db.rows("SELECT FROM pg_proc WHERE pronamespace = 'public'::regnamespace") == []

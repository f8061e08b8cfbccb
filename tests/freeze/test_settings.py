"""A freeze switches some settings of the planner, and must leave them as it found them."""

import pytest


@pytest.mark.parametrize("setting", ["jit", "enable_seqscan", "row_security"])
def test_a_failed_function_with_a_setting_of_its_own_leaves_the_connection_as_it_was(db, setting):
    db.add_case("c")
    db.run(f"""CREATE FUNCTION broken() RETURNS text STABLE LANGUAGE plpgsql SET {setting} = off
                    AS $$ BEGIN RAISE 'broken'; END $$;
                CREATE VIEW stops AS SELECT case_id, broken() AS reason FROM ledger.cases;
                SELECT credence_bind('blockers', 'stops');
                SET {setting} = on""")
    db.refuses("P0001", "SELECT credence_snapshot('c')")
    assert db.one(f"SHOW {setting}") == "on"

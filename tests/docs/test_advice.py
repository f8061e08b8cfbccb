"""Advice of the manual that its own examples do not put to the test."""

import re

from support import ROOT
from support.manual import examples


def test_the_recipe_for_ones_own_trigger_journals_a_partitioned_table_under_its_own_name(db):
    [recipe] = [block.sql for block in examples((ROOT / "docs/decisions.md").read_text()) if "referrals (" in block.sql]
    partitions = " PARTITION BY RANGE (id); CREATE TABLE early PARTITION OF referrals DEFAULT;"
    db.add_case("loan-7")

    db.run(re.sub(";", partitions, recipe, count=1))

    assert db.column("SELECT tableoid::regclass::text FROM referrals") == ["early"]
    assert db.column("SELECT decision_table FROM credence.decisions") == ["public.referrals"]


def test_any_role_sets_notify_and_makes_it_a_default_once_the_library_is_loaded(bare, new_role):
    user, default = bare.connect(new_role()), "ALTER ROLE CURRENT_USER SET credence.notify = on"
    user.run("SET credence.notify = on")
    user.refuses("42501", default)

    user.run("SELECT credence_hash('1')")
    user.run(default)

    assert user.one("SHOW credence.notify") == user.connect().one("SHOW credence.notify") == "on"

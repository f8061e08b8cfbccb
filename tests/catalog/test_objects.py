"""The grants and policies of tables and views, and a comment on everything."""

READABLE_BY = {
    "reader": "snapshots events chunks timeline decisions bindings",
    "auditor": "heads host lifted_guards binding_witnesses",
    "administrator": """in_use guarded_tables formats contents decision_facts cited_sources standings unswept
        last_sweep reached_facts retention unindexed_cases uncounted_holds feed last_writes cleared_cases
        decision_tables earlier_rows""",
    "public": "test_database ledger",
}
RELATIONS = "FROM pg_class WHERE relnamespace::regnamespace::text IN ('credence', 'ledger') AND relkind IN ('r', 'v')"


def test_each_level_selects_what_is_declared_and_changes_nothing(db, level_of):
    declared = {f"credence.{name}": level for level, names in READABLE_BY.items() for name in names.split()}
    for oid, name in db.rows(f"SELECT oid, oid::regclass::text {RELATIONS} AND relnamespace <> 'ledger'::regnamespace"):
        assert level_of("table", oid, "SELECT") == declared.pop(name), name
        assert level_of("table", oid, "INSERT, UPDATE, DELETE, TRUNCATE, REFERENCES, TRIGGER") == "administrator", name
    assert declared == {}
    assert level_of("schema", db.one("SELECT 'credence'::regnamespace::oid"), "CREATE") == "administrator"


def test_only_agents_and_overseers_have_more_of_the_ledger_than_its_cases(db, level_of):
    found = {
        name: (level_of("table", oid, "SELECT"), level_of("table", oid, "INSERT"), level_of("table", oid, "UPDATE"))
        for oid, name in db.rows(f"SELECT oid, relname {RELATIONS} AND relnamespace = 'ledger'::regnamespace")
        if level_of("table", oid, "SELECT, INSERT, UPDATE, DELETE, TRUNCATE") != "administrator"
    }
    both = ("agent", "overseer")
    assert found == {
        "cases": ("reader", "agent", "administrator"),
        "relations": ("agent", "agent", "agent"),
        "steps": (both, "agent", "administrator"),
        "decisions": ("agent", "agent", "administrator"),
        **dict.fromkeys(["claims", "evidence", "findings", "obligations"], (both, both, both)),
        **dict.fromkeys(["sources", "holds", "blockers"], (both, both, "administrator")),
    }
    for (oid,) in db.rows(f"SELECT oid {RELATIONS}"):
        assert level_of("table", oid, "DELETE, TRUNCATE, REFERENCES, TRIGGER") == "administrator"


def test_every_view_applies_the_callers_policies(db):
    """The exception is `reached_facts`, which keeps to the caller's cases by itself, as tests/views checks."""
    views = db.rows(f"SELECT relname, reloptions {RELATIONS} AND relkind = 'v'")
    others = [(name, options) for name, options in views if options != ["security_invoker=true"]]
    assert len(views) > 1 and others == [("reached_facts", ["security_barrier=true"])]


def test_every_table_of_the_store_is_dumped_and_has_one_policy_that_only_reads(db):
    tables = db.rows(
        f"""SELECT relname, relrowsecurity, oid IN (SELECT unnest(extconfig) FROM pg_extension),
                EXISTS (SELECT FROM pg_attribute WHERE attrelid = pg_class.oid AND attname = 'case_id'),
                ARRAY(SELECT polcmd::text || ' ' || pg_get_expr(polqual, polrelid)
                      FROM pg_policy WHERE polrelid = pg_class.oid)
            {RELATIONS} AND relkind = 'r' AND relnamespace = 'credence'::regnamespace"""
    )
    assert tables
    for name, has_row_security, is_dumped, has_cases, policies in tables:
        assert has_row_security and is_dumped, name
        assert policies == ["r credence.can_see(case_id)" if has_cases else "r true"], name


def test_every_object_has_a_comment(db):
    """The exceptions are what PostgreSQL makes by itself, such as the index of a key or the triggers of a foreign key,
    and a guard's triggers, which are on the user's tables.
    """
    objects = db.rows(
        """SELECT pg_describe_object(tableoid, oid, 0), obj_description(oid, tableoid::regclass::name)
           FROM (SELECT tableoid, oid FROM pg_extension
                 UNION ALL SELECT tableoid, oid FROM pg_namespace WHERE nspname !~ '^pg_'
                 UNION ALL SELECT tableoid, oid FROM pg_proc
                 UNION ALL SELECT tableoid, oid FROM pg_policy
                 UNION ALL SELECT tableoid, oid FROM pg_type WHERE typrelid = 0 AND typelem = 0
                 UNION ALL SELECT tableoid, oid FROM pg_trigger
                     WHERE NOT tgisinternal AND tgrelid <> 'ledger.decisions'::regclass
                 UNION ALL SELECT tableoid, oid FROM pg_class
                     WHERE relnamespace <> 'pg_toast'::regnamespace AND oid NOT IN (SELECT conindid FROM pg_constraint)
           ) AS object WHERE oid >= 16384"""
    )
    assert len(objects) > 100
    assert [name for name, comment in objects if not comment] == []

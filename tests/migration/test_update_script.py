"""ALTER EXTENSION … UPDATE gives the schema of a fresh installation, from every release."""

import pytest

from support import ROOT, run
from support.released import CREATE, UPDATE, install_released_scripts

OURS = "::regnamespace::text IN ('credence', 'public')"
SCHEMA = {
    "members": """SELECT pg_describe_object(classid, objid, 0), obj_description(objid, classid::regclass::text)
                  FROM pg_depend WHERE deptype = 'e' AND refobjid = (
                      SELECT oid FROM pg_extension WHERE extname = 'credence_snapshots')""",
    "extension": """SELECT extversion, config::regclass, condition
                    FROM pg_extension, unnest(extconfig, extcondition) AS dumped (config, condition)""",
    "functions": f"""SELECT pg_get_functiondef(oid), proowner::regrole,
                         ARRAY(SELECT unnest(coalesce(proacl, acldefault('f', proowner)))::text ORDER BY 1)
                     FROM pg_proc WHERE pronamespace{OURS}""",
    "relations": f"""SELECT oid::regclass, relkind, relowner::regrole, reloptions, relrowsecurity, relreplident,
                         ARRAY(SELECT unnest(coalesce(relacl, acldefault('r', relowner)))::text ORDER BY 1),
                         pg_get_viewdef(oid), pg_get_indexdef(oid), obj_description(oid, 'pg_class')
                     FROM pg_class WHERE relnamespace{OURS}""",
    "columns": f"""SELECT attrelid::regclass, attnum, attname, format_type(atttypid, atttypmod), attnotnull,
                       attcollation::regcollation, attcompression, attstattarget, pg_get_expr(adbin, adrelid)
                   FROM pg_attribute JOIN pg_class ON pg_class.oid = attrelid
                   LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
                   WHERE relnamespace{OURS} AND attnum > 0""",
    "constraints": f"SELECT conname, pg_get_constraintdef(oid) FROM pg_constraint WHERE connamespace{OURS}",
    "triggers": "SELECT pg_get_triggerdef(oid), tgenabled, obj_description(oid, 'pg_trigger') FROM pg_trigger",
    "policies": "SELECT * FROM pg_policies",
}


@pytest.fixture(scope="module", autouse=True)
def released_scripts():
    install_released_scripts()


def schema_of(db):
    found = {name: db.column(f"SELECT r::text FROM ({sql}) r") for name, sql in SCHEMA.items()}
    assert all(found.values())
    return {f"{name}: {row}" for name, rows in found.items() for row in rows}


def test_the_update_script_is_what_the_sql_gives():
    run(ROOT / "scripts/update-script", "--check")


@pytest.mark.parametrize(
    ("before", "options"),
    [
        ("", ""),
        ("", "SCHEMA credence"),
        ("ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO PUBLIC, {0}", ""),
        ("ALTER DEFAULT PRIVILEGES GRANT ALL ON FUNCTIONS TO {0}", ""),
    ],
    ids=["plain", "in the store's schema", "default rights on tables", "default rights on functions"],
)
@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
def test_an_updated_schema_equals_a_fresh_one(new_database, new_role, release, before, options):
    fresh, updated, before = new_database(), new_database(), before.format(new_role())
    for db, create in (fresh, CREATE), (updated, f"{CREATE} VERSION '{release}'"):
        db.run(f"{before}; {'CREATE ' + options if options else ''}; {create} {options}")
    assert schema_of(updated) != schema_of(fresh)

    updated.run(UPDATE)

    assert schema_of(updated) == schema_of(fresh)


def test_another_superuser_updates_and_the_owner_stays(new_database, new_role):
    fresh, updated = new_database(), new_database()
    fresh.run(CREATE)
    updated.run(f"{CREATE} VERSION '0.1.0'")

    updated.connect(new_role("SUPERUSER")).run(UPDATE)

    assert schema_of(updated) == schema_of(fresh)


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
def test_whatever_an_old_dump_may_grant_on_is_still_there(empty, bare, release):
    names = f"""SELECT oid::regprocedure::text FROM pg_proc WHERE pronamespace{OURS}
                UNION ALL SELECT oid::regclass::text FROM pg_class
                WHERE relnamespace::regnamespace::text LIKE 'credence%' AND relkind <> 'i'"""
    empty.run(f"{CREATE} VERSION '{release}'")
    assert set(empty.column(names)) - set(bare.column(names)) == set()

"""The faults that `credence_check` finds."""

from support.client import Client


def faults(db: Client) -> list[tuple[str, str, str]]:
    """Leaves out that no sweep is scheduled, which tests/sweeps asks about."""
    return db.rows("SELECT severity, problem, hint FROM credence_check() WHERE problem !~ 'needs sweeps'")


def faults_but_old_guards(db: Client) -> list[tuple[str, str, str]]:
    """An upgrade leaves a guard of format 1 as it is, so its warning stays."""
    return [fault for fault in faults(db) if "was guarded in format 1" not in fault[1]]


def only_fault(db: Client, severity: str) -> str:
    [(found, problem, hint)] = faults(db)
    assert found == severity and hint, problem
    return problem


def follow_hints(db: Client) -> None:
    """Runs each hint as the statement that it is, and asserts that no fault is left."""
    hints = [hint for _, _, hint in faults(db)]
    assert hints
    for hint in hints:
        db.run(hint)
    assert faults(db) == []

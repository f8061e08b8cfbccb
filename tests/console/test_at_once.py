"""Two forms that reach the database at the same moment."""

from urllib.parse import urlencode
from urllib.request import Request, urlopen

import pytest

from support.console import ask
from support.waiting import in_background, wait_until

WAITING = "SELECT count(*) FROM pg_stat_activity WHERE datname = 'loans' AND wait_event_type = 'Lock'"
SAVED = "SELECT count(*) FROM credence.events WHERE actor IN ('morning', 'evening') AND event NOT LIKE 'snapshot.%'"
TYPED = {
    "review": {"verdict": "upheld"},
    "answer": {"verdict": "approved"},
    "correct": {"summary": "Is it forged?"},
    "hold": {"reason": "Fraud check"},
}


@pytest.mark.parametrize(
    ("action", "is_double_click"), [*((action, True) for action in TYPED), ("review", False), ("answer", False)]
)
def test_only_one_is_saved_and_each_person_is_told_the_truth(db, console, decision, visit, action, is_double_click):
    path = {"answer": ask(db, "loan-7"), "correct": "/correct?case=loan-7&add=unknown"}.get(action, decision)

    def request(role):
        page = visit(role, path)
        form = page.evaluate("Object.fromEntries(new FormData(document.forms.work))")
        form |= TYPED[action] | {"action": action}
        cookies = "; ".join(f"{cookie['name']}={cookie['value']}" for cookie in page.context.cookies())
        return Request(f"{console}/save", urlencode(form).encode(), {"Cookie": cookies})

    def send(request):
        with urlopen(request) as page:
            return 'role="status"' in page.read().decode()

    requests = [request("morning")] * 2 if is_double_click else [request("morning"), request("evening")]
    with db.connect() as locker, locker.transaction():
        locker.run("SELECT FROM credence.heads FOR UPDATE")
        sent = [in_background(send, one) for one in requests]
        wait_until(lambda: db.one(WAITING) == 2)

    assert sorted(one.result() for one in sent) == [is_double_click, True] and db.one(SAVED) == 1

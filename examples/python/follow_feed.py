"""Follows the feed, and asks for each overturned decision to be reversed. It may be stopped at any moment.

The position is saved in the same transaction as the work, so each overturn is acted on exactly once. To act outside the
database, pass the case and the seq along as the key that makes a repeat harmless.

usage: python follow_feed.py    (connects through PGHOST, PGDATABASE and the like; credence_sweep() must be scheduled)

Give its role the level auditor, which sees deleted cases too. Its first run creates its two tables.
"""

import time

import psycopg

BATCH, SECONDS_BETWEEN_POLLS = 100, 0.5

TABLES = """
    CREATE TABLE feed_positions (follower text PRIMARY KEY, position bigint NOT NULL);
    CREATE TABLE reversals (case_id text, decision_seq bigint, is_certain boolean, PRIMARY KEY (case_id, decision_seq));
    INSERT INTO feed_positions VALUES ('reversals', 0)"""
# The lock makes a second copy of this program wait for its turn.
POSITION = "SELECT position FROM feed_positions WHERE follower = 'reversals' FOR UPDATE"
# Two people may overturn one decision.
REVERSE = "INSERT INTO reversals VALUES (%s, %s, %s) ON CONFLICT DO NOTHING"
NEWS = """SELECT position, case_id, event, decision_seq, verdict FROM credence_reports.feed
    WHERE position > %s ORDER BY position LIMIT %s"""


def follow(connection: psycopg.Connection) -> int:
    """Handles the next rows, and returns how many there were."""
    with connection.transaction():
        [(last,)] = connection.execute(POSITION)
        news = connection.execute(NEWS, [last, BATCH]).fetchall()
        for position, case_id, event, decision_seq, verdict in news:
            # If the case was erased meanwhile, so was the verdict, and a person must find out what it was.
            if event == "decision.reviewed" and verdict != "upheld":
                connection.execute(REVERSE, [case_id, decision_seq, verdict is not None])
            connection.execute("UPDATE feed_positions SET position = %s WHERE follower = 'reversals'", [position])
    return len(news)


def main() -> None:
    with psycopg.connect(autocommit=True) as connection:
        if connection.execute("SELECT to_regclass('feed_positions')").fetchall() == [(None,)]:
            connection.execute(TABLES)
        while True:
            if follow(connection) < BATCH:
                time.sleep(SECONDS_BETWEEN_POLLS)


if __name__ == "__main__":
    main()

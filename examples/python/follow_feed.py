"""Follows the feed, and asks for each overturned decision to be reversed. It may be stopped at any moment.

The position is saved in the same transaction as the work, so each overturn is acted on exactly once. To act outside the
database, pass the case and the seq along as the key that makes a repeat harmless.

usage: python follow_feed.py    (connects through PGHOST, PGDATABASE and the like; credence_sweep() must be scheduled)
"""

import time

import psycopg

BATCH, SECONDS_BETWEEN_POLLS = 100, 0.5

TABLES = """
    CREATE TABLE IF NOT EXISTS feed_positions (follower text PRIMARY KEY, position bigint NOT NULL);
    CREATE TABLE IF NOT EXISTS reversals (case_id text NOT NULL, decision_seq bigint NOT NULL);
    INSERT INTO feed_positions VALUES ('reversals', 0) ON CONFLICT DO NOTHING"""
# The lock makes a second copy of this program wait for its turn.
POSITION = "SELECT position FROM feed_positions WHERE follower = 'reversals' FOR UPDATE"
NEWS = """SELECT position, case_id, event, decision_seq, verdict FROM credence_reports.feed
    WHERE position > %s ORDER BY position LIMIT %s"""


def follow(connection: psycopg.Connection) -> int:
    """Handles the next rows, and returns how many there were."""
    with connection.transaction():
        [(last,)] = connection.execute(POSITION)
        news = connection.execute(NEWS, [last, BATCH]).fetchall()
        for position, case_id, event, decision_seq, verdict in news:
            if (event, verdict) == ("decision.reviewed", "overturned"):
                connection.execute("INSERT INTO reversals VALUES (%s, %s)", [case_id, decision_seq])
            connection.execute("UPDATE feed_positions SET position = %s WHERE follower = 'reversals'", [position])
    return len(news)


def main() -> None:
    with psycopg.connect(autocommit=True) as connection:
        connection.execute(TABLES)
        while True:
            if follow(connection) < BATCH:
                time.sleep(SECONDS_BETWEEN_POLLS)


if __name__ == "__main__":
    main()

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from paceline.arb.trading.journal import Halt, Journal, JournalError, Transfer, read_journal
from paceline.arb.trading.trade import Mode
from tests.trading.records import OWNER, SENT, D, hedged, trade

PATH = Path("odd name?#.sqlite")


def test_entries_come_back_in_the_order_in_which_they_last_changed():
    transfer = Transfer(5, "cex", "SOL", D("0.100000000000000000001"))
    with Journal(PATH, OWNER) as journal:
        journal.write([trade(SENT), trade(SENT, id="u"), transfer, Halt(1, "why"), hedged()])

        assert read_journal(PATH) == (
            OWNER,
            [trade(SENT, id="u"), hedged()],
            [transfer],
            (1, "why"),
        )


def test_one_engine_has_a_file_at_a_time_by_whatever_name():
    Path("link").symlink_to(PATH)
    with Journal(PATH, OWNER) as journal:
        journal.write([hedged()])
        with pytest.raises(JournalError, match="Another engine"):
            Journal(Path("link"), OWNER, afresh=True)
    with Journal(PATH, OWNER):
        assert read_journal(PATH).trades == [hedged()]


@pytest.mark.parametrize("other", [{"mode": Mode.LIVE}, {"cex": "okx"}, {"wallet": "other"}])
def test_records_of_another_mode_venue_or_wallet_never_mix(other):
    with Journal(PATH, OWNER):
        pass

    with pytest.raises(JournalError, match="records simulated trading on bybit"):
        Journal(PATH, OWNER._replace(**other))


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        ("PRAGMA user_version = 2", "is a version 2 journal"),
        ("PRAGMA application_id = 0", "is not a paceline journal"),
        ("UPDATE trades SET record = '{}'", "Cannot read the journal"),
    ],
)
def test_a_file_that_is_not_understood_is_refused(damage, words):
    with Journal(PATH, OWNER) as journal:
        journal.write([hedged()])
    with closing(sqlite3.connect(PATH, isolation_level=None)) as database:
        database.execute(damage)

    with pytest.raises(JournalError, match=words):
        read_journal(PATH)


def test_another_file_is_left_as_it_is():
    PATH.write_text("notes " * 100)

    with pytest.raises(JournalError, match="not a database"):
        Journal(PATH, OWNER)
    assert PATH.read_text() == "notes " * 100


def test_a_write_that_does_not_fit_leaves_nothing():
    with Journal(PATH, OWNER) as journal:
        journal._database.execute("PRAGMA max_page_count = 1")

        with pytest.raises(JournalError, match="disk is full"):
            journal.write([hedged(id=str(n)) for n in range(100)])
        assert read_journal(PATH).trades == []

"""Version 1 of the journal, as it lies on users' disks. It must stay readable."""

import sqlite3
from contextlib import closing
from pathlib import Path

from paceline.arb.trading.journal import Halt, Journal, Transfer, read_journal
from tests.trading.records import OWNER, D, hedged

VERSION_1 = Path(__file__).with_name("journal-v1.sql").read_text()
ENTRIES = hedged(), Transfer(900, "wallet", "USDC", D("2000.5")), Halt(1600, "Why.")


def test_a_version_1_journal_is_read():
    with closing(sqlite3.connect("old")) as database:
        database.executescript(VERSION_1)

    assert read_journal(Path("old")) == (OWNER, [ENTRIES[0]], [ENTRIES[1]], ENTRIES[2])


def test_what_is_written_is_still_version_1():
    with Journal(Path("new"), OWNER) as journal:
        journal.write(ENTRIES)

    with closing(sqlite3.connect("new")) as database:
        assert "\n".join(database.iterdump()) in VERSION_1

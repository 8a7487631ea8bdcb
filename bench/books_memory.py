"""The peak memory of a whole process with 200 Binance books, as a million frames go through."""

import asyncio
import resource
import sys
from pathlib import Path

from bench.books_frames import made_up
from bench.books_offline import Offline, private_governor

BOOKS = 200
FRAMES = 1_000_000
REPORTS = 4


def peak_mb():
    if sys.platform == "darwin":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    # Linux's ru_maxrss includes the parent's peak from before exec.
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


async def measure(governor):
    tape = made_up("binance", FRAMES // BOOKS)
    async with Offline(governor, "binance", depth=1000) as offline:
        print(f"\nPeak MB, with {BOOKS} books of 1,000 levels a side")
        print(f"{'before any book':>24}{peak_mb():8.1f}")
        books = [offline.books.add(f"C{number}/USDT") for number in range(BOOKS)]
        _, take = await offline.open(books[0].symbol, tape.snapshot)
        await asyncio.sleep(2)
        names = [book.symbol.replace("/", "").lower().encode() for book in books]
        for number, frame in enumerate(tape.deltas, start=1):
            for name in names:
                take(frame.replace(b"btcusdt", name))
            if number == 1 or number % (len(tape.deltas) // REPORTS) == 0:
                assert all(book.valid for book in books)
                print(f"{f'after {number * BOOKS:,} frames':>24}{peak_mb():8.1f}")


def main():
    with private_governor() as governor:
        asyncio.run(measure(governor))


if __name__ == "__main__":
    main()

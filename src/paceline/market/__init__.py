"""Instruments, books and prices. No I/O."""

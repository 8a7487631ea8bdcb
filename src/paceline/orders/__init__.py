"""Orders, their states and how many go in a batch. No I/O."""

"""The DEX-CEX arbitrage engine. `engine.py` is the place to start reading."""

"""A local proxy that governs bots which cannot be edited."""

"""Hooks that put other libraries under the governor."""

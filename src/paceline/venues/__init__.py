"""Signing and wire formats, one package a venue."""

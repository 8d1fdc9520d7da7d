"""Decides which URLs may be read. Pure functions, with no I/O."""

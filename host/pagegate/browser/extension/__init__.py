"""Reads through the extension in the user's browser."""

"""Serialize blocks as Markdown or plain text."""

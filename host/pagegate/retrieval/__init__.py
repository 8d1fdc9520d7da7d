"""Passage search: index a page, rank its chunks for a prompt, and select passages and links."""

"""Operating system and transport primitives."""

"""HTTP requests that connect only to authorized addresses."""

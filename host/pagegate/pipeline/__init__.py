"""From URL to text: authorize, fetch, render if needed, extract, cache and paginate."""

"""Worker processes for CPU-bound jobs, so that a deadline can interrupt a job and a crash fails only one read."""

"""The tools that agents call. Each is a thin layer over the pipeline."""

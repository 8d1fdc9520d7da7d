"""Training of the block selection model. Run `python -m training --help`."""

"""Authorization state and I/O: approval requests, grants, the activity log, and the checks of each read."""

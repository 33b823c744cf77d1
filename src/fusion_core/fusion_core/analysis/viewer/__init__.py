"""`fusion view` and `fusion run --view`: a run in Rerun's viewer, which is an extra."""

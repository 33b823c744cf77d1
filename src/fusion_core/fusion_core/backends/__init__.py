"""Store back ends: what the query services answer from."""

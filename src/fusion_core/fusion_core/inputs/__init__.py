"""How reports get in: adapters, live or fed by recordings."""

"""The gate, which turns plugins' requests into one command for each actuator."""

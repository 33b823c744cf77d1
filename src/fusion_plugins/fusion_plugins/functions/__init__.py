"""Driver-assistance functions, each a small plugin on fused data."""

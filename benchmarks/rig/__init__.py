"""Mock trucks, and the nodes that run beside them."""

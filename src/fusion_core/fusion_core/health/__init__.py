"""The form in which any part states its health."""

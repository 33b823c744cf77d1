"""How commands and results get out: the bridge's side of the gate."""

"""How sensors, plugins and the gate are doing, for `/diagnostics` and the terminal."""

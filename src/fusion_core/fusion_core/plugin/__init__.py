"""What a plugin's author sees, and the host that runs plugins."""

"""Settings and guards for a process that runs plugins."""

"""The two ways to run plugins and gate: on threads in real time, or in lockstep."""

"""Decides when each plugin's steps run, and sends on what they make."""

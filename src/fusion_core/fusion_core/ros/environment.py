"""The environment variables that a launch gives each of its nodes."""

# Holds the launch's settings for a node, as JSON. As parameters they could be overruled by any
# parameter file, and one of them arms the truck.
SETTINGS = "FUSION_NODE_SETTINGS"

NODE_ENVIRONMENT = {
    "PYTHONUNBUFFERED": "1",
    # With glibc's heap for each thread, reloads leave some 20 MiB of freed memory in them.
    "MALLOC_ARENA_MAX": "1",
}

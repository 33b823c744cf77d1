"""The environment variables that a launch gives each of its nodes."""

NODE_ENVIRONMENT = {
    "PYTHONUNBUFFERED": "1",
    # With glibc's heap for each thread, reloads leave some 20 MiB of freed memory in them.
    "MALLOC_ARENA_MAX": "1",
}

"""Vehicle profiles: one YAML file that says what the truck is and what runs on it."""

"""Recording formats, and the bags that the framework writes."""

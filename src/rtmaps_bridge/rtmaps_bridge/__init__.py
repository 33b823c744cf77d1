"""The adapters and recording formats that connect a truck to the framework."""

"""The commands, the Python API, the pytest plugin and the reports."""

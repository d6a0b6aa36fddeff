"""Build all reports. Each is one `Document`, which is shown in the terminal or as an HTML page."""

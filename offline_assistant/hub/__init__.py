"""Model catalog, download and conversion: the only code that may reach the internet."""

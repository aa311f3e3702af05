"""The words and export formats that every surface shares."""

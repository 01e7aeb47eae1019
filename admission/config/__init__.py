"""Layered settings. Only the command reads them, so nothing here is public."""

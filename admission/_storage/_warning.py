class WiringWarning(UserWarning):
    """Something is declared that nothing enforces, or is stored that no class declares."""

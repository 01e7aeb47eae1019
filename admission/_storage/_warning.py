class WiringWarning(UserWarning):
    """Warns that a declaration is not enforced by any rule, or that stored data is not declared by any class."""

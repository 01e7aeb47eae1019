class CompileError(ValueError):
    """The expression is not valid, or uses something that is not there. The message is one line."""


class EvaluationError(Exception):
    """The expression's value is an error, as it would be in a cluster: `no such key: replicas`."""


class CannotEvaluate(Exception):
    """The expression was stopped at one of our limits, so nobody knows its value. Report it as "could not check"."""

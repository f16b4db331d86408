"""The signal that a problem gives no sound trajectory."""


class Rejected(Exception):
    """Its message is the reason under which the problem is counted, so it names no particular problem."""

from __future__ import annotations


class Error(Exception):
    """Input that RLX refuses. `operation` is the caller's label for the call, or else its name."""

    __module__ = "rlx"

    def __init__(self, operation: str, description: str) -> None:
        super().__init__(operation, description)
        self.operation = operation
        self.description = description

    def __str__(self) -> str:
        return f"{self.operation}: {self.description}"

"""The one error that users are meant to see."""


class UserError(Exception):
    """Bad usage, configuration or input: names the cause and the remedy."""

    def __init__(self, code: str, message: str, remediation: str) -> None:
        super().__init__(code, message, remediation)
        self.code = code
        self.message = message
        self.remediation = remediation

    def __str__(self) -> str:
        return f"{self.message} {self.remediation}"

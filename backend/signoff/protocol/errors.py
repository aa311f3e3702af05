"""The error catalogue. `code` and `details` are stable; a message says what to do."""

from typing import Any, Literal

from signoff.protocol.frames import ErrorShape

NOT_FOUND = "APPROVAL_NOT_FOUND"
CANNOT_BE_STORED = "holds a secret or an invisible character, which Signoff cannot store or pass on"

Unusable = Literal["NOT_ALLOWED", "BINDING_MISMATCH", "ALREADY_USED", "GATEWAY_RESTARTED", "TOO_LATE"]

_UNUSABLE: dict[Unusable, str] = {
    "NOT_ALLOWED": "this request was not allowed",
    "BINDING_MISMATCH": "what would run has changed since it was shown to the reviewer; ask again",
    "ALREADY_USED": "this allow was already used; ask again",
    "GATEWAY_RESTARTED": "the gateway restarted before this allow was used; ask again",
    "TOO_LATE": "this allow was not used within five minutes; ask again",
}


class GatewayError(Exception):
    """A refusal, as it travels in a response."""

    def __init__(self, shape: ErrorShape) -> None:
        super().__init__(shape.message)
        self.shape = shape

    @property
    def reason(self) -> str:
        """The most specific stable name that the error has."""
        details = self.shape.details or {}
        return str(details.get("reason") or details.get("code") or self.shape.code)


def invalid(message: str, **details: Any) -> GatewayError:
    return GatewayError(ErrorShape(code="INVALID_REQUEST", message=message, details=details or None))


def unavailable(message: str) -> GatewayError:
    return GatewayError(ErrorShape(code="UNAVAILABLE", message=message, retryable=True))


def missing_scope(scope: str, message: str) -> GatewayError:
    details = {"code": "MISSING_SCOPE", "missingScope": scope, "requiredScopes": [scope]}
    return GatewayError(ErrorShape(code="FORBIDDEN", message=message, details=details))


def not_found() -> GatewayError:
    """Absent and not yours are one error, so that an id reveals nothing."""
    return invalid("approval not found, or not yours to see", reason=NOT_FOUND)


def already_resolved(status: str) -> GatewayError:
    return invalid(f"approval already resolved: it is {status}", reason="APPROVAL_ALREADY_RESOLVED")


def not_on_offer(decision: str) -> GatewayError:
    message = f"decision {decision} was not on offer, so the approval is now denied"
    return invalid(message, reason="APPROVAL_DECISION_UNAVAILABLE")


def bad_answer(problem: str) -> GatewayError:
    """The request stays pending."""
    return invalid(problem, reason="ANSWER_REFUSED")


def stale_answer() -> GatewayError:
    return invalid("it did not reach the gateway within five seconds", reason="ANSWER_TOO_OLD")


def not_your_session() -> GatewayError:
    message = "this session belongs to the credential that first used its key; only that one or an admin may link it"
    return GatewayError(ErrorShape(code="FORBIDDEN", message=message, details={"reason": "SESSION_NOT_YOURS"}))


def unusable(reason: Unusable) -> GatewayError:
    return invalid(_UNUSABLE[reason], reason=reason)


def wrong_token() -> GatewayError:
    return invalid("unauthorized: the gateway does not know this token", code="AUTH_TOKEN_MISMATCH")


def wrong_code() -> GatewayError:
    message = "That code is wrong, used or over ten minutes old. Get a new one with `signoff pair`."
    return invalid(message, code="AUTH_BOOTSTRAP_TOKEN_INVALID")


def wrong_admin_code() -> GatewayError:
    message = "That is not an admin’s code, or it is used or too old. Get a new one with `signoff pair --admin`."
    return invalid(message, code="AUTH_BOOTSTRAP_TOKEN_INVALID")


def too_many_guesses() -> GatewayError:
    message = "Too many wrong codes. Wait a minute, or get a new one with `signoff pair`."
    return invalid(message, code="AUTH_RATE_LIMITED")


def bad_device(problem: str) -> GatewayError:
    return invalid(f"unauthorized: device {problem}", code="DEVICE_AUTH_INVALID")


def storage_failed() -> GatewayError:
    return unavailable("the gateway could not use its database; try again, and see its log for the cause")


def stopping() -> GatewayError:
    return unavailable("the gateway is stopping; try again when it is back")

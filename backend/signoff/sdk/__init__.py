"""Ask a person before acting, from Python. Importing this loads no server library."""

from signoff.client.asking import Verdict
from signoff.client.endpoint import UnreachableError
from signoff.client.questions import Question
from signoff.client.reviewing import Answered
from signoff.protocol.answers import Edit
from signoff.protocol.approvals import Approval
from signoff.protocol.errors import GatewayError
from signoff.sdk.requester import AsyncSignoff, NotAllowedError, Options, Signoff
from signoff.sdk.reviewer import AsyncReviewer, Reviewer

__all__ = [
    "Answered",
    "Approval",
    "AsyncReviewer",
    "AsyncSignoff",
    "Edit",
    "GatewayError",
    "NotAllowedError",
    "Options",
    "Question",
    "Reviewer",
    "Signoff",
    "UnreachableError",
    "Verdict",
]

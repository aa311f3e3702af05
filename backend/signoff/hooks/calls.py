"""What a reviewer may do to an agent's call besides allowing it, and the input that the agent then runs."""

import hashlib
import json

from msgspec.structs import replace

from signoff.client.text import is_printable
from signoff.hooks import dialogs, events
from signoff.hooks.agents import CodingAgent, NewInput
from signoff.hooks.events import HookEvent
from signoff.protocol.approvals import Approval
from signoff.protocol.requests import Ask, PluginAsk

_QUOTED_CHARS = 2000


def request(agent: CodingAgent, event: HookEvent, call_key: str | None) -> Ask:
    ask = replace(events.describe(agent, event), call_key=call_key)
    if _is_dialog(agent, event) and isinstance(ask, PluginAsk):
        return dialogs.describe(ask, event.tool_input)
    return replace(ask, editable=_is_editable(agent, event, ask))


def change(agent: CodingAgent, event: HookEvent, approval: Approval) -> NewInput | None:
    """What the agent must run in place of the call that was allowed. `None` means the call as it is."""
    if _is_dialog(agent, event):
        return NewInput(dialogs.answered(str(event.tool_name), event.tool_input, approval), None)
    if approval.edit is None:
        return None
    edited = approval.edit.arguments or {"command": approval.edit.command}
    quoted = json.dumps(edited, ensure_ascii=False)
    what = quoted if len(quoted) <= _QUOTED_CHARS else f"new text for {', '.join(edited)}"
    notice = f"Signoff: a reviewer edited your {event.tool_name} call before allowing it. It ran with {what}."
    return NewInput(event.tool_input | edited, f"{notice} Note: {approval.note}" if approval.note else notice)


def digest(agent: CodingAgent, event: HookEvent) -> str:
    """Names a call alike in the events before and after it, which share no id."""
    same = event.tool_input
    if _is_dialog(agent, event):
        same = dialogs.identity(str(event.tool_name), same)
    elif event.tool_name in events.SHELL_TOOLS and isinstance(same, dict) and "command" in same:
        same = same["command"]  # Codex sends a description only before.
    return hashlib.sha256(json.dumps([event.tool_name, same], sort_keys=True).encode()).hexdigest()[:32]


def _is_dialog(agent: CodingAgent, event: HookEvent) -> bool:
    is_ours = agent.name == "claude-code" and event.tool_name in (dialogs.QUESTIONS_TOOL, dialogs.PLAN_TOOL)
    return is_ours and isinstance(event.tool_input, dict)


def _is_editable(agent: CodingAgent, event: HookEvent, ask: Ask) -> bool:
    """Only where the host is known to run the edit. Elsewhere it would take the allow, and run the original."""
    arguments = event.tool_input
    if event.hook_event_name not in agent.edit_events or not isinstance(arguments, dict):
        return False
    if (agent.name == "cursor") != (event.conversation_id is not None):
        return False  # Cursor is running another agent's hook.
    if not is_printable(json.dumps(arguments, ensure_ascii=False)):
        return False  # The reviewer would edit escapes, and not the text.
    if isinstance(ask, PluginAsk):
        return agent.name != "cursor"
    return isinstance(arguments["command"], str)

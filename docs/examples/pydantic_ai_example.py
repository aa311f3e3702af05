"""Pydantic AI ends a run with the calls that need approval. Signoff answers, and a second run goes on."""

from pydantic_ai import Agent, DeferredToolRequests, DeferredToolResults, Tool, ToolDenied

from signoff.sdk import AsyncSignoff

signoff = AsyncSignoff(agent="support")


def refund(order: int) -> str:
    """Refund an order."""
    return f"Refunded order {order}."


async def run(model, prompt):
    agent = Agent(model, tools=[Tool(refund, requires_approval=True)], output_type=[str, DeferredToolRequests])
    result = await agent.run(prompt)
    while isinstance(result.output, DeferredToolRequests):
        answers = DeferredToolResults()
        for call in result.output.approvals:
            verdict = await signoff.tool(call.tool_name, call.args_as_dict())
            answers.approvals[call.tool_call_id] = True if verdict else ToolDenied(str(verdict))
        result = await agent.run(message_history=result.all_messages(), deferred_tool_results=answers)
    return result.output

"""The OpenAI Agents SDK pauses a run at a tool that needs approval. Signoff answers, and the run resumes."""

import json

from agents import Agent, Runner, function_tool

from signoff.sdk import AsyncSignoff

signoff = AsyncSignoff(agent="support")


@function_tool(needs_approval=True)
def refund(order: int) -> str:
    """Refund an order."""
    return f"Refunded order {order}."


async def run(model, prompt):
    agent = Agent(name="support", model=model, tools=[refund])
    result = await Runner.run(agent, prompt)
    while result.interruptions:
        state = result.to_state()
        for call in result.interruptions:
            if verdict := await signoff.tool(call.name, json.loads(call.arguments)):
                state.approve(call)
            else:
                state.reject(call, rejection_message=str(verdict))
        result = await Runner.run(agent, state)
    return result.final_output

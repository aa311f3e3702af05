"""LangGraph interrupts before a marked tool. Signoff is asked outside the graph, since a resumed node runs again."""

from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from signoff.sdk import AsyncSignoff

signoff = AsyncSignoff(agent="support")


def refund(order: int) -> str:
    """Refund an order."""
    return f"Refunded order {order}."


async def decide(call):
    verdict = await signoff.tool(call["name"], call["args"])
    return {"type": "approve"} if verdict else {"type": "reject", "message": str(verdict)}


async def run(model, prompt):
    gate = HumanInTheLoopMiddleware(interrupt_on={"refund": True})
    agent = create_agent(model, [refund], middleware=[gate], checkpointer=InMemorySaver())
    config = {"configurable": {"thread_id": "support"}}
    result = await agent.ainvoke({"messages": [prompt]}, config)
    while interrupts := result.get("__interrupt__"):
        decisions = [await decide(call) for call in interrupts[0].value["action_requests"]]
        result = await agent.ainvoke(Command(resume={"decisions": decisions}), config)
    return result["messages"][-1].content

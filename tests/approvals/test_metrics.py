from prometheus_client.parser import text_string_to_metric_families

from tests.support.rig import on_both_databases
from tests.support.wire import refusal

pytestmark = on_both_databases


async def scrape(rig, token):
    response = await rig.http.get("/metrics", headers={"Authorization": f"bearer {token}"})
    families = text_string_to_metric_families(response.raise_for_status().text)
    return {(s.name.removeprefix("signoff_"), *s.labels.values()): s.value for f in families for s in f.samples}


async def test_metrics_need_a_metrics_or_admin_token_and_that_token_can_do_nothing_else(rig, agent):
    assert (await rig.http.get("/metrics")).status_code == 401
    for token, status in [("wrong", 401), (agent.token, 403), (await rig.token(role="runtime"), 403)]:
        assert (await rig.http.get("/metrics", headers={"Authorization": f"Bearer {token}"})).status_code == status
    monitor = await rig.connect(await rig.token(role="metrics"))
    for attempt in (monitor.ask(), monitor.call("approval.list"), monitor.call("token.list")):
        assert (await refusal(attempt)).reason == "MISSING_SCOPE"


async def test_metrics_follow_the_lifecycle(rig):
    await (await rig.agent()).ask()
    await rig.restart(crash=True)
    agent, admin = await rig.agent(), rig.admin
    await agent.ask("plugin", requireDeliveryRoute=True)
    await rig.reviewer()
    await agent.call("session.link", key="child", parentSessionKey="root")
    answered, late, _ = await agent.ask(sessionKey="child"), await agent.ask(timeoutMs=5000), await agent.ask()
    rig.clock.now += 5000
    for asked, decision in [(answered, "deny"), (answered, "deny"), (answered, "allow-once"), (late, "deny")]:
        await admin.resolve(asked, decision)
    expected = {
        ("requests_total", "exec"): 3,
        ("requests_total", "plugin"): 1,
        ("outcomes_total", "exec", "user", "denied"): 1,
        ("outcomes_total", "exec", "timeout", "expired"): 1,
        ("pending", "exec"): 1,
        ("pending", "plugin"): 0,
        ("time_to_outcome_seconds_sum", "exec"): 10,
        **{("answers_total", result): 1 for result in ("winner", "repeat", "conflict", "expired")},
        ("routes",): 1,
        ("no_route_denials_total",): 1,
        ("orphans_at_start",): 1,
        ("audience_size_sum",): 2,
    }
    assert (await scrape(rig, await rig.token(role="metrics"))).items() >= expected.items()

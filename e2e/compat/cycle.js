// Asks on one connection of OpenClaw's client library, answers on another, and prints the verdict.
import { GatewayClient } from "@openclaw/gateway-client";

const [url, token] = process.argv.slice(2);

function open(options) {
  return new Promise((resolve, reject) => {
    const client = new GatewayClient({
      url,
      token,
      scopes: ["operator.admin"],
      onHelloOk: () => resolve(client),
      onConnectError: reject,
      ...options,
    });
    client.start();
  });
}

const reviewer = await open({
  caps: ["approvals"],
  onEvent: ({ event, payload }) => {
    if (event !== "exec.approval.requested") return;
    reviewer.request("approval.resolve", { id: payload.id, kind: "exec", decision: "allow-once" });
  },
});
const agent = await open({});
const verdict = await agent.request("exec.approval.request", { command: "ls", twoPhase: true }, { expectFinal: true });
console.log(JSON.stringify(verdict));
agent.stop();
reviewer.stop();

// Gives dsh 0.2.1rc2 one change of a newer release. `config.change` names it.

import { appendFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

export const inject = ["agents", "connection", "llm", "subagents", "tools", "webServer"];

export function apply(ctx, { change }) {
  changes[change](ctx);
}

/** A service is a proxy for each plugin, so only its class is the same for all. */
function classOf(service, method) {
  return Object.hasOwn(service, method) ? service : classOf(Object.getPrototypeOf(service), method);
}

function addTool(ctx, name, run) {
  ctx.tools.register({
    name,
    description: name,
    parameters: { type: "object", properties: {} },
    output: { schema: { type: "string" }, render: (_, text) => [{ type: "text", text }] },
    execute: async (_, { agent }) => (run(agent.session), "Done"),
  });
}

/** Each call leaves a line in the home's file `lacked`. */
function lack(ctx, method) {
  const handler = (_, response) => {
    appendFileSync(join(process.env.DSH_HOME, "lacked"), `${method}\n`);
    response.writeHead(404).end();
  };
  ctx.webServer.register({ kind: "exact", path: `/api/${method}`, handler });
}

const changes = {
  // With the first session, since the harness needs the old methods to print its URL.
  login(ctx) {
    const shared = classOf(ctx.connection, "authenticatedUrl");
    const withToken = shared.authenticatedUrl.bind(ctx.connection);
    ctx.on("session/created", () =>
      Object.assign(shared, { authenticatedUrl: undefined, requestRejection: undefined }),
    );
    ctx.on("webserver/entry-url", (base, entries) => {
      entries.push({ url: "http://127.0.0.1:1/?token=of-another-server" }, { url: `${base}/help` });
      entries.push({ label: "dsh web", url: withToken(base), open: true });
    });
  },

  interrupt(ctx) {
    lack(ctx, "subagents/interruptByParent");
    const handler = async (request, response) => {
      const { rpcId, payload } = JSON.parse(Buffer.concat(await request.toArray()));
      if (Object.keys(payload.args).join() !== "childSessionId") return response.writeHead(400).end();
      const { id, header } = ctx.agents.get(payload.args.childSessionId).session;
      await ctx.subagents.interruptByParent(id, header.parentSession, "continuable");
      response.end(JSON.stringify({ type: "server-response", rpcId, result: { ok: true, value: {} } }));
    };
    ctx.webServer.register({ kind: "exact", path: "/api/subagents/interruptByUser", handler });
  },

  "no interrupt": (ctx) => lack(ctx, "subagents/interruptByParent"),

  fork(ctx) {
    const shared = classOf(ctx.agents, "create");
    const create = shared.create;
    shared.create = function (options) {
      const isFork = options.meta?.isSeeded && options.meta.origin !== "subagent";
      if (isFork) delete options.meta.parentSession;
      return create.call(this, options);
    };
  },

  tools(ctx) {
    for (const name of ["document_render", "apply_patch"]) {
      addTool(ctx, name, ({ header }) => writeFileSync(join(header.cwd, name), ""));
    }
  },

  route(ctx) {
    /** A listener is not registered if this gives something to dispose of in its place. */
    function dropRequestHook(name) {
      return name === "agent/request" && this.fiber.name === "dsh-watch" ? () => {} : undefined;
    }
    ctx.on("internal/listener", dropRequestHook, { global: true });
    const select = (_, name, [step]) => {
      if (name !== "agent/pre-step") return;
      const chosen = step.agent.session.snapshotEvents().findLast(({ type }) => type === "model/selection");
      step.modelSelection = chosen?.data ?? step.agent.options;
    };
    ctx.on("internal/dispatch", select, { global: true });
  },

  workspace(ctx) {
    addTool(ctx, "enter_worktree", (session) => {
      session.append("workspace-root/change", { cwd: join(session.header.cwd, "worktree") });
    });
  },

  closed(ctx) {
    const refuse = () => {
      writeFileSync(join(process.env.DSH_HOME, "refused"), "");
      throw Object.assign(new Error("The agent is closed"), { code: "AGENT_CLOSED" });
    };
    ctx.on("tools/pre-execute", ({ agent }, next) => (Object.assign(agent, { steer: refuse, inject: refuse }), next()));
  },

  // As 0.2.1 asks for a review, as 0.2.3 does, and as another plugin may. The scripted model needs a tool and a marker.
  review(ctx) {
    let count = 0;
    ctx.on("tools/pre-execute", async ({ agent }, next) => {
      const names = [{}, { sessionId: agent.id, purpose: "auto-review" }, { sessionId: agent.id }][count++ % 3];
      const messages = [{ role: "user", content: [{ type: "text", text: "[[review]]" }] }];
      const tools = [{ name: "verdict", description: "Verdict", parameters: { type: "object", properties: {} } }];
      const { provider, model } = agent.options;
      await Array.fromAsync(ctx.llm.stream({ provider, model, messages, tools, ...names }));
      return next();
    });
  },
};

// wind's plugin for opencode. `wind setup` rewrites this file; `wind setup --remove` deletes it.
// It hands `wind hook` ids, and the text of a question or an error, only in a connected worktree.
import { spawn } from "node:child_process";
import { existsSync, readFileSync, realpathSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";

const COMMAND = [];
const PATIENCE_MS = 2000; // The longest that a hook can hold a prompt up.
const EXIT_PATIENCE_MS = 4000; // opencode gives `dispose` about five seconds.
const REPEATED = 10; // How many earlier prompts each turn names again, in case a hook failed.
const STUCK_MS = 20000; // After this, a hook no longer holds up the next one.

// To resume a session from elsewhere, opencode loads its plugins for that session's directory too,
// in either order. Where it was launched decides, unless it is a server, whose clients choose.
const loadedFor = [];

// Others can attach to it, each with a WIND_TRACE of its own.
const isServer = process.argv.some((word) => /^(serve|web|--port(=.*)?)$/.test(word));

function launchDirectory(directory) {
  const command = process.argv.find((word) => ["run", "serve", "web", "acp"].includes(word));
  try {
    const here = realpathSync(".");
    const isHere = (one) => existsSync(one) && realpathSync(one) === here;
    return (command ?? "run") === "run" && loadedFor.some(isHere) ? here : directory;
  } catch {
    return directory;
  }
}

function isConnected(directory) {
  try {
    for (let root = realpathSync(directory); ; root = dirname(root)) {
      let git = join(root, ".git");
      if (existsSync(git)) {
        if (statSync(git).isFile()) {
          git = resolve(root, readFileSync(git, "utf8").replace(/^gitdir: |[\r\n]+$/g, ""));
        }
        if (existsSync(join(git, "wind/manifest.json"))) return true;
        const link = join(git, "commondir");
        const common = existsSync(link) ? resolve(git, readFileSync(link, "utf8").trimEnd()) : git;
        const leftOut = existsSync(join(git, "wind/disconnected"));
        return existsSync(join(common, "wind/clone.json")) && !leftOut;
      }
      if (root === dirname(root)) return false;
    }
  } catch {
    return false;
  }
}

function within(milliseconds, promise) {
  return new Promise((done) => {
    const timer = setTimeout(done, milliseconds);
    promise.then(done, () => done()).then(() => clearTimeout(timer));
  });
}

function runHook(payload, port) {
  return new Promise((done) => {
    // Detached, so that the Ctrl-C that stops opencode does not stop the note.
    const env = { ...process.env, WIND_OPENCODE_PORT: port };
    const options = { cwd: "/", env, detached: true, stdio: ["pipe", "pipe", "ignore"] };
    const child = spawn(COMMAND[0], [...COMMAND.slice(1), String(process.pid)], options);
    let printed = "";
    child.on("error", () => done());
    child.on("close", () => done(printed));
    child.stdout.on("data", (chunk) => (printed += chunk));
    child.stdin.on("error", () => {});
    child.stdin.end(JSON.stringify(payload));
  });
}

// Whatever goes wrong in a handler, opencode never hears of it.
function guarded(handlers) {
  const guard = (handler) => async (input, output) => {
    try {
      await handler(input, output);
    } catch {}
  };
  return Object.fromEntries(Object.entries(handlers).map(([name, one]) => [name, guard(one)]));
}

export const Wind = async (context) => {
  const { directory, client } = context;
  loadedFor.push(directory);
  const sessions = new Map();
  let servers = [];

  function session(id) {
    if (!sessions.has(id)) {
      const told = { prompts: new Set(), answered: new Set(), tools: new Set() };
      sessions.set(id, { id, queue: Promise.resolve(), typed: [], ...told });
    }
    return sessions.get(id);
  }

  const rootOf = (one) => (one.parent ? rootOf(one.parent) : one);

  // A subagent's events are its conversation's, and those are noted in order.
  function tell(one, hook, fields = {}) {
    const root = rootOf(one);
    const cwd = (root.cwd ??= launchDirectory(directory));
    root.followed ||= isConnected(cwd); // To its end, even if the worktree is removed.
    if (!root.followed) return root.queue;
    const subagent = one === root ? undefined : one.id;
    const earlier = { prompt: root.typed.slice(-REPEATED), dispose: [...root.typed] }[hook];
    if (hook === "prompt") root.typed.push(`${fields.messageID}@${Date.now() / 1000}`);
    const payload = { hook, cwd, sessionID: root.id, subagent, earlier, ...fields };
    const port = (isServer && context.serverUrl?.port) || "";
    return (root.queue = root.queue.then(() => within(STUCK_MS, runHook(payload, port))));
  }

  // A resume fires no event, so a conversation starts with the first thing that is done in it.
  function begin(one, model) {
    const root = rootOf(one);
    if (root.begun) return;
    root.begun = true;
    tell(root, "start", { resumed: !root.created, ...model })
      .then((printed) => {
        const { system, toast } = JSON.parse(printed || "{}");
        root.system = system;
        return toast && client.tui.showToast({ body: { message: toast, variant: "warning" } });
      })
      .catch(() => {});
  }

  function onAnswer({ id, sessionID, parentID, providerID, modelID, time }) {
    const one = session(sessionID);
    if (time.created < one.created) return; // A fork's copy.
    if (id !== one.answer) [one.answer, one.cause] = [id, undefined]; // It went on after an error.
    if (one.prompts.has(parentID) && !time.completed) [one.turn, one.busy] = [parentID, true];
    if (one.prompts.has(parentID) || one.answered.has(parentID)) return;
    // `!` and compaction store a message with no `chat.message`.
    if (!one.busy) [one.turn, one.busy] = [parentID, true];
    one.answered.add(parentID);
    begin(one, { providerID, modelID });
    return tell(one, "answer", { messageID: parentID });
  }

  function onIdle(one) {
    if (!one?.busy) return; // An interrupted or failed turn goes idle twice.
    one.busy = false;
    return one.parent ? undefined : tell(one, "idle", { messageID: one.turn, cause: one.cause });
  }

  function onRequest(type, { sessionID, id, requestID, permission, patterns, questions }) {
    const asked = questions ? { questions } : { description: patterns?.join(", ") };
    const fields = { id: requestID ?? id, tool: permission ?? "question", arguments: asked };
    return tell(session(sessionID), type, fields);
  }

  function onUndo({ id, parentID, revert }) {
    const one = session(id);
    const isNew = revert && revert.messageID !== one.undone;
    one.undone = revert?.messageID;
    if (!isNew || parentID) return;
    begin(one);
    return tell(one, "undo", { first: one.undone });
  }

  return guarded({
    config(config) {
      servers = Object.keys(config.mcp ?? {});
    },

    event({ event: { type, properties } }) {
      const { info, sessionID, error } = properties;
      if (type === "session.created") {
        const parent = info.parentID && session(info.parentID);
        Object.assign(session(info.id), { parent, created: info.time?.created });
      } else if (type === "session.updated") {
        return onUndo(info);
      } else if (type === "message.updated" && info.role === "assistant") {
        return onAnswer(info);
      } else if (type === "session.idle") {
        return onIdle(sessions.get(sessionID));
      } else if (type === "session.error" && error?.name !== "MessageAbortedError") {
        if (sessionID) session(sessionID).cause = error?.data?.message || error?.name;
      } else if (/^(permission|question)\.(asked|replied|rejected)$/.test(type)) {
        return onRequest(type, properties);
      }
    },

    // Awaited, so that a prompt is noted before it is stored, whenever opencode may be killed.
    "chat.message"({ sessionID }, { message }) {
      const one = session(sessionID);
      const queued = Boolean(one.busy);
      if (!queued) [one.turn, one.busy, one.cause] = [message.id, true, undefined];
      one.prompts.add(message.id);
      begin(one, message.model);
      const fields = { messageID: message.id, queued, ...message.model };
      return within(PATIENCE_MS, tell(one, "prompt", fields));
    },

    // Joined to the last entry, since some models refuse a second system message.
    "experimental.chat.system.transform"({ sessionID }, { system }) {
      const text = sessions.get(sessionID)?.system;
      if (text) system.push([...system.splice(-1), text].join("\n\n"));
    },

    "tool.execute.before"({ tool, sessionID }, { args }) {
      const one = session(sessionID);
      // A subagent that is resumed is not created again.
      const resumed = tool === "task" && args?.task_id && session(args.task_id);
      if (resumed && !resumed.begun) resumed.parent ??= one;
      if (servers.length && tool.includes("_") && !one.tools.has(tool)) {
        one.tools.add(tool);
        tell(one, "tool", { tool, servers });
      }
    },

    "shell.env"({ sessionID, callID }, { env }) {
      const one = sessions.get(sessionID);
      if (!one || !rootOf(one).followed) return;
      env.WIND_OPENCODE_SESSION = rootOf(one).id;
      env.WIND_OPENCODE_TURN = one.busy && !one.parent ? one.turn : "";
      env.WIND_OPENCODE_CALL = callID ?? "";
    },

    dispose() {
      const begun = [...sessions.values()].filter((one) => one.begun);
      const told = begun.map((one) => tell(one, "dispose", { messageID: one.turn }));
      sessions.clear();
      loadedFor.splice(loadedFor.indexOf(directory), 1);
      return within(EXIT_PATIENCE_MS, Promise.all(told));
    },
  });
};

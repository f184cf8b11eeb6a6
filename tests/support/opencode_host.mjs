// Loads a plugin as opencode does, and makes one call for each line on stdin, shaped as in a
// recording's hooks.jsonl. It answers each with the call's `output`, which plugins add to.
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";

// The plugin stops waiting for a slow hook, and on a busy machine a test would then run ahead of it.
if (!process.env.REAL_TIMEOUTS) {
  const real = setTimeout;
  globalThis.setTimeout = (action, milliseconds) => real(action, 30 * milliseconds);
}

const source = readFileSync(process.argv[2]).toString("base64");
const [plugin, ...others] = Object.values(await import(`data:text/javascript;base64,${source}`));
if (others.length) throw new Error("opencode would call every export as a plugin");

const toasts = [];
const client = { tui: { showToast: async ({ body }) => toasts.push(body.message) } };
let hooks;
for await (const line of createInterface({ input: process.stdin })) {
  const { hook, input, output = { env: {} }, ...rest } = JSON.parse(line);
  if (hook === "load") hooks = await plugin({ ...rest, client });
  else await hooks[hook]?.(input ?? rest, output);
  console.log(JSON.stringify({ ...output, toasts }));
}

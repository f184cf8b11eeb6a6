// Conveniences only: every page works without this file.
"use strict";

const root = document.documentElement;
const all = (selector) => [...document.querySelectorAll(selector)];

function stored(storage, key, value) {
  try {
    if (value) window[storage].setItem(key, value);
    return window[storage].getItem(key);
  } catch {
    return value; // Storage can be switched off.
  }
}

const remembered = (theme) => stored("localStorage", "wind-theme", theme);

// This runs ahead of the first paint, so the other theme never flashes.
root.classList.add("scripted");
root.dataset.theme = remembered() ?? "";

// The server writes every time, since it must also count days and read dates in that zone.
const zone = `${Intl.DateTimeFormat().resolvedOptions().timeZone}:${-new Date().getTimezoneOffset()}`;
const hasZone = () => document.cookie.split("; ").includes(`wind_zone=${zone}`);
if (root.dataset.zone !== zone && !hasZone()) {
  document.cookie = `wind_zone=${zone}; path=${root.dataset.root}; max-age=31536000; samesite=lax`;
  if (hasZone() && "timed" in root.dataset) location.reload();
}

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.dataset.theme = remembered((root.dataset.theme || system) === "dark" ? "light" : "dark");
}

function fold() {
  const calls = all("details.call");
  const open = calls.some((call) => !call.open);
  for (const call of calls) call.open = open;
  for (const button of all("[data-does=fold]")) {
    button.textContent = open ? "Fold calls" : "Unfold calls";
  }
}

function move(by) {
  const items = all("[data-item]");
  const inView = (item) => item.getBoundingClientRect().bottom > 80;
  const current = items.findIndex((item) => item.contains(document.activeElement));
  const next = items[current < 0 ? Math.max(items.findIndex(inView), 0) : current + by];
  if (!next) return;
  (next.matches("[tabindex]") ? next : next.querySelector("a")).focus({ preventScroll: true });
  next.scrollIntoView({ block: next.matches(".turn") ? "start" : "nearest" });
}

let toastTimer;
function say(text) {
  const toast = document.querySelector(".toast");
  toast.textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (toast.textContent = ""), 4000);
}

// Unlike navigator.clipboard, this works on plain HTTP too.
function toClipboard(text) {
  const focused = document.activeElement;
  const field = Object.assign(document.createElement("textarea"), { className: "toast unseen", value: text });
  document.body.append(field);
  field.select();
  const copied = document.execCommand("copy");
  field.remove();
  focused.focus({ preventScroll: true });
  return copied;
}

function copy(control, event) {
  if (!control.href) {
    const copied = toClipboard(control.parentElement.querySelector("code").textContent);
    say(copied ? "Copied" : "The browser would not copy it. Select the text instead.");
  } else if (!(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    history.replaceState(null, "", control.href);
    say(toClipboard(control.href) ? "Link copied" : "The link is in the address bar");
  }
}

// Pages are never cached, so Back would fold every call again and lose the place among them.
const FOCUSABLE = "main :is(a, summary, button, [tabindex])";
function keepPlace() {
  const open = all("main details").map((one) => one.open);
  const focus = all(FOCUSABLE).indexOf(document.activeElement);
  stored("sessionStorage", location.href, JSON.stringify({ open, focus, top: scrollY }));
}

function restorePlace() {
  const kept = stored("sessionStorage", location.href);
  if (!kept || performance.getEntriesByType("navigation")[0]?.type !== "back_forward") return;
  const { open, focus, top } = JSON.parse(kept);
  all("main details").forEach((one, n) => (one.open = open[n] ?? one.open));
  const settle = () => {
    all(FOCUSABLE)[focus]?.focus({ preventScroll: true });
    scrollTo({ top });
  };
  settle();
  addEventListener("load", settle); // By then the browser has been to the URL's fragment.
}

const KEYS = {
  "/": () => document.querySelector("input[name=q]")?.select(),
  j: () => move(1),
  k: () => move(-1),
  n: () => document.querySelector("a[rel=next]")?.click(),
  p: () => document.querySelector("a[rel=prev]")?.click(),
  e: fold,
  t: switchTheme,
};

document.addEventListener("keydown", (event) => {
  if (event.target.matches("input, select, textarea")) {
    if (event.key === "Escape") event.target.blur();
  } else if (Object.hasOwn(KEYS, event.key) && !(event.ctrlKey || event.metaKey || event.altKey)) {
    event.preventDefault();
    KEYS[event.key]();
  }
});

document.addEventListener("click", (event) => {
  const control = event.target.closest("[data-does]");
  ({ theme: switchTheme, fold, copy })[control?.dataset.does]?.(control, event);
});

addEventListener("pagehide", keepPlace);

function addCopyButtons(within = document) {
  for (const block of within.querySelectorAll(".prose pre, .copyable")) {
    const button = Object.assign(document.createElement("button"), { className: "copy" });
    Object.assign(button, { type: "button", ariaLabel: "Copy" }).dataset.does = "copy";
    block.append(button);
  }
}

function followInOutline() {
  const watcher = new IntersectionObserver(
    (entries) => {
      for (const { target, isIntersecting } of entries) {
        const link = document.querySelector(`.outline a[href="#${target.id}"]`);
        link?.classList.toggle("current", isIntersecting);
      }
    },
    { rootMargin: "-15% 0px -80% 0px" },
  );
  for (const turn of all(".turn[id]")) watcher.observe(turn);
}

// Adds a running conversation's turns to its last page, going on through later pages.
const POLL_MILLISECONDS = 2000;
async function followConversation() {
  const article = document.querySelector("article[data-running]");
  if (!article || document.querySelector("a[rel=next]")) return;
  const turnsOf = (page) => [...page.querySelectorAll("article > .turn[id]")];
  let { running: url, revision } = article.dataset;
  let shown = turnsOf(document);
  while (url) {
    await new Promise((resolve) => setTimeout(resolve, revision ? POLL_MILLISECONDS : 0));
    if (document.hidden) continue;
    const response = await fetch(`${url}&since=${revision}`).catch(() => null);
    if (!response || response.status === 204 || response.status === 429 || response.status >= 500) {
      revision ||= "0";
      continue;
    }
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    if (!page.querySelector("article")) return say("This conversation is no longer here.");
    const atEnd = scrollY > 0 && innerHeight + scrollY >= root.scrollHeight - 40;
    turnsOf(page).forEach((turn, n) => {
      if (!shown[n]) turnsOf(document).at(-1).after(turn);
      else if (wordsOf(shown[n]) !== wordsOf(turn)) shown[n].replaceWith(turn);
      else return;
      shown[n] = turn;
      addCopyButtons(turn);
    });
    for (const part of [".heading .meta", "aside"]) {
      document.querySelector(part).replaceWith(page.querySelector(part));
    }
    if (atEnd) scrollTo({ top: root.scrollHeight });
    const next = page.querySelector("a[rel=next]")?.getAttribute("href");
    if (next) [url, revision, shown] = [next, "", []];
    else ({ running: url, revision } = page.querySelector("article").dataset);
  }
}

const wordsOf = (turn) => turn.textContent.trim();

document.addEventListener("DOMContentLoaded", () => {
  followConversation();
  addCopyButtons();
  restorePlace();
  followInOutline();
  // The server never sees a fragment, so signing in would lose the turn that a link names.
  const next = document.querySelector("input[name=next]");
  if (next && !next.value.includes("#")) next.value += location.hash;
});

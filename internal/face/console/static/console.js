// Keeps a page fresh: it asks for the page again, which the daemon answers once
// something has happened, and takes over the parts marked data-live. Those never
// hold a field, so nothing that somebody is typing is ever replaced.
"use strict";

const source = document.body.dataset.source;
let after = document.body.dataset.after || "now";
const parts = new Map([...document.querySelectorAll("[data-live]")].map((part) => [part, part.innerHTML]));
const sleep = (ms) => new Promise((wake) => setTimeout(wake, ms));

// Only a person keeps a login alive; these requests by themselves do not.
let active = false;
for (const event of ["keydown", "pointerdown", "wheel"]) {
  addEventListener(event, () => (active = true), { passive: true });
}

function update(part, fresh) {
  const selection = getSelection();
  const copying = !selection.isCollapsed && selection.containsNode(part, true);
  // The thread scrolls from its end, so a negative offset means reading further up.
  if (!fresh || fresh.innerHTML === parts.get(part) || copying || part.scrollTop < -40) return;
  const focused = part.contains(document.activeElement) && document.activeElement;
  const name = (element) => element.id || element.getAttribute("href") || element.form?.getAttribute("action");
  parts.set(part, fresh.innerHTML);
  part.replaceChildren(...fresh.childNodes);
  if (focused && focused !== part) {
    [...part.querySelectorAll("a, button")].find((element) => name(element) === name(focused))?.focus({ preventScroll: true });
  }
}

// An ended login clears the screen, but for a form that has something typed in it.
function leave() {
  const typed = [...document.querySelectorAll("textarea, input:not([type])")].filter((field) => field.value !== field.defaultValue);
  if (typed.length === 0) return location.replace("/?ended");
  const ended = document.getElementById("ended");
  ended.hidden = false;
  document.getElementById("main").replaceChildren(ended, ...new Set(typed.map((field) => field.form)));
}

// refresh returns whether the login still holds.
async function refresh() {
  const headers = { "Console-After": document.hidden ? "now" : after };
  if (active) headers["Console-Active"] = "yes";
  active = false;
  const response = await fetch(source, { headers });
  if (response.redirected) return false;
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  after = page.body.dataset.after || "now";
  if (response.ok && source !== "frame") document.title = page.title;
  for (const part of parts.keys()) update(part, page.getElementById(part.id));
  return true;
}

// A tab out of sight holds no request open, since a browser allows only six and the halt button needs one.
function rest() {
  if (!document.hidden) return sleep(after === "now" ? 1000 : 250);
  return new Promise((wake) => {
    document.onvisibilitychange = wake;
    setTimeout(wake, 30000);
  });
}

async function follow() {
  const away = document.getElementById("away");
  for (;;) {
    await rest();
    try {
      if (!(await refresh())) return leave();
      away.hidden = true;
    } catch {
      await sleep(2000); // leaving the page also ends a request, and is no news
      away.hidden = false;
      after = "now";
    }
  }
}

for (const button of document.querySelectorAll("[data-copy]")) {
  button.hidden = !navigator.clipboard;
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(document.getElementById(button.dataset.copy).textContent);
    button.textContent = "Copied";
  });
}

follow();

// The panes. One that leaves the screen stays attached but hidden, so coming back is instant.

import type { SessionInfo } from "../daemon/protocol";
import { findSession, sessions } from "../daemon/sessions";
import { isTouch } from "../preferences";
import { button, fill, h } from "../ui/dom";
import { sessionLabel } from "../wording";
import { newShell, removing } from "./actions";
import { drawerButton } from "./attention";
import { keyBar } from "./keyBar";
import { openNewSession } from "./newSession";
import { Pane } from "./pane";
import { activeId, replacePane, route, TERMINALS } from "./route";

const MOST_KEPT = 8; // browsers allow 16 WebGL contexts

const panes = new Map<string, Pane>(); // the least recently shown first
const grid = h("div", "panes");
// Takes the typing that was meant for a removed session. Tab would carry it on to another.
const removalNotice = h("p", {
  className: "strip warning removal",
  role: "status",
  tabIndex: -1,
  onkeydown: (event) => {
    if (event.key === "Tab") event.preventDefault();
  },
});
let isClosingUnasked = false;

export function activePane(): Pane | undefined {
  const id = activeId.value ?? "";
  return route.value.panes.includes(id) ? panes.get(id) : undefined;
}

export function closeView(id: string, successor?: string): void {
  forget(id);
  replacePane(id, successor);
}

function forget(id: string): void {
  panes.get(id)?.dispose();
  panes.delete(id);
}

function markActive(): void {
  for (const [id, pane] of panes) pane.element.classList.toggle("inactive", id !== activeId.value);
}

/** Opens and closes panes to match the route. */
function layOut(): void {
  const opened = [];
  const shown = route.value.panes.filter((id) => panes.has(id) || findSession(id));
  for (const id of shown) {
    const session = findSession(id);
    const pane = panes.get(id) ?? (session && new Pane(session, grid, () => closeView(id)));
    if (!pane) continue;
    if (!panes.delete(id)) opened.push(pane);
    panes.set(id, pane);
    pane.element.style.order = `${shown.indexOf(id)}`;
  }
  grid.dataset.count = `${shown.length}`;
  for (const [id, pane] of panes) {
    pane.element.hidden = !shown.includes(id);
    pane.element.classList.toggle("first", id === shown[0]);
  }
  markActive();
  for (const [id, pane] of panes) pane.setShown(shown.includes(id));
  for (const pane of opened) pane.view.attach();
  for (const id of [...panes.keys()].slice(0, -MOST_KEPT)) forget(id);
}

function focusActive(): void {
  const pane = activePane();
  pane?.noticed();
  // On a phone that would raise the keyboard over what the user came to read.
  if (!isTouch) pane?.focus();
}

/** A menu or a drag leaves the focus on a tab, where keys would be lost, and Enter would switch. */
function takeFocusBack(): void {
  const isWanted = document.activeElement?.matches("input, textarea, select");
  if (!isWanted && !document.querySelector("dialog[open], :popover-open")) focusActive();
}

/** The user may be in the middle of a command, so no pane takes over the keyboard or the key bar. */
function closeUnasked(session: SessionInfo, successor?: string): void {
  const id = session.session_id;
  const active = activeId.value;
  const hadFocus = panes.get(id)?.element.contains(document.activeElement);
  if (id === active && activePane()) {
    const advice = "Pick a terminal to go on typing.";
    fill(removalNotice, `${sessionLabel(session)} was removed elsewhere. ${advice}`);
  }
  isClosingUnasked = true;
  closeView(id, successor);
  activeId.set(id === active ? undefined : active);
  isClosingUnasked = false;
  if (hadFocus) removalNotice.focus();
}

/** Changes when the session is run again. Within one run, a hosted agent may get a new process. */
const runOf = (session: SessionInfo) => (session.hosted ? session.created_at : session.pid);

function followRemovals(signal: AbortSignal): void {
  let before: SessionInfo[] = [];
  sessions.watch((list) => {
    const ids = list.map((session) => session.session_id);
    const earlier = before;
    const present = new Map(list.map((each) => [each.session_id, runOf(each)]));
    before = list;
    earlier.forEach((session, index) => {
      const id = session.session_id;
      if (present.has(id)) {
        if (present.get(id) !== runOf(session)) forget(id); // a new run gets a new terminal, below
        return;
      }
      const successor = route.value.panes.length > 1 ? undefined : (ids[index] ?? ids.at(-1));
      if (removing.delete(id)) closeView(id, successor);
      else closeUnasked(session, successor);
    });
    if (route.value.panes.some((id) => present.has(id) && !panes.has(id))) {
      layOut();
      focusActive();
    }
  }, signal);
}

export function workbench(signal: AbortSignal): HTMLElement {
  const [heading, advice] = [h("h2"), h("p", "muted")];
  const buttons = [
    button("Start a session", openNewSession, "primary", "plus"),
    button("Open a shell", newShell, "", "terminal"),
  ];
  const message = h("div", "empty", heading, advice, h("div", "actions", ...buttons));
  const vacancy = h("div", "vacancy", h("header", "bar", drawerButton(signal)), message);
  const keys = keyBar(activePane, signal);
  const title = h("h1", "unseen", "Terminals");
  const element = h("div", "workbench", title, removalNotice, grid, vacancy, keys);

  route.watch((now) => {
    element.hidden = now.screen !== TERMINALS;
    const isDeadLink = now.panes.length > 0;
    heading.textContent = isDeadLink ? "That session no longer exists" : "No terminal is open";
    advice.textContent = "Pick a session from the list, or start a new one.";
    for (const id of panes.keys()) if (!findSession(id) && !now.panes.includes(id)) forget(id);
    layOut();
    if (isClosingUnasked) return;
    fill(removalNotice);
    focusActive();
  }, signal);
  activeId.watch(() => {
    if (!isClosingUnasked) fill(removalNotice);
    markActive();
  }, signal);
  followRemovals(signal);
  // A dialog gives the focus back to whatever opened it.
  document.addEventListener("close", focusActive, { capture: true, signal });
  document.addEventListener("dragend", takeFocusBack, { signal });
  const afterMenu = ({ target }: Event) => (target as Element).role === "menu" && takeFocusBack();
  document.addEventListener("toggle", afterMenu, { capture: true, signal });
  signal.addEventListener("abort", () => [...panes.keys()].forEach(forget));
  return element;
}

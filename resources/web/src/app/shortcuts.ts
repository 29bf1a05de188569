// Every shortcut is Ctrl+Shift and a key, which a terminal cannot tell from plain Ctrl, or lacks.

import { isMac } from "../preferences";
import { h } from "../ui/dom";
import { cycle, newShell, split } from "./actions";
import { needsUser } from "./attention";
import { openNewSession } from "./newSession";
import { activeId, drawerOpen } from "./route";
import { activePane, closeView } from "./workbench";

function focusList(): void {
  drawerOpen.set(true);
  const first = (selector: string) => document.querySelector<HTMLElement>(`.sidebar ${selector}`);
  (first("[aria-current]") ?? first("button"))?.focus();
}

// With no action, the browser's own is wanted.
const SHORTCUTS: [key: string, code: string, meaning: string, action?: () => unknown][] = [
  ["S", "KeyS", "New session", openNewSession],
  ["`", "Backquote", "New shell", newShell],
  ["\\", "Backslash", "Split with a new shell", split],
  ["X", "KeyX", "Close the view", () => activePane() && closeView(activeId.value ?? "")],
  [".", "Period", "Next session", () => cycle(1)],
  [",", "Comma", "Previous session", () => cycle(-1)],
  ["Y", "KeyY", "Next session that needs you", () => cycle(1, needsUser)],
  ["L", "KeyL", "Move the focus to the list", focusList],
  ["F", "KeyF", "Find", () => activePane()?.find()],
  ["C", "KeyC", "Copy", () => activePane()?.view.copy()],
  ["V", "KeyV", "Paste"],
];

export function listenForShortcuts(signal: AbortSignal): void {
  const listener = (event: KeyboardEvent) => {
    const isMacFind = isMac && event.metaKey && event.key === "f" && activePane();
    const isChord = event.ctrlKey && event.shiftKey && !event.altKey && !event.metaKey;
    if (!(isChord || isMacFind) || document.querySelector("dialog[open]")) return;
    // A Latin letter goes by what is printed on the key, and anything else by its place.
    const pressed = /^[a-z]$/i.test(event.key) ? `Key${event.key.toUpperCase()}` : event.code;
    const action = SHORTCUTS.find(([, code]) => code === pressed)?.[3];
    if (!action) return;
    event.preventDefault();
    event.stopPropagation();
    if (!event.repeat) action();
  };
  addEventListener("keydown", listener, { capture: true, signal });
}

export function shortcutList(): HTMLElement {
  const rows = SHORTCUTS.flatMap(([key, , meaning]) => {
    const keys = isMac && "FCV".includes(key) ? `⌘ ${key}` : `Ctrl Shift ${key}`;
    return [
      h("dt", {}, meaning),
      h("dd", {}, ...keys.split(" ").map((each) => h("kbd", {}, each))),
    ];
  });
  return h("dl", "shortcuts", ...rows);
}

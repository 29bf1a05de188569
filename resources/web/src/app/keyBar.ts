// The keys that a phone's keyboard lacks.

import { ctrlHeld, type TerminalView } from "../terminal/view";
import { button, h } from "../ui/dom";
import type { IconName } from "../ui/icons";

const REPEAT_AFTER_MS = 400;
const REPEAT_MS = 60;

export function keyBar(active: () => TerminalView | undefined, signal: AbortSignal): HTMLElement {
  function key(
    text: string,
    label: string,
    press: (view: TerminalView) => unknown,
    name?: IconName,
  ) {
    const act = () => {
      const view = active();
      return view && press(view);
    };
    return Object.assign(button(text, act, "", name), { ariaLabel: label });
  }

  const typing = (text: string, label: string, data: string) =>
    key(text, label, ({ terminal }) => terminal.input(data));

  function arrow(name: "up" | "down" | "left" | "right", letter: string): HTMLElement {
    const press = ({ terminal }: TerminalView) =>
      terminal.input(`\x1b${terminal.modes.applicationCursorKeysMode ? "O" : "["}${letter}`);
    const element = key("", `Arrow ${name}`, press, name);
    let timer: number | undefined;
    const repeat = () => {
      element.click();
      timer = setTimeout(repeat, REPEAT_MS);
    };
    element.onpointerdown = () => {
      clearTimeout(timer);
      timer = setTimeout(repeat, REPEAT_AFTER_MS);
    };
    element.onpointerup = element.onpointerleave = () => clearTimeout(timer);
    return element;
  }

  const ctrl = key("Ctrl", "Ctrl", ({ terminal }) => {
    terminal.focus();
    ctrlHeld.set(!ctrlHeld.value);
  });
  ctrlHeld.watch((held) => Object.assign(ctrl, { ariaPressed: `${held}` }), signal);
  const toggleKeyboard = ({ terminal }: TerminalView) =>
    document.activeElement === terminal.textarea ? terminal.blur() : terminal.focus();

  const bar = h(
    "div",
    { className: "keys", role: "toolbar", ariaLabel: "Keys" },
    typing("Esc", "Esc", "\x1b"),
    typing("Tab", "Tab", "\t"),
    ctrl,
    arrow("left", "D"),
    arrow("down", "B"),
    arrow("up", "A"),
    arrow("right", "C"),
    typing("Enter", "Enter", "\r"),
    typing("^C", "Ctrl+C", "\x03"),
    typing("⇧Tab", "Shift+Tab", "\x1b[Z"),
    key("⇧Enter", "Shift+Enter", (view) => view.newline()),
    key("", "Paste", (view) => view.paste(), "paste"),
    key("", "Attach a file", (view) => view.chooseFiles(), "attach"),
    key("", "Show or hide the keyboard", toggleKeyboard, "keyboard"),
  );
  // Taking the focus from the terminal would close the soft keyboard.
  bar.onmousedown = bar.oncontextmenu = (event: Event) => event.preventDefault();
  return bar;
}

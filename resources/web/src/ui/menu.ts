import { button, h } from "./dom";
import type { IconName } from "./icons";

const MARGIN = 8;

export type MenuItem = [label: string, icon: IconName, action: () => unknown, kind?: string];

/** Opens at the pointer for a right click, and otherwise below the element that was pressed. */
export function openMenu(event: MouseEvent, items: (MenuItem | false)[]): void {
  event.preventDefault();
  const entries = items
    .filter((item) => item !== false)
    .map(([label, name, action, kind]) => {
      const choose = () => {
        menu.hidePopover();
        return action();
      };
      return Object.assign(button(label, choose, kind, name), { role: "menuitem" });
    });
  const menu: HTMLElement = h(
    "div",
    { className: "menu", role: "menu", popover: "auto" },
    ...entries,
  );
  menu.ontoggle = ({ newState }) => newState === "closed" && menu.remove();
  menu.onkeydown = (key) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[key.key];
    if (key.key === "Tab") menu.hidePopover();
    if (!step) return;
    key.preventDefault();
    const index = entries.findIndex((entry) => entry.matches(":focus"));
    entries.at((index + step) % entries.length)?.focus();
  };
  const anchor = (event.currentTarget as Element).getBoundingClientRect();
  const show = () => {
    document.body.appendChild(menu).showPopover();
    const atPointer = event.type === "contextmenu";
    const left = atPointer ? event.clientX : anchor.right - menu.offsetWidth;
    const top = atPointer ? event.clientY : anchor.bottom + 4;
    const within = (at: number, room: number) =>
      `${Math.max(MARGIN, Math.min(at, room - MARGIN))}px`;
    menu.style.left = within(left, innerWidth - menu.offsetWidth);
    menu.style.top = within(top, innerHeight - menu.offsetHeight);
    entries[0]?.focus();
  };
  // Some systems send `contextmenu` with the button still down, and its release would dismiss us.
  if (event.buttons) addEventListener("pointerup", () => setTimeout(show), { once: true });
  else show();
}

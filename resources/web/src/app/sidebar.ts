import { listLink } from "../daemon/sessions";
import { SCREENS } from "../screens";
import { button, h, iconButton } from "../ui/dom";
import { icon } from "../ui/icons";
import { newShell } from "./actions";
import { openNewSession } from "./newSession";
import { restoreOffer } from "./restore";
import { drawerOpen, route } from "./route";
import { openSettings } from "./settings";
import { tabs } from "./tabs";

export function sidebar(signal: AbortSignal): HTMLElement {
  const connection = h("span", { role: "status" });
  listLink.state.watch((state) => {
    connection.className = `connection ${state}`;
    connection.textContent =
      { online: "Connected", offline: "Reconnecting…" }[state as string] ?? "";
  }, signal);

  const links = Object.entries(SCREENS).map(([name, screen]) => {
    const link = h(
      "a",
      { className: "button", href: `#/${name}` },
      icon(screen.icon),
      screen.title,
    );
    link.onclick = () => drawerOpen.set(false);
    route.watch(
      (now) => Object.assign(link, { ariaCurrent: now.screen === name ? "page" : null }),
      signal,
    );
    return link;
  });

  return h(
    "nav",
    { className: "sidebar", ariaLabel: "va" },
    h("div", "brand", h("img", { src: "icon.svg", alt: "" }), h("strong", {}, "va"), connection),
    h(
      "div",
      "new",
      button("New session", openNewSession, "primary", "plus"),
      iconButton("terminal", "New shell", newShell, "outlined"),
    ),
    tabs(signal),
    restoreOffer(signal),
    h("div", "places", ...links, button("Settings", openSettings, "", "settings")),
  );
}

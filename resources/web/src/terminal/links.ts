// Links in the output, plain or OSC 8. Only http and https ones open.

import { WebLinksAddon } from "@xterm/addon-web-links";
import type { Terminal } from "@xterm/xterm";
import { isMac, isTouch } from "../preferences";

export function openLinks(terminal: Terminal, host: HTMLElement): void {
  const handler = {
    activate(event: MouseEvent, address: string) {
      // A bare click is for selecting, and for the program.
      const isMeant = isTouch || (isMac ? event.metaKey : event.ctrlKey);
      if (isMeant && /^https?:\/\//i.test(address)) open(address, "_blank", "noopener,noreferrer");
    },
    hover(_: MouseEvent, address: string) {
      host.title = `${address}\n${isMac ? "⌘" : "Ctrl"}+click to open`;
    },
    leave: () => host.removeAttribute("title"),
  };
  terminal.options.linkHandler = handler;
  terminal.loadAddon(new WebLinksAddon(handler.activate, handler));
}

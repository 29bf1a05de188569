// xterm.js 6.0.0 throws on "erase above" from the bottom right cell, and then parses nothing more.
// From there it means the same as "erase all", so that is run in its place.

import type { Terminal } from "@xterm/xterm";

interface Internals {
  _core: { _inputHandler: { eraseInDisplay(how: { params: number[] }, selective: boolean): true } };
}

export function guardEraseAbove(terminal: Terminal): void {
  for (const id of [{ final: "J" }, { prefix: "?", final: "J" }]) {
    terminal.parser.registerCsiHandler(id, ([part]) => {
      const { cursorX, cursorY } = terminal.buffer.active;
      if (part !== 1 || cursorX < terminal.cols - 1 || cursorY < terminal.rows - 1) return false;
      const { _inputHandler } = (terminal as unknown as Internals)._core;
      return _inputHandler.eraseInDisplay({ params: [2] }, "prefix" in id);
    });
  }
}

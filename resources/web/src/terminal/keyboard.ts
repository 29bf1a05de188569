// Enter with modifiers. Agents ask for it through the kitty keyboard protocol or modifyOtherKeys,
// and xterm.js follows neither.

import type { Terminal } from "@xterm/xterm";

const STACK_DEPTH = 8;
const DISAMBIGUATING_FLAGS = 0b1001;

type Modifiers = Partial<Pick<KeyboardEvent, "shiftKey" | "altKey" | "ctrlKey">>;

export class KeyboardModes {
  private stacks = { normal: [0], alternate: [0] };
  private modifyOtherKeys = 0;

  constructor(private readonly terminal: Terminal) {
    const on = (prefix: string, final: string, obey: (first: number, second: number) => void) =>
      terminal.parser.registerCsiHandler({ prefix, final }, ([first, second]) => {
        obey(Number(first) || 0, Number(second) || 0);
        return true;
      });
    on(">", "u", (flags) => {
      if (this.stack.push(flags) > STACK_DEPTH) this.stack.shift();
    });
    on("<", "u", (entries) => {
      this.stack.splice(-(entries || 1));
      if (!this.stack.length) this.stack.push(0);
    });
    on("=", "u", (flags, mode) => {
      const old = this.stack.pop() ?? 0;
      this.stack.push(mode === 2 ? old | flags : mode === 3 ? old & ~flags : flags);
    });
    on(">", "m", (resource, level) => {
      if (resource === 4 || resource === 0) this.modifyOtherKeys = resource && level;
    });
    terminal.parser.registerEscHandler({ final: "c" }, () => {
      this.stacks = { normal: [0], alternate: [0] };
      this.modifyOtherKeys = 0;
      return false;
    });
  }

  private get stack(): number[] {
    return this.stacks[this.terminal.buffer.active.type];
  }

  /** What Enter sends with these modifiers, or nothing if it is what xterm.js sends. */
  enter({ shiftKey, altKey, ctrlKey }: Modifiers, expectsAgent: boolean): string | undefined {
    const code = 1 + (shiftKey ? 1 : 0) + (altKey ? 2 : 0) + (ctrlKey ? 4 : 0);
    if (code === 1) return undefined;
    if ((this.stack.at(-1) ?? 0) & DISAMBIGUATING_FLAGS) return `\x1b[13;${code}u`;
    if (this.modifyOtherKeys) return `\x1b[27;${code};13~`;
    // Agents that ask for neither take Alt+Enter as a newline.
    return shiftKey && expectsAgent ? "\x1b\r" : undefined;
  }
}

/** What a character or an arrow sends with Ctrl held. */
export function withCtrl(data: string): string {
  if (data.startsWith("\x1b") && /^.[[O][A-D]$/.test(data)) return `\x1b[1;5${data.at(-1)}`;
  return /^[ @-_a-z]$/.test(data) ? String.fromCharCode(data.charCodeAt(0) & 0x1f) : data;
}

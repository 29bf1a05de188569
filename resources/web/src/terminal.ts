// One session in xterm.js, over the va.v2 protocol.

import { FitAddon } from "@xterm/addon-fit";
import { Terminal } from "@xterm/xterm";
import { openSocket, type RunState, type Session } from "./api";
import { silenceQueries } from "./queries";
import { useModelWidths } from "./widths";

const ACK_BYTES = 16 * 1024;
const ACK_MS = 50;
const INPUT_FRAME_BYTES = 64 * 1024;
const RETRY_MS = 1000;
const THEMES = {
  dark: { foreground: "#c8c8d8", background: "#0d0d0d" },
  light: { foreground: "#1e293b", background: "#ffffff", cursor: "#1e293b" },
};

type Control =
  | RunState
  | { type: "size"; cols: number; rows: number }
  | { type: "snapshot"; cols: number; rows: number; history_lines: number }
  | { type: "error"; message: string };

export class TerminalView {
  private readonly terminal: Terminal;
  private readonly fit = new FitAddon();
  private readonly resizes = new ResizeObserver(() => this.reportSize());
  private readonly listeners = new AbortController();
  private socket: WebSocket | undefined;
  private finished = false;

  constructor(
    host: HTMLElement,
    readonly session: Session,
    private readonly showState: (text: string) => void,
  ) {
    const theme = THEMES[session.theme];
    this.terminal = new Terminal({ allowProposedApi: true, fontSize: 14, theme });
    this.terminal.loadAddon(this.fit);
    useModelWidths(this.terminal.unicode);
    silenceQueries(this.terminal.parser);
    this.terminal.open(host);
    Object.assign(host, { terminal: this.terminal });
    this.terminal.focus();
    this.terminal.onData((text) => this.type(new TextEncoder().encode(text)));
    this.terminal.onBinary((text) => this.type(Uint8Array.from(text, (c) => c.charCodeAt(0))));
    this.resizes.observe(host);
    document.addEventListener("visibilitychange", () => this.reportVisibility(), this.listeners);
    this.connect();
  }

  dispose(): void {
    this.finished = true;
    this.listeners.abort();
    this.resizes.disconnect();
    this.socket?.close();
    this.terminal.dispose();
  }

  private connect(): void {
    if (this.finished) return;
    const { cols, rows } = this.wantedSize();
    const socket = openSocket("ws", {
      session_id: this.session.session_id,
      cols: `${cols}`,
      rows: `${rows}`,
      focused: `${document.hasFocus()}`,
    });
    this.socket = socket;
    const acknowledge = acknowledger(socket);
    socket.onopen = () => {
      this.reportVisibility();
      this.reportSize();
    };
    socket.onmessage = ({ data }) => {
      if (typeof data === "string") this.obey(JSON.parse(data));
      else this.terminal.write(new Uint8Array(data), () => acknowledge(data.byteLength));
    };
    socket.onclose = () => {
      if (this.finished) return;
      this.showState("reconnecting…");
      setTimeout(() => this.connect(), RETRY_MS);
    };
  }

  private obey(control: Control): void {
    if (control.type === "error" || control.type === "exited") this.finished = true;
    // An empty write runs its callback in order with the output before it.
    this.terminal.write("", () => {
      if (this.listeners.signal.aborted) return;
      if (control.type === "snapshot") this.terminal.options.scrollback = control.history_lines;
      if ("cols" in control) this.terminal.resize(control.cols, control.rows);
      else if (control.type === "error") this.showState(control.message);
      else if (control.type === "running") this.showState("");
      else this.showState(`process exited (${control.signal ?? `code ${control.exit_code}`})`);
    });
  }

  private wantedSize(): { cols: number; rows: number } {
    const size = this.fit.proposeDimensions();
    return { cols: Math.min(size?.cols || 80, 1000), rows: Math.min(size?.rows || 24, 1000) };
  }

  private reportSize(): void {
    this.send(
      JSON.stringify({ type: "resize", ...this.wantedSize(), focused: document.hasFocus() }),
    );
  }

  private reportVisibility(): void {
    this.send(JSON.stringify({ type: "visibility", hidden: document.hidden }));
  }

  private type(bytes: Uint8Array<ArrayBuffer>): void {
    for (let start = 0; start < bytes.length; start += INPUT_FRAME_BYTES) {
      this.send(bytes.subarray(start, start + INPUT_FRAME_BYTES));
    }
  }

  private send(message: string | Uint8Array<ArrayBuffer>): void {
    if (this.socket?.readyState === WebSocket.OPEN) this.socket.send(message);
  }
}

/** Returns a function to call with the size of each frame that has been parsed. */
function acknowledger(socket: WebSocket): (count: number) => void {
  let parsed = 0;
  let acknowledged = 0;
  let timer: number | undefined;
  const flush = () => {
    clearTimeout(timer);
    timer = undefined;
    acknowledged = parsed;
    if (socket.readyState === WebSocket.OPEN) {
      socket.send(JSON.stringify({ type: "ack", bytes: parsed }));
    }
  };
  return (count) => {
    parsed += count;
    if (parsed - acknowledged >= ACK_BYTES) flush();
    else timer ??= setTimeout(flush, ACK_MS);
  };
}

// One session's output and input, over the va.v2 protocol.

import type { Terminal } from "@xterm/xterm";
import { openSocket } from "../daemon/api";
import { Link } from "../daemon/link";
import type {
  Exited,
  GridSize,
  SnapshotFrame,
  TerminalFrame,
  ViewerFrame,
} from "../daemon/protocol";
import { Value } from "../value";
import { Feed, inflate } from "./feed";
import { Grid } from "./grid";
import { ReadingPlace } from "./place";

const ACK_BYTES = 16 * 1024;
const ACK_MS = 50;
const INPUT_FRAME_BYTES = 64 * 1024;
// Input waits here unless the daemon has been heard from this recently, so that after a cut we know
// that it was not sent. What is already on its way, the daemon discards if it comes late.
const FRESH_MS = 2000;
const NOTICEABLE_MS = 1000;
// Keys wait this long for a new connection. Any later, they would come as a surprise.
const STALE_MS = 10_000;
const [CTRL_C, ESCAPE] = [0x03, 0x1b];
// A ping queues behind a long paste, which the child may be slow to read.
const LONG_PASTE_MS = 120_000;
// The daemon needs our time now and then, to know how late input is.
const CLOCK_MS = 10_000;

interface Input {
  bytes: Uint8Array<ArrayBuffer>;
  /** Whether the user typed it, and so is told if it is lost. */
  isTyped: boolean;
}

export class Stream {
  readonly link = new Link({
    open: () => this.open(),
    receive: (data) => this.receive(data),
  });
  /** Why no more will come, set after the last output has been drawn. */
  readonly end = new Value<Exited | Error | undefined>(undefined);
  /** After "dropped" or "unsure" no key is sent, until the user has said that they know. */
  readonly keys = new Value<"sent" | "waiting" | "dropped" | "unsure">("sent");
  readonly grid: Grid;
  answersCursor = false;
  private readonly place: ReadingPlace;
  private held: Input[] = [];
  /** Since when typed input has been held, and whether the connection was down meanwhile. */
  private wait: { since: number; wasCut: boolean; timers: number[] } | undefined;
  private unconfirmed: Input[] = [];
  private receiptTimer: number | undefined;
  private toldTimeAt = 0;
  private readonly feed: Feed;
  /** The old screen stays until all of a snapshot is here. */
  private snapshot: { frame: SnapshotFrame; parts: ArrayBuffer[]; bytes: number } | undefined;
  private isBlank = true;
  private received = { parsed: 0, acknowledged: 0 };
  private ackTimer: number | undefined;
  private resume: string | undefined;
  private disposed = false;

  constructor(
    private readonly sessionId: string,
    terminal: Terminal,
    private readonly window: () => GridSize & { focused: boolean },
  ) {
    this.grid = new Grid(terminal);
    this.feed = new Feed(terminal);
    this.place = new ReadingPlace(terminal);
    this.link.state.watch((state) => {
      if (state === "online") return;
      if (state === "offline" && this.takeUnconfirmed()) this.lose("unsure");
      if (this.wait) this.wait.wasCut = true;
      this.dropIfStale();
    });
  }

  control(message: ViewerFrame): void {
    this.link.send(JSON.stringify(message));
  }

  /** Whether input would be sent soon. */
  get isOpen(): boolean {
    const state = this.link.state.value;
    return (state === "online" || state === "connecting") && !this.hasLostKeys;
  }

  type(bytes: Uint8Array<ArrayBuffer>): void {
    this.place.forget();
    if (this.link.state.value === "closed") return;
    // What follows a gap could finish half a command. Ctrl-C cannot, and Esc says "I have seen it".
    if (this.hasLostKeys) {
      const key = bytes.length === 1 && this.isListening ? bytes[0] : undefined;
      if (key === CTRL_C || key === ESCAPE) this.keys.set("sent");
      if (key !== CTRL_C) return;
    }
    this.offer({ bytes, isTyped: true });
  }

  /** Sends what the terminal says of the focus or the mouse. */
  report(bytes: Uint8Array<ArrayBuffer>): void {
    const state = this.link.state.value;
    if (state === "online" || state === "connecting") this.offer({ bytes, isTyped: false });
  }

  dispose(): void {
    this.disposed = true;
    this.takeHeld();
    this.takeUnconfirmed();
    this.link.close();
  }

  private get isListening(): boolean {
    return this.link.state.value === "online" && this.link.canSend && !this.resume;
  }

  private get hasLostKeys(): boolean {
    return this.keys.value === "dropped" || this.keys.value === "unsure";
  }

  private offer(input: Input): void {
    if (this.isListening && this.link.silence < FRESH_MS && !this.held.length) {
      this.send(input);
      return;
    }
    this.held.push(input);
    if (input.isTyped && !this.wait) {
      const timers = [
        setTimeout(() => this.keys.set("waiting"), NOTICEABLE_MS),
        setTimeout(() => this.dropIfStale(), STALE_MS + NOTICEABLE_MS),
      ];
      this.wait = { since: Date.now(), wasCut: this.link.state.value !== "online", timers };
      this.link.hurry();
    }
    this.link.check();
  }

  /** On a connection that stays up, keys may wait longer: behind a paste that is slow to be read. */
  private dropIfStale(): void {
    if (this.wait?.wasCut && Date.now() - this.wait.since >= STALE_MS) this.lose("dropped");
    else if (!this.wait && this.link.state.value === "offline") this.takeHeld();
  }

  private lose(how: "dropped" | "unsure"): void {
    this.takeHeld();
    if (!this.hasLostKeys) this.keys.set(how);
  }

  private send({ bytes, isTyped }: Input): void {
    if (isTyped) this.keys.set("sent");
    for (let start = 0; start < bytes.length; start += INPUT_FRAME_BYTES) {
      const frame = bytes.subarray(start, start + INPUT_FRAME_BYTES);
      this.tellTime();
      this.link.send(frame);
      this.unconfirmed.push({ bytes: frame, isTyped });
    }
    this.awaitReceipts();
  }

  private tellTime(): void {
    this.toldTimeAt = Date.now();
    this.control({ type: "clock", ms: this.toldTimeAt });
  }

  /** Finds out soon if the connection has died under input. */
  private awaitReceipts(): void {
    const bytes = this.unconfirmed.reduce((sum, input) => sum + input.bytes.length, 0);
    if (bytes > INPUT_FRAME_BYTES) this.link.patience = LONG_PASTE_MS;
    if (!bytes) this.link.resetPatience();
    clearTimeout(this.receiptTimer);
    if (bytes) this.receiptTimer = setTimeout(() => this.askForReceipts(), NOTICEABLE_MS);
    else if (this.keys.value === "waiting" && !this.held.length) this.keys.set("sent");
  }

  private askForReceipts(): void {
    if (this.unconfirmed.some((input) => input.isTyped)) this.keys.set("waiting");
    this.link.check();
  }

  /** Whether any of it was typed. */
  private takeUnconfirmed(): boolean {
    clearTimeout(this.receiptTimer);
    return this.unconfirmed.splice(0).some((input) => input.isTyped);
  }

  private takeReceipt(isLate: boolean): void {
    if (isLate) {
      // The daemon takes no more input from this connection.
      if (this.takeUnconfirmed() || this.wait) this.lose("dropped");
      this.takeHeld();
      this.link.connect();
    } else {
      this.unconfirmed.shift();
      this.awaitReceipts();
    }
  }

  private takeHeld(): Input[] {
    for (const timer of this.wait?.timers ?? []) clearTimeout(timer);
    this.wait = undefined;
    return this.held.splice(0);
  }

  private open(): WebSocket {
    this.received = { parsed: 0, acknowledged: 0 };
    // A daemon that restarts passes on all that it was sent.
    if (this.takeUnconfirmed()) this.keys.set("sent");
    this.toldTimeAt = 0;
    this.snapshot = undefined;
    const window = Object.entries(this.window()).map(([name, value]) => [name, `${value}`]);
    window.push(["deflate", "true"], ["screen_first", `${this.isBlank}`]);
    if (!this.isBlank) window.push(["again", "true"]);
    if (this.resume) window.push(["resume", this.resume]);
    this.resume = undefined;
    return openSocket("ws", { session_id: this.sessionId, ...Object.fromEntries(window) });
  }

  private receive(data: string | ArrayBuffer): void {
    if (typeof data === "string") this.obey(JSON.parse(data));
    if (Math.abs(Date.now() - this.toldTimeAt) > CLOCK_MS && this.link.canSend) this.tellTime();
    this.dropIfStale();
    if (this.isListening) for (const input of this.takeHeld()) this.send(input);
    if (typeof data === "string") return;
    const { received, snapshot } = this; // an earlier connection's bytes may still be unparsed
    const count = () => {
      received.parsed += data.byteLength;
      if (received.parsed - received.acknowledged >= ACK_BYTES) this.acknowledge();
      else this.ackTimer ??= setTimeout(() => this.acknowledge(), ACK_MS);
    };
    if (!snapshot) {
      this.feed.write(new Uint8Array(data), count);
      return;
    }
    snapshot.parts.push(data);
    snapshot.bytes += data.byteLength;
    if (snapshot.bytes < snapshot.frame.bytes) this.feed.write("", count);
    else this.redraw(snapshot.frame, snapshot.parts, count);
  }

  private redraw(frame: SnapshotFrame, parts: ArrayBuffer[], done: () => void): void {
    this.snapshot = undefined;
    this.isBlank = false;
    this.feed.write("", () => {
      if (this.disposed) return;
      this.answersCursor = frame.answer_cursor ?? false;
      this.place.note();
      this.grid.restart(frame, frame.history_lines, frame.largest);
    });
    this.feed.write(inflate(parts), () => {
      if (frame.history && !this.disposed) this.place.restore();
      done();
    });
  }

  private acknowledge(): void {
    clearTimeout(this.ackTimer);
    this.ackTimer = undefined;
    if (this.received.acknowledged === this.received.parsed) return;
    this.received.acknowledged = this.received.parsed;
    this.control({ type: "ack", bytes: this.received.parsed });
  }

  private obey(control: TerminalFrame): void {
    if (control.type === "receipt") this.takeReceipt(control.late);
    if (control.type === "pong" || control.type === "receipt") return;
    if (control.type === "snapshot") this.snapshot = { frame: control, parts: [], bytes: 0 };
    if (control.type === "restarting") this.resume = control.resume;
    if (control.type === "error" || control.type === "exited") this.link.close();
    // An empty write runs its callback in order with the output before it.
    this.feed.write("", () => {
      if (this.disposed) return;
      if (control.type === "size") {
        if (this.grid.follow(control, this.window()))
          this.control({ type: "resync", history: true });
      } else if (control.type === "error") this.end.set(new Error(control.message));
      else if (control.type === "exited") this.end.set(control);
    });
  }
}

// A WebSocket that notices when the daemon has gone quiet, and comes back by itself.

import { Value } from "../value";
import type { PingFrame } from "./protocol";

const QUIET_MS = 15_000;
const ANSWER_MS = 6000;
const FIRST_RETRY_MS = 250;
const LONGEST_RETRY_MS = 5000;
const SERVICE_RESTART = 1012;

export type LinkState = "connecting" | "online" | "offline" | "closed";

export interface Peer {
  open(): WebSocket;
  receive(data: string | ArrayBuffer): void;
}

export class Link {
  readonly state = new Value<LinkState>("connecting");
  private readonly lifetime = new AbortController();
  private readonly heartbeat = setInterval(() => {
    if (this.silence >= QUIET_MS) this.check();
  }, QUIET_MS / 3);
  private socket: WebSocket | undefined;
  // Wall time, since the page's own clock may stop while the machine sleeps.
  private heardAt = Date.now();
  private deadline: number | undefined;
  private retry: number | undefined;
  private retryMs = FIRST_RETRY_MS;
  /** How long an answer may take. */
  patience = ANSWER_MS;

  constructor(private readonly peer: Peer) {
    const wake = () => {
      if (document.hidden) return;
      if (this.socket) this.check();
      else this.connect();
    };
    const { signal } = this.lifetime;
    for (const event of ["online", "offline"]) addEventListener(event, wake, { signal });
    document.addEventListener("visibilitychange", wake, { signal });
  }

  get silence(): number {
    return Math.abs(Date.now() - this.heardAt);
  }

  get canSend(): boolean {
    return this.socket?.readyState === WebSocket.OPEN;
  }

  connect(): void {
    if (this.state.value === "closed") return;
    this.abandon();
    this.socket = this.peer.open();
    this.socket.onclose = ({ code }) => {
      if (code !== SERVICE_RESTART) return this.lose();
      this.state.set("connecting");
      this.connect(); // it waits for the next daemon
    };
    this.socket.onmessage = ({ data }) => {
      this.heardAt = Date.now();
      this.retryMs = FIRST_RETRY_MS;
      clearTimeout(this.deadline);
      this.deadline = undefined;
      this.state.set("online");
      this.peer.receive(data);
    };
    this.deadline = setTimeout(() => this.lose(), 2 * ANSWER_MS);
  }

  /** Gives the connection up unless the daemon answers soon. */
  check(): void {
    if (!this.socket || this.deadline !== undefined) return;
    this.deadline = setTimeout(() => this.lose(), this.patience);
    this.send(JSON.stringify({ type: "ping" } satisfies PingFrame));
  }

  /** Cuts short the pause before the next try. */
  hurry(): void {
    this.retryMs = FIRST_RETRY_MS;
    if (this.state.value === "offline" && !this.socket) this.connect();
  }

  resetPatience(): void {
    this.patience = ANSWER_MS;
  }

  send(message: string | Uint8Array<ArrayBuffer>): void {
    if (this.canSend) this.socket?.send(message);
  }

  close(): void {
    this.abandon();
    this.lifetime.abort();
    clearInterval(this.heartbeat);
    this.state.set("closed");
  }

  private lose(): void {
    this.abandon();
    this.retry = setTimeout(() => this.connect(), this.retryMs);
    this.retryMs = Math.min(2 * this.retryMs, LONGEST_RETRY_MS);
    this.state.set("offline");
  }

  private abandon(): void {
    clearTimeout(this.retry);
    clearTimeout(this.deadline);
    if (this.socket) this.socket.onclose = this.socket.onmessage = null;
    this.socket?.close();
    this.socket = this.deadline = undefined;
    this.resetPatience();
  }
}

// Where a composer's prompts go.

import { call } from "../daemon/api";
import type { PromptReply } from "../daemon/protocol";
import { findSession, sessions } from "../daemon/sessions";
import type { Draft } from "./drafts";

export interface Recipient {
  /** Resolves once the prompt has been submitted. An abort withdraws it, if it has not been. */
  send(prompt: Draft, signal: AbortSignal): Promise<void>;
  /** Interrupts the turn. */
  stop(): Promise<unknown>;
}

const WAIT_SECONDS = 25; // for one request, since a proxy ends a longer one

export const isBusy = (id: string) =>
  ["working", "starting"].includes(findSession(id)?.agent_state ?? "");

/** The daemon would wait too, but six waiting requests take all of a browser's connections. */
async function untilFree(id: string, signal: AbortSignal): Promise<void> {
  const waiting = new AbortController();
  await new Promise<unknown>((done) => {
    signal.addEventListener("abort", done, { signal: waiting.signal });
    sessions.watch(() => (signal.aborted || !isBusy(id)) && done(true), waiting.signal);
  });
  waiting.abort();
}

/** The agent of a session, in its terminal or hosted. */
export const terminalAgent = (id: string): Recipient => ({
  async send({ text, files }, signal) {
    const asked = {
      text: [text, ...files.map((file) => file.quoted)].join(" "),
      timeout: WAIT_SECONDS,
    };
    let reply: PromptReply;
    do {
      await untilFree(id, signal);
      reply = await call("POST", `sessions/${id}/prompt`, asked, signal);
    } while (!reply.submitted);
  },
  stop: () => call("POST", `sessions/${id}/cancel`),
});

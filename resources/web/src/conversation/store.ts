// Feeds a transcript from the agent's own store, which is read only while it may be changing.

import { call } from "../daemon/api";
import type { ConversationPage, SessionInfo } from "../daemon/protocol";
import { findSession, listLink, sessions } from "../daemon/sessions";
import { causeOf } from "../wording";
import type { Transcript } from "./transcript";

// The pause between two looks is half of the time since the last news, within these bounds.
const [LEAST_PAUSE_MS, MOST_PAUSE_MS] = [100, 700];
const REST_PER_MS_OF_WORK = 3;
// An agent may save the end of its answer a moment after it has shown it.
const FOLLOW_AFTER_A_CHANGE_MS = 4000;

export function followStore(id: string, transcript: Transcript, signal: AbortSignal): void {
  let known: { conversation: string | null; start: number; end: number } | undefined;
  let mark = "";
  let [followUntil, newsAt] = [0, 0];
  let isFollowing = false;
  let hurry = () => {};
  let streaming: string | undefined;

  const read = (query: string) =>
    call<ConversationPage>("GET", `sessions/${id}/conversation${query}`, undefined, signal);

  async function readEarlier(): Promise<void> {
    const [stretch, start] = [known, known?.start];
    const page = await read(`?before=${start}`);
    if (!known || known !== stretch || known.start !== start) return;
    if (page.conversation_id !== known.conversation) return wake();
    known.start = page.start;
    transcript.prepend(page.parts);
    if (!page.start) transcript.earlier.set(undefined);
  }

  async function readLatest(): Promise<void> {
    const page = await read(known ? `?after=${known.end}&mark=${encodeURIComponent(mark)}` : "");
    mark = page.mark;
    if (!known) {
      known = { conversation: page.conversation_id, start: page.start, end: page.end };
      transcript.parts.set(page.parts);
      transcript.earlier.set(page.start ? readEarlier : undefined);
    } else if (page.conversation_id === known.conversation && !page.rewound) {
      known.end = page.end;
      transcript.append(page.parts);
    } else {
      known = undefined;
    }
    if (!known || page.more) return readLatest();
    if (page.parts.length || page.streaming !== streaming) newsAt = performance.now();
    streaming = page.streaming;
    transcript.stream(streaming);
  }

  async function wake(): Promise<void> {
    followUntil = performance.now() + FOLLOW_AFTER_A_CHANGE_MS;
    if (isFollowing) return;
    isFollowing = true;
    while (!signal.aborted && !document.hidden) {
      const began = performance.now();
      if (began > followUntil && findSession(id)?.agent_state !== "working") break;
      const hurried = new Promise<void>((done) => {
        hurry = done;
      });
      transcript.problem.set(await readLatest().then(() => "", causeOf));
      const now = performance.now();
      const pause = Math.max(
        LEAST_PAUSE_MS,
        (now - newsAt) / 2,
        (now - began) * REST_PER_MS_OF_WORK,
      );
      const rested = new Promise((done) => setTimeout(done, Math.min(pause, MOST_PAUSE_MS)));
      await Promise.race([hurried, rested]);
    }
    isFollowing = false;
  }

  let seen: SessionInfo | undefined;
  sessions.watch(() => {
    const session = findSession(id);
    if (session?.agent_state_since !== seen?.agent_state_since) {
      newsAt = performance.now();
      hurry();
    }
    if (session !== seen) wake();
    seen = session;
  }, signal);
  listLink.state.watch((state) => state === "online" && wake(), signal);
  document.addEventListener("visibilitychange", wake, { signal });
}

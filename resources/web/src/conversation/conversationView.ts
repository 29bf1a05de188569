// What was said in a session, with its open question. It needs no terminal.

import { findSession, sessions } from "../daemon/sessions";
import { arrange, button, h, setText } from "../ui/dom";
import { type Entry, entriesOf } from "./entries";
import { openQuestion } from "./question";
import { conversationSearch } from "./search";
import type { Transcript } from "./transcript";

const NEAR_END_PIXELS = 40;
// How many entries are shown at first, and added at a time. Thousands would take seconds to lay out.
const STEP = 300;

export function conversationView(
  id: string,
  transcript: Transcript,
  signal: AbortSignal,
  showTerminal?: () => void,
) {
  let byId = new Map<string, Entry>();
  let entries: Entry[] = [];
  let isFollowing = true;
  const list = h("div", "entries");
  const status = h("p", { className: "muted", role: "status" });
  const earlier = button("Show earlier", showEarlier);
  const later = button("Show later", () => show(firstShown(), endOfShown() + STEP));
  later.hidden = true;
  const scroller = h("div", { className: "said", tabIndex: 0 }, earlier, list, later, status);
  const toEnd = () => scroller.scrollTo({ top: scroller.scrollHeight });
  const latest = Object.assign(button("Latest", showLatest, "chip", "down"), { hidden: true });
  const search = conversationSearch(transcript, () => entries, showAround);

  function firstShown(): number {
    const index = entries.findIndex((entry) => entry.isShown);
    return index < 0 ? Math.max(0, entries.length - STEP) : index;
  }

  function endOfShown(): number {
    return later.hidden ? entries.length : firstShown() + list.childElementCount;
  }

  /** Keeps the reader's place, if that stays in the range. */
  function show(start: number, end: number): void {
    const shown = entries.slice(Math.max(0, start), end);
    const anchor = shown.find((entry) => entry.isShown)?.element;
    const top = anchor?.getBoundingClientRect().top ?? 0;
    arrange(
      list,
      shown.map((entry) => entry.element),
    );
    offerEarlier();
    later.hidden = end >= entries.length;
    if (anchor) scroller.scrollTop += anchor.getBoundingClientRect().top - top;
  }

  function offerEarlier(): void {
    earlier.hidden = !transcript.earlier.value && firstShown() === 0;
  }

  async function showEarlier(): Promise<void> {
    if (firstShown() < STEP) await transcript.earlier.value?.();
    show(firstShown() - STEP, endOfShown());
  }

  function showLatest(): void {
    if (!later.hidden) show(entries.length - STEP, entries.length);
    toEnd();
  }

  function showAround(entry: Entry): void {
    if (entry.isShown) return;
    const index = entries.indexOf(entry);
    show(index - STEP / 2, index + STEP / 2);
    isFollowing = latest.hidden = false;
  }

  let lastTop = 0;
  function notePlace(): void {
    const { scrollHeight, scrollTop, clientHeight } = scroller;
    const isAtEnd = scrollHeight - scrollTop - clientHeight < NEAR_END_PIXELS;
    // Text that comes also moves the end away; only the reader moves up.
    isFollowing = Boolean(later.hidden) && (isAtEnd || (isFollowing && scrollTop >= lastTop));
    lastTop = scrollTop;
    latest.hidden = isFollowing;
  }
  scroller.onscroll = notePlace;
  const resizes = new ResizeObserver(() => isFollowing && toEnd());
  resizes.observe(scroller);
  signal.addEventListener("abort", () => resizes.disconnect());

  function showStatus(): void {
    const { agent_state: state, agent_state_reason: reason } = findSession(id) ?? {};
    const isWorking = state === "working";
    const failure = state === "failed" && reason && `Failed: ${reason}`;
    const empty = transcript.parts.value ? "Nothing has been said yet." : "Loading…";
    const progress = isWorking ? "Working…" : entries.length ? "" : empty;
    setText(status, transcript.problem.value || failure || progress);
    if (isFollowing) toEnd();
  }

  transcript.parts.watch((parts) => {
    notePlace();
    const wasEmpty = !entries.length;
    byId = entriesOf(parts ?? [], byId);
    entries = [...byId.values()];
    show(firstShown(), endOfShown());
    showStatus();
    if (wasEmpty) queueMicrotask(search.refresh);
  }, signal);
  transcript.earlier.watch(offerEarlier, signal);
  for (const source of [transcript.problem, sessions]) source.watch(showStatus, signal);

  const element = h(
    "section",
    { className: "conversation", ariaLabel: "Conversation", tabIndex: -1 },
    scroller,
    search.element,
    h("div", "chips", latest),
    openQuestion(id, signal, showTerminal),
  );
  signal.addEventListener("abort", () => element.remove());
  return { element, find: search.open };
}

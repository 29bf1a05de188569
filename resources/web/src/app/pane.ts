// A terminal with its header, its conversation and composer, and the strip that says its state.

import type { Composer } from "../composer/composer";
import { composerOf } from "../composer/composers";
import { agents, providerLabel } from "../daemon/catalog";
import type { SessionInfo } from "../daemon/protocol";
import { changeSession, findSession, jobsOf, sessions } from "../daemon/sessions";
import { isTouch, showsComposer, theme } from "../preferences";
import { findBar } from "../terminal/findBar";
import { TerminalView } from "../terminal/view";
import { button, type Child, fill, h, iconButton, setText } from "../ui/dom";
import { openMenu } from "../ui/menu";
import { Value } from "../value";
import {
  activityLabel,
  exitCause,
  jobNames,
  sessionLabel,
  shortPath,
  stateClasses,
} from "../wording";
import { kill, markSeen, restart, sessionMenu, split } from "./actions";
import { drawerButton } from "./attention";
import { changesToggle } from "./changesToggle";
import { hasAgent, Reading } from "./reading";
import { activeId, show } from "./route";
import { DRAG_TYPE } from "./tabs";

const SLOW_CONNECT_MS = 500;
const LOSSES: Record<string, string> = {
  dropped: "What you typed while offline was not sent.",
  unsure: "Your last keys may not have arrived, and will not be sent later.",
};

export class Pane {
  readonly element = h("section", "pane");
  readonly view: TerminalView;
  readonly find: () => void;
  private readonly id: string;
  private readonly reading: Reading;
  private readonly composer: Composer;
  private isShown = false;
  private readonly lifetime = new AbortController();
  private readonly strip = h("div", { className: "strip", role: "status" });
  private readonly isOverdue = new Value(false);

  constructor(session: SessionInfo, parent: HTMLElement, close: () => void) {
    this.id = session.session_id;
    this.view = new TerminalView(session);
    const { view, element } = this;
    const { signal } = this.lifetime;
    const search = findBar(view.terminal, {
      exists: () => hasAgent(findSession(this.id)),
      find: (query) => this.reading.find(query),
    });
    const stage = h(
      "div",
      "stage",
      view.element,
      search.element,
      this.chips(),
      view.uploading.element,
    );
    const beside = h("div", "beside", stage);
    const reading = new Reading(this.id, beside, signal);
    this.reading = reading;
    this.composer = composerOf(this.id);
    this.find = () => {
      const isReading = reading.covers.value || document.activeElement?.closest(".conversation");
      return isReading ? reading.find() : search.open();
    };
    const body = h("div", "stage", beside, this.strip);
    element.append(this.header(close, beside), body, this.composer.element);
    parent.append(element);
    element.addEventListener("focusin", () => activeId.set(this.id));
    element.addEventListener("pointerdown", () => {
      activeId.set(this.id);
      this.noticed();
    });
    element.addEventListener("drop", (event) => this.splitWithDroppedTab(event), { capture: true });
    for (const source of [sessions, showsComposer, reading.isOpen])
      source.watch(() => this.offerComposer(), signal);
    reading.covers.watch(() => this.setShown(this.isShown), signal);
    reading.isOpen.watch(() => this.isShown && !isTouch && this.focus(), signal);
    const { link, keys, end } = view.stream;
    const jobs = new Value("");
    sessions.watch(() => jobs.set(JSON.stringify(jobsOf(findSession(this.id)?.status))), signal);
    for (const source of [link.state, keys, end, jobs, this.isOverdue])
      source.watch(() => this.showState(), signal);
    setTimeout(() => this.isOverdue.set(true), SLOW_CONNECT_MS);
    theme.watch(() => this.tellTheme(), signal);
    addEventListener("focus", () => this.noticed(), { signal });
  }

  dispose(): void {
    this.lifetime.abort();
    this.view.dispose();
    this.element.remove();
  }

  /** The composer, unless it is out of sight or the terminal has the keyboard. */
  get writing(): Composer | undefined {
    const isInTerminal = document.activeElement === this.view.terminal.textarea;
    return this.composer.element.hidden || isInTerminal ? undefined : this.composer;
  }

  /** A terminal that the conversation covers leaves the grid to other viewers. */
  setShown(shown: boolean): void {
    // Whoever turns to another session has seen how this one's turn ended.
    if (this.isShown && !shown && document.hasFocus()) markSeen(this.id);
    this.isShown = shown;
    this.view.setShown(shown && !this.reading.covers.value);
  }

  focus(): void {
    if (this.reading.isOpen.value && !this.composer.element.hidden) this.composer.box.focus();
    else this.view.terminal.focus();
  }

  private offerComposer(): void {
    const session = findSession(this.id);
    const takesPrompts = hasAgent(session) && session?.status.type === "running";
    this.composer.element.hidden = !(
      takesPrompts &&
      (showsComposer.value || this.reading.isOpen.value)
    );
  }

  /** The user has turned to this pane. */
  noticed(): void {
    if (this.element.hidden) return;
    markSeen(this.id);
    this.tellTheme();
  }

  private splitWithDroppedTab(event: DragEvent): void {
    const dropped = event.dataTransfer?.getData(DRAG_TYPE);
    if (!dropped) return;
    event.preventDefault();
    event.stopPropagation();
    this.view.element.classList.remove("drop-target");
    activeId.set(this.id);
    show(dropped, { beside: true });
  }

  private tellTheme(): void {
    const session = findSession(this.id);
    if (this.element.hidden || session?.status.type !== "running") return;
    // A failure is made good the next time that the pane is noticed.
    if (session.theme !== theme.value)
      changeSession(this.id, { theme: theme.value }).catch(() => {});
  }

  private header(close: () => void, beside: HTMLElement): HTMLElement {
    const { view, lifetime } = this;
    const [dot, name, state, detail] = [h("span"), h("h2"), h("span"), h("span", "detail")];
    const draw = () => {
      const session = findSession(this.id);
      if (!session) return;
      this.element.ariaLabel = sessionLabel(session);
      dot.className = `dot ${stateClasses(session)}`;
      state.className = `state ${stateClasses(session)}`;
      setText(name, sessionLabel(session));
      setText(state, activityLabel(session));
      const details = [
        shortPath(session.directory),
        session.branch,
        providerLabel(session),
        session.title,
      ];
      setText(detail, details.filter(Boolean).join("  ·  "));
    };
    for (const source of [sessions, agents]) source.watch(draw, lifetime.signal);
    const menu = (event: MouseEvent) =>
      openMenu(event, [
        view.terminal.hasSelection() && ["Copy", "copy", () => view.copy()],
        view.stream.isOpen && !this.reading.covers.value && ["Paste", "paste", () => view.paste()],
        view.stream.isOpen && [
          "Attach a file…",
          "attach",
          () => (this.writing ?? view).chooseFiles(),
        ],
        hasAgent(findSession(this.id)) &&
          !this.reading.isOpen.value && [
            showsComposer.value ? "Hide the composer" : "Show the composer",
            "edit",
            () => {
              showsComposer.set(!showsComposer.value);
              this.composer.box.focus();
            },
          ],
        ...sessionMenu(this.id),
      ]);
    const leaveFocusInTerminal = (event: Event) => {
      event.preventDefault();
      if (!isTouch && !this.element.contains(document.activeElement)) this.focus();
    };
    return h(
      "header",
      { className: "bar", onmousedown: leaveFocusInTerminal },
      drawerButton(lifetime.signal),
      dot,
      name,
      state,
      detail,
      this.reading.toggle,
      changesToggle(this.id, beside, lifetime.signal),
      iconButton("search", "Find in terminal", () => this.find()),
      iconButton("split", "Split with a new shell", split, "wide-only"),
      iconButton("more", "Session menu", menu),
      iconButton("close", "Close view (the session keeps running)", close),
    );
  }

  private chips(): HTMLElement {
    const { view } = this;
    const { terminal } = view;
    const copyAndClear = () => view.copy().then(() => terminal.clearSelection());
    const copy = button("Copy", copyAndClear, "chip", "copy");
    const latest = button("Latest", () => terminal.scrollToBottom(), "chip", "down");
    const refit = button("Fit to this window", () => view.reportSize(), "chip refit");
    const draw = () => {
      copy.hidden = !(isTouch && terminal.hasSelection());
      latest.hidden = terminal.buffer.active.viewportY >= terminal.buffer.active.baseY;
      refit.hidden = !view.misfit.value || Boolean(view.stream.end.value);
      view.element.classList.toggle("misfit", view.misfit.value);
    };
    terminal.onSelectionChange(draw);
    terminal.onRender(draw);
    view.misfit.watch(draw);
    const chips = h("div", "chips", copy, refit, latest);
    chips.onmousedown = (event) => event.preventDefault(); // the terminal keeps the keyboard
    return chips;
  }

  private showState(): void {
    const { link, keys, end } = this.view.stream;
    const say = (kind: string, text: string, ...buttons: Child[]) => {
      this.strip.className = `strip ${kind}`;
      fill(this.strip, text && h("span", {}, text), ...buttons);
    };
    const session = findSession(this.id);
    const lost = LOSSES[keys.value] ?? "";
    if (end.value instanceof Error) {
      say("ended", end.value.message);
    } else if (end.value && session) {
      // The list goes on following the jobs, but may hear of the exit later than the stream.
      const status = session.status.type === "exited" ? session.status : end.value;
      const jobs = jobNames(status);
      say(
        "ended",
        `Process exited (${exitCause(status)})${jobs && `. Still running: ${jobs}`}`,
        button("Restart", () => restart(this.id), "primary"),
        button(jobs ? "Kill…" : "Remove", () => kill({ ...session, status })),
      );
    } else if (link.state.value === "offline") {
      say(
        "warning",
        `Reconnecting… ${lost}`,
        button("Retry now", () => link.connect()),
      );
    } else if (link.state.value === "connecting") {
      say("warning", this.isOverdue.value ? "Connecting…" : "");
    } else if (lost) {
      say(
        "warning",
        `Reconnected. ${lost} Check the screen, then press Esc to go on typing.`,
        button("OK", () => {
          keys.set("sent");
          this.focus();
        }),
      );
    } else {
      say("warning", keys.value === "waiting" ? "Waiting for the daemon to answer…" : "");
    }
    this.element.classList.toggle("offline", link.state.value === "offline");
  }
}

import type { Uploaded } from "../daemon/protocol";
import { findSession, sessions } from "../daemon/sessions";
import { isTouch } from "../preferences";
import { acceptTransfers } from "../terminal/transfer";
import { Attachment, chooseFiles } from "../ui/attachment";
import { arrange, button, h, iconButton, setText } from "../ui/dom";
import { causeOf } from "../wording";
import { loadDraft, saveDraft } from "./drafts";
import { isBusy, type Recipient } from "./recipient";

const IME_KEY_CODE = 229;

interface Outgoing {
  text: string;
  attachments: Attachment[];
  element: HTMLElement;
  status: HTMLElement;
}

/** An ordinary text box for an agent's prompts. What could not be sent comes back into it. */
export class Composer {
  readonly element: HTMLElement;
  readonly box = h("textarea", { ariaLabel: "Prompt", placeholder: "Write a prompt", rows: 1 });
  private readonly rows = h("div", "outgoing");
  private readonly problem = h("p", { className: "problem", role: "alert" });
  private attachments: Attachment[] = [];
  private outbox: Outgoing[] = [];
  private sending = new AbortController();

  constructor(
    private readonly id: string,
    private readonly recipient: Recipient,
    signal: AbortSignal,
  ) {
    const { box } = this;
    const stop = iconButton("stop", "Stop the agent", recipient.stop, "outlined");
    const writing = h(
      "div",
      "writing",
      iconButton("attach", "Attach to the prompt", () => this.chooseFiles()),
      box,
      stop,
      button("Send", () => this.submit(), "primary"),
    );
    this.element = h("div", "composer", this.problem, this.rows, writing);
    // Taking the focus from the box would close the soft keyboard.
    this.element.onmousedown = (event) => {
      if ((event.target as Element).closest("button")) event.preventDefault();
    };
    acceptTransfers(this.element, (what) => this.insert(what), { leaveText: true });
    box.oninput = () => this.changed();
    box.onkeydown = (event) => {
      if (event.key !== "Enter" || event.isComposing || event.keyCode === IME_KEY_CODE) return;
      // A phone's keyboard has no Shift+Enter, so there Enter is the newline.
      if (event.shiftKey || (isTouch && !event.ctrlKey && !event.metaKey)) return;
      event.preventDefault();
      this.submit();
    };
    const draft = loadDraft(id);
    box.value = draft.text;
    for (const file of draft.files) this.attach(file);
    sessions.watch(() => {
      stop.hidden = findSession(id)?.agent_state !== "working";
      this.draw();
    }, signal);
    const resizes = new ResizeObserver(() => requestAnimationFrame(() => this.fit()));
    resizes.observe(this.element);
    signal.addEventListener("abort", () => {
      resizes.disconnect();
      this.sending.abort(); // it stays in the draft
    });
  }

  insert(what: string | File[]): void {
    const { box } = this;
    if (typeof what === "string")
      box.setRangeText(what, box.selectionStart, box.selectionEnd, "end");
    else for (const file of what) this.attach(file);
    this.changed();
  }

  chooseFiles(): void {
    chooseFiles((files) => this.insert(files));
  }

  /** Whether there was anything to send. */
  submit(): boolean {
    const text = this.box.value.trim();
    if (!text && !this.attachments.length) return false;
    const status = h("small", { role: "status" });
    const withdraw = iconButton("close", "Do not send", () => this.sending.abort());
    const element = h("div", {}, h("span", {}, text), status, withdraw);
    this.outbox.push({ text, attachments: this.attachments.splice(0), element, status });
    this.box.value = this.problem.textContent = "";
    this.changed();
    if (this.outbox.length === 1) this.deliver();
    return true;
  }

  private attach(source: File | Uploaded): void {
    const remove = () => {
      const isKept = (other: Attachment) => other !== attachment;
      this.attachments = this.attachments.filter(isKept);
      for (const each of this.outbox) each.attachments = each.attachments.filter(isKept);
      this.changed();
    };
    const attachment: Attachment = new Attachment(source, remove);
    this.attachments.push(attachment);
    attachment.done.then(
      () => this.changed(),
      (error) => {
        if (!attachment.isCancelled) this.problem.textContent = causeOf(error);
        remove();
      },
    );
  }

  private async deliver(): Promise<void> {
    this.sending = new AbortController();
    const { signal } = this.sending;
    const withdrawn = new Promise<void>((done) => signal.addEventListener("abort", () => done()));
    try {
      for (let next = this.outbox[0]; next; next = this.outbox[0]) {
        const uploads = Promise.all(next.attachments.map((each) => each.done));
        await Promise.race([uploads, withdrawn]);
        signal.throwIfAborted();
        const files = next.attachments.flatMap((each) => each.saved ?? []);
        await this.recipient.send({ text: next.text, files }, signal);
        this.outbox.shift();
        this.changed();
      }
    } catch (error) {
      // Later prompts come back too, since they may build on this one.
      this.box.value = this.unsentText();
      this.attachments = this.unsentAttachments();
      this.outbox = [];
      this.problem.textContent = signal.aborted ? "" : explain(error);
      this.changed();
    }
  }

  private unsentText(): string {
    return [...this.outbox.map((each) => each.text), this.box.value].filter(Boolean).join("\n\n");
  }

  private unsentAttachments(): Attachment[] {
    return [...this.outbox.flatMap((each) => each.attachments), ...this.attachments];
  }

  private changed(): void {
    this.draw();
    this.fit();
    const files = this.unsentAttachments().flatMap((each) => each.saved ?? []);
    saveDraft(this.id, { text: this.unsentText(), files });
  }

  private draw(): void {
    for (const { attachments, status } of this.outbox) {
      const isUploading = attachments.some((each) => !each.saved);
      const waiting = isBusy(this.id) ? "Waits for the agent" : "Sending…";
      setText(status, isUploading ? "Waits for the upload" : waiting);
    }
    const rows = [
      ...this.outbox.flatMap((each) => [each, ...each.attachments]),
      ...this.attachments,
    ];
    arrange(
      this.rows,
      rows.map((each) => each.element),
    );
  }

  private fit(): void {
    const { box } = this;
    if (!box.offsetHeight) return;
    // Shrinking for the measurement would scroll the conversation above.
    this.element.style.minHeight = `${this.element.offsetHeight}px`;
    box.style.height = "auto";
    box.style.height = `${box.scrollHeight + box.offsetHeight - box.clientHeight}px`;
    this.element.style.minHeight = "";
  }
}

function explain(error: unknown): string {
  const cause = causeOf(error);
  // With no answer from the daemon itself, the prompt may have gone all the same.
  return /^(The daemon cannot be reached|HTTP 5)/.test(cause)
    ? "The connection failed, so the prompt may not have been sent. Check before you send it again."
    : `Not sent: ${cause}`;
}

// The parts of a conversation as elements. A tool's call and its result are one entry.

import type { ConversationPart } from "../daemon/protocol";
import { type Child, fill, h } from "../ui/dom";
import { markdown } from "./markdown";

const SUMMARY_CHARS = 200;

/** One prompt, answer, piece of reasoning or tool call. It is drawn when it is first shown. */
export class Entry {
  private drawn: { element: HTMLElement; summary?: HTMLElement; body: HTMLElement } | undefined;
  private hasBody = false;
  private searched: string | undefined;

  constructor(
    private part: ConversationPart,
    private result: ConversationPart | undefined,
  ) {}

  get element(): HTMLElement {
    if (!this.drawn) {
      const [className, body] = [`entry ${this.part.kind}`, h("div")];
      const isFolded = !["prompt", "text"].includes(this.part.kind);
      const summary = isFolded ? h("summary", {}, ...this.gist()) : undefined;
      const element = summary
        ? h("details", { className, ontoggle: () => this.drawBody() }, summary, body)
        : h("div", className, body);
      this.drawn = { element, summary, body };
      this.drawBody();
    }
    return this.drawn.element;
  }

  get isShown(): boolean {
    return Boolean(this.drawn?.element.parentNode);
  }

  get text(): string {
    this.searched ??= [this.part.tool, ...this.sections()].join("\n");
    return this.searched;
  }

  update(part: ConversationPart, result: ConversationPart | undefined): void {
    if (part === this.part && result === this.result) return;
    [this.part, this.result, this.hasBody, this.searched] = [part, result, false, undefined];
    if (this.drawn?.summary && part.kind !== "reasoning") fill(this.drawn.summary, ...this.gist());
    this.drawBody();
  }

  unfold(): void {
    if (this.element instanceof HTMLDetailsElement) this.element.open = true;
    this.drawBody();
  }

  private drawBody(): void {
    if (!this.drawn || this.hasBody) return;
    const [{ element, body }, { kind, text }] = [this.drawn, this.part];
    if (element instanceof HTMLDetailsElement && !element.open) return;
    this.hasBody = true;
    if (kind === "prompt") fill(body, h("p", "plain", text));
    else if (kind === "text" || kind === "reasoning") fill(body, ...markdown(text));
    else fill(body, ...this.sections().map((each) => h("pre", { tabIndex: 0 }, each)));
  }

  private sections(): string[] {
    const { kind, text } = this.part;
    const named = kind === "tool_call" && argumentsOf(text)?.map((pair) => pair.join(": "));
    return [named ? named.join("\n") : text, this.result?.text ?? ""].filter(Boolean);
  }

  private gist(): Child[] {
    const { kind, text, tool, failed } = this.part;
    if (kind === "reasoning") return [h("strong", {}, "Reasoning")];
    const subject = argumentsOf(text)?.[0]?.[1] ?? text;
    return [
      h("strong", {}, tool ?? "Tool result"),
      (failed || this.result?.failed) && h("span", "bad", "failed"),
      h("code", {}, subject.slice(0, SUMMARY_CHARS)),
    ];
  }
}

/** Nothing if they are no JSON object, as when they were cut short. */
function argumentsOf(text: string): [name: string, value: string][] | undefined {
  try {
    if (!text.startsWith("{")) return undefined;
    return Object.entries(JSON.parse(text)).map(([name, value]) => [
      name,
      typeof value === "string" ? value : JSON.stringify(value),
    ]);
  } catch {
    return undefined;
  }
}

/** By the part's id. Those of `earlier` are used again, so what is open or selected stays so. */
export function entriesOf(parts: ConversationPart[], earlier: Map<string, Entry>) {
  const calls = new Map<string | null, ConversationPart>();
  const results = new Map<ConversationPart, ConversationPart | undefined>();
  for (const part of parts) {
    const call = part.kind === "tool_result" && calls.get(part.call_id);
    if (call && !results.get(call)) results.set(call, part);
    else results.set(part, undefined);
    if (part.kind === "tool_call" && part.call_id) calls.set(part.call_id, part);
  }
  return new Map(
    [...results].map(([part, result]) => {
      const key = `${part.kind} ${part.id}`;
      const entry = earlier.get(key) ?? new Entry(part, result);
      entry.update(part, result);
      return [key, entry];
    }),
  );
}

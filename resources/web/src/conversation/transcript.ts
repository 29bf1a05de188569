import type { ConversationPart } from "../daemon/protocol";
import { Value } from "../value";

const STREAMING = "streaming"; // the id of the text that no store has yet

/** What was said in a session, as far as it has been read. A feed fills it, and a view shows it. */
export class Transcript {
  /** Undefined until the first reading. */
  readonly parts = new Value<ConversationPart[] | undefined>(undefined);
  readonly problem = new Value("");
  /** Reads further back. Undefined once the beginning is here. */
  readonly earlier = new Value<(() => Promise<void>) | undefined>(undefined);

  /** A part replaces an earlier one with its id, in that one's place. */
  append(parts: ConversationPart[]): void {
    if (parts.length || !this.parts.value) this.join(this.parts.value ?? [], parts);
  }

  /** Shows `text` last, in place of the previous such text, unless the last part has it. */
  stream(text = ""): void {
    const all = this.parts.value ?? [];
    const parts = all.filter((part) => part.id !== STREAMING);
    const saved = parts.at(-1)?.kind === "text" ? parts.at(-1)?.text.trim() : undefined;
    const isSaved = saved && (saved.includes(text.trim()) || text.trim().endsWith(saved));
    if (text.trim() && !isSaved) {
      const facts = { time: null, tool: null, call_id: null, failed: false };
      const same = all.find((part) => part.id === STREAMING && part.text === text);
      this.join(parts, [same ?? { id: STREAMING, kind: "text", text, ...facts }]);
    } else if (parts.length < all.length) {
      this.join(parts);
    }
  }

  prepend(parts: ConversationPart[]): void {
    this.join(parts, this.parts.value ?? []);
  }

  private join(...stretches: ConversationPart[][]): void {
    this.parts.set([...new Map(stretches.flat().map((part) => [part.id, part])).values()]);
  }
}

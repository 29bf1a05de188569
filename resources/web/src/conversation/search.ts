// Finds text in a conversation, folded entries and earlier stretches included.

import { h, iconButton, setText } from "../ui/dom";
import { textInput } from "../ui/forms";
import type { Entry } from "./entries";
import type { Transcript } from "./transcript";

const MOST_STRETCHES = 20; // read for one search
const MARK = "found";

export function conversationSearch(
  transcript: Transcript,
  entries: () => Entry[],
  show: (entry: Entry) => void,
) {
  const label = "Find in conversation";
  const input = textInput({ ariaLabel: label, placeholder: label, oninput: restart });
  const result = h("span", { className: "muted", role: "status" });
  let current: Entry | undefined;

  function move(step: number): void {
    const wanted = new RegExp(input.value.replace(/[^\w\s]/g, asPattern), "gi");
    const matches = input.value ? entries().filter(({ text }) => text.search(wanted) >= 0) : [];
    const from = current ? matches.indexOf(current) : -1;
    const at = from < 0 ? matches.length - 1 : (from + step + matches.length) % matches.length;
    unmark();
    current = matches[at];
    const place = current ? `${at + 1} of ${matches.length}` : "No results";
    setText(result, input.value && `${place}${transcript.earlier.value ? " so far" : ""}`);
    if (!current) return;
    show(current);
    current.unfold();
    current.element.classList.add(MARK);
    const ranges = rangesOf(wanted, current.element);
    CSS.highlights?.set(MARK, new Highlight(...ranges));
    reveal(ranges[0], current.element);
  }

  function unmark(): void {
    current?.element.classList.remove(MARK);
    CSS.highlights?.delete(MARK);
  }

  /** From the newest entry back. */
  async function restart(): Promise<void> {
    const query = input.value;
    unmark();
    current = undefined;
    move(0);
    for (let n = 0; query && n < MOST_STRETCHES && transcript.earlier.value; n++) {
      await transcript.earlier.value();
      if (query !== input.value || element.hidden) return;
      move(0);
    }
  }

  function close(): void {
    element.hidden = true;
    unmark();
    element.parentElement?.focus();
  }

  const element: HTMLElement = h(
    "div",
    { className: "find", role: "search", hidden: true },
    input,
    result,
    iconButton("up", "Previous match", () => move(-1)),
    iconButton("down", "Next match", () => move(1)),
    iconButton("close", "Close search", close),
  );
  element.onkeydown = (event) => {
    if (event.isComposing) return;
    if (event.key === "Escape") close();
    if (event.key === "Enter" && event.target === input) move(event.shiftKey ? 1 : -1);
  };
  return {
    element,
    /** Call once the first entries are there. */
    refresh: () => element.hidden || restart(),
    open(query = input.value) {
      element.hidden = false;
      input.value = query;
      input.select();
      input.focus();
      return restart();
    },
  };
}

const asPattern = (unit: string) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;

function rangesOf(wanted: RegExp, element: HTMLElement): Range[] {
  const ranges = [];
  const texts = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  for (let node = texts.nextNode(); node; node = texts.nextNode()) {
    for (const { index, 0: match } of node.textContent?.matchAll(wanted) ?? []) {
      const range = new Range();
      range.setStart(node, index);
      range.setEnd(node, index + match.length);
      ranges.push(range);
    }
  }
  return ranges.slice(0, 1000);
}

/** An entry can be taller than the view, and a tool's output scrolls by itself. */
function reveal(range: Range | undefined, entry: HTMLElement): void {
  for (const box of [range?.startContainer.parentElement?.closest("pre"), entry.closest(".said")]) {
    if (!box) continue;
    const { top, height } = box.getBoundingClientRect();
    box.scrollTop += (range ?? entry).getBoundingClientRect().top - top - height / 2;
  }
}

// The pieces that screens are made of.

import { type Child, fill, h } from "../ui/dom";

export function card(title: string, action: Child, ...content: Child[]): HTMLElement {
  const header = h("header", {}, h("h2", {}, title), action);
  return h("section", { className: "card", ariaLabel: title }, header, ...content);
}

export function row(title: Child[], details: Child[], ...actions: Child[]): HTMLElement {
  const about = h("small", {}, details.filter(Boolean).join(" · "));
  const text = h("div", "about", h("strong", {}, ...title), about);
  return h("li", {}, text, h("div", "actions", ...actions));
}

export function fillRows(list: HTMLElement, rows: HTMLElement[], whenEmpty: string): void {
  fill(list, ...rows, !rows.length && h("li", "muted", whenEmpty));
}

/** Shows what `load` returns now, and whenever that has changed while the page is visible. */
export async function poll<T>(
  load: () => Promise<T>,
  draw: (value: T) => void,
  signal: AbortSignal,
) {
  let drawn = "";
  const refresh = async () => {
    const value = await load();
    // With the minute, so that "2 minutes ago" keeps up.
    const state = JSON.stringify([value, new Date().getMinutes()]);
    if (state !== drawn) draw(value);
    drawn = state;
  };
  await refresh();
  const tick = async () => {
    if (signal.aborted) return;
    if (!document.hidden) await refresh().catch(() => {}); // the page shows a lost connection
    setTimeout(tick, 2000);
  };
  setTimeout(tick, 2000);
  return refresh;
}

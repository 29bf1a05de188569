// Reopening the sessions that ended with an earlier run of the daemon.

import { call } from "../daemon/api";
import { listed, type Session } from "../daemon/sessions";
import { button, fill, h, iconButton } from "../ui/dom";
import { complain } from "../ui/toasts";
import { Value } from "../value";
import { count } from "../wording";
import { show } from "./route";

const HIDDEN_KEY = "va.restoreHiddenFor";

export interface ClosedSession {
  id: string;
  name: string | null;
  tool: string;
  cwd: string;
  command: string[] | null;
  tmux_session: string | null;
  profile_id: string | null;
  problem: string | null;
  earlier: boolean;
}

interface Outcome {
  restored: { name: string | null; session: Session; note: string | null }[];
  failed: { name: string | null; error: string }[];
}

export const closedSessions = new Value<ClosedSession[]>([]);

export async function loadClosedSessions(): Promise<void> {
  closedSessions.set(await call("GET", "closed-sessions"));
}

/** With no `ids`, those of the last run. */
export async function restore(ids?: string[]): Promise<void> {
  const { restored, failed } = await call<Outcome>("POST", "closed-sessions/restore", { ids });
  const problems = [
    ...failed.map(({ name, error }) => `${name ?? "A session"} was not restored: ${error}`),
    ...restored.flatMap(({ name, note }) => (note ? `${name ?? "Restored"}: ${note}` : [])),
  ];
  if (problems.length) complain(problems.join("\n"));
  if (restored[0]) show((await listed(restored[0].session)).session_id);
  await loadClosedSessions();
}

export function restoreOffer(signal: AbortSignal): HTMLElement {
  const element = h("div", "offer");
  closedSessions.watch((all) => {
    const last = all.filter((each) => !each.earlier && !each.problem);
    const key = last.at(-1)?.id ?? "";
    const hide = () => {
      localStorage.setItem(HIDDEN_KEY, key);
      element.hidden = true;
    };
    element.hidden = !key || localStorage.getItem(HIDDEN_KEY) === key;
    fill(
      element,
      h("small", {}, "Open when va last stopped"),
      button(`Restore ${count(last.length, "session")}`, () => restore(), "", "restart"),
      iconButton("close", "Not now (they stay under Conversations)", hide),
    );
  }, signal);
  return element;
}

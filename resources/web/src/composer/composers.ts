// Each session's composer. It outlives the session's pane, and so do its uploads and prompts.

import { findSession, sessions } from "../daemon/sessions";
import { Composer } from "./composer";
import { terminalAgent } from "./recipient";

const composers = new Map<string, { composer: Composer; lifetime: AbortController }>();

sessions.watch(() => {
  for (const [id, { lifetime }] of composers) {
    if (findSession(id)) continue;
    lifetime.abort();
    composers.delete(id);
  }
});

export function composerOf(id: string): Composer {
  const known = composers.get(id);
  if (known) return known.composer;
  const lifetime = new AbortController();
  const composer = new Composer(id, terminalAgent(id), lifetime.signal);
  composers.set(id, { composer, lifetime });
  return composer;
}

// The page: a list of sessions beside one terminal.

import { call, openSocket, type Session, SignedOut, signIn } from "./api";
import { TerminalView } from "./terminal";

const RETRY_MS = 1000;

const element = (id: string) => document.getElementById(id) as HTMLElement;
let sessions: Session[] = [];
let view: TerminalView | undefined;

function say(text: string): void {
  element("state").textContent = text;
}

function report(error: unknown): void {
  if (error instanceof SignedOut) say("Signed out. Run “va open” to sign in.");
  else say(error instanceof Error ? error.message : String(error));
}

function show(session: Session | undefined): void {
  view?.dispose();
  say("");
  view = session && new TerminalView(element("terminal"), session, say);
  history.replaceState(null, "", session ? `#${session.session_id}` : ".");
  drawList();
}

function button(text: string, action: () => void): HTMLButtonElement {
  return Object.assign(document.createElement("button"), { textContent: text, onclick: action });
}

function drawList(): void {
  const items = sessions.map((session) => {
    const name = session.name ?? session.program.split(/[\\/]/).at(-1) ?? session.tool;
    const label = `${name} ${session.session_id.slice(0, 4)}`;
    const open = button(label, () => show(session));
    open.ariaCurrent = `${session.session_id === view?.session.session_id}`;
    open.className = session.status.type;
    const kill = button("×", () => {
      if (session.status.type === "running" && !confirm(`Kill ${label}?`)) return;
      call("DELETE", `sessions/${session.session_id}`).catch(report);
    });
    kill.ariaLabel = `Kill ${label}`;
    const item = document.createElement("li");
    item.append(open, kill);
    return item;
  });
  element("sessions").replaceChildren(...items);
}

async function create(): Promise<void> {
  show(await call<Session>("POST", "sessions", { tool: "generic", theme: "dark" }));
}

function followList(): void {
  const socket = openSocket("ws/sessions");
  socket.onmessage = ({ data }) => {
    const isShown = (session: Session) => session.session_id === view?.session.session_id;
    const wasListed = sessions.some(isShown);
    sessions = JSON.parse(data);
    if (wasListed && !sessions.some(isShown)) show(sessions.at(-1));
    drawList();
  };
  socket.onclose = () => {
    call("GET", "sessions").catch(report);
    setTimeout(followList, RETRY_MS);
  };
}

async function start(): Promise<void> {
  await signIn();
  sessions = await call<Session[]>("GET", "sessions");
  element("new").onclick = () => create().catch(report);
  followList();
  const wanted =
    sessions.find((session) => `#${session.session_id}` === location.hash) ??
    sessions.findLast((session) => session.status.type === "running");
  if (wanted) show(wanted);
  else await create();
}

addEventListener("hashchange", () => location.reload());
start().catch(report);

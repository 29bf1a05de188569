// Signing in, and calls to the daemon. Every URL is relative, so a path prefix just works.

export interface RunState {
  type: "running" | "exited";
  exit_code?: number;
  signal?: string;
}

export interface Session {
  session_id: string;
  name: string | null;
  tool: string;
  program: string;
  cwd: string;
  theme: "dark" | "light";
  status: RunState;
}

export class SignedOut extends Error {}

const TOKEN_KEY = `va.token:${location.pathname}`;

/** Takes a one-time ticket or a token out of the address bar. */
export async function signIn(): Promise<void> {
  const url = new URL(location.href);
  const ticket = new URLSearchParams(url.hash.slice(1)).get("ticket");
  const token = url.searchParams.get("token");
  url.searchParams.delete("token");
  if (ticket) url.hash = "";
  history.replaceState(null, "", url);
  if (token) localStorage.setItem(TOKEN_KEY, token);
  if (!ticket) return;
  const response = await fetch("api/auth/sign-in", {
    method: "POST",
    headers: { Authorization: `Bearer ${ticket}` },
  });
  if (response.ok) localStorage.setItem(TOKEN_KEY, (await response.json()).token);
}

export async function call<T>(method: string, path: string, body?: unknown): Promise<T> {
  const response = await fetch(`api/${path}`, {
    method,
    headers: { Authorization: `Bearer ${localStorage.getItem(TOKEN_KEY)}` },
    body: body === undefined ? null : JSON.stringify(body),
  });
  if (response.status === 401) throw new SignedOut();
  if (!response.ok) throw new Error(await response.text());
  const isJson = response.headers.get("Content-Type")?.startsWith("application/json");
  return isJson ? response.json() : (response.text() as Promise<T>);
}

export function openSocket(path: string, query: Record<string, string> = {}): WebSocket {
  const url = new URL(`${path}?${new URLSearchParams(query)}`, location.href);
  url.protocol = url.protocol.replace("http", "ws");
  const socket = new WebSocket(url, ["va.v2", `va.token.${localStorage.getItem(TOKEN_KEY)}`]);
  socket.binaryType = "arraybuffer";
  return socket;
}

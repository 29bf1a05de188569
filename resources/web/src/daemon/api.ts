// Signing in, and calls to the daemon. Every URL is relative, so a path prefix just works.

import { Value } from "../value";

export const TOKEN_KEY = `va.token:${location.pathname}`;
export const signedOut = new Value(false);

export const ticketInAddress = () => new URLSearchParams(location.hash.slice(1)).get("ticket");

/** Takes a one-time ticket or a token out of the address bar. False if the ticket was no good. */
export async function signIn(): Promise<boolean> {
  const url = new URL(location.href);
  const ticket = ticketInAddress();
  const token = url.searchParams.get("token");
  url.searchParams.delete("token");
  if (ticket) url.hash = "";
  history.replaceState(null, "", url);
  if (token) localStorage.setItem(TOKEN_KEY, encodeURIComponent(token.trim()));
  if (!ticket) return true;
  const response = await request("POST", "auth/sign-in", encodeURIComponent(ticket), null);
  if (response.ok) localStorage.setItem(TOKEN_KEY, (await response.json()).token);
  return response.ok;
}

async function request(method: string, path: string, token: string | null, body: BodyInit | null) {
  const headers = { Authorization: `Bearer ${token}` };
  try {
    return await fetch(`api/${path}`, { method, headers, body });
  } catch {
    throw new Error("The daemon cannot be reached.");
  }
}

/** A Blob goes as it is, any other body as JSON. */
export async function call<T>(method: string, path: string, body?: unknown): Promise<T> {
  const payload = body instanceof Blob ? body : (JSON.stringify(body) ?? null);
  const response = await request(method, path, localStorage.getItem(TOKEN_KEY), payload);
  const type = response.headers.get("Content-Type") ?? "";
  if (response.ok) return type.startsWith("application/json") ? response.json() : (undefined as T);
  if (response.status === 401) signedOut.set(true);
  // A proxy's own error page is no use as a message.
  const cause = type.startsWith("text/plain") ? await response.text() : "";
  throw new Error(cause || `HTTP ${response.status} ${response.statusText}`);
}

export function openSocket(path: string, query: Record<string, string> = {}): WebSocket {
  const url = new URL(`${path}?${new URLSearchParams(query)}`, location.href);
  url.protocol = url.protocol.replace("http", "ws");
  const socket = new WebSocket(url, ["va.v2", `va.token.${localStorage.getItem(TOKEN_KEY)}`]);
  socket.binaryType = "arraybuffer";
  return socket;
}

// What can be launched: agents, provider profiles and workspaces.

import { Value } from "../value";
import { call } from "./api";

export interface Agent {
  id: string;
  name: string;
  description: string;
  desktop_only: boolean;
  installed: boolean;
}

export interface Profile {
  id: string;
  label: string;
  provider: string;
  api_types: string[];
  launch_targets: { id: string; model: string }[];
  problem: string | null;
}

export interface Workspace {
  path: string;
  is_default: boolean;
  is_builtin: boolean;
}

export const DIRECT = "direct";
export const agents = new Value<Agent[]>([]);
export const profiles = new Value<Profile[]>([]);
export const workspaces = new Value<Workspace[]>([]);
export const defaults = {
  home: "",
  agent: "",
  terminals: [] as string[],
  preferred_providers: {} as Record<string, string>,
};

export async function loadProfiles(): Promise<void> {
  profiles.set(await call("GET", "profiles"));
}

/** Every route for workspaces answers with the list as it then stands. */
export async function callWorkspaces(method: string, route = "", body?: object): Promise<void> {
  const reply = await call<{ workspaces: Workspace[] }>(method, `workspaces${route}`, body);
  workspaces.set(reply.workspaces);
}

export async function loadCatalog(): Promise<void> {
  const [listed, options] = await Promise.all([
    call<{ agents: Agent[]; default_agent: string }>("GET", "agents"),
    call<object>("GET", "launch/options"),
    loadProfiles(),
    callWorkspaces("GET"),
  ]);
  Object.assign(defaults, options, { agent: listed.default_agent });
  agents.set(listed.agents);
}

/** The default agent if it is installed, else the first that is. */
export function likeliestAgent(): string {
  const installed = agents.value.filter((agent) => agent.installed);
  const likeliest = installed.find((agent) => agent.id === defaults.agent) ?? installed[0];
  return (likeliest ?? agents.value[0])?.id ?? "";
}

export const agentName = (id: string) => agents.value.find((each) => each.id === id)?.name ?? id;

/** The fields of a request for a session that runs `agent`. */
export function agentFields(agent: string, provider: string): object {
  return provider === DIRECT ? { tool: agent } : { profile_id: provider, launch_target: agent };
}

// Generated from va/protocol/ by scripts/page_types.py. Do not edit.

export type ActivityState = "working" | "waiting" | "attention" | "exited";

export type AgentState = "starting" | "idle" | "working" | "blocked" | "done" | "failed";

export type ThemeName = "dark" | "light";

export type Topic = "provider" | "workspace" | "if_open" | "options" | "trust";

/** An action that has nothing else to report. */
export interface Acknowledged {
  ok: boolean;
}

/** What the daemon tells anyone, even without a token. */
export interface Health {
  ok: boolean;
  service: string;
  version: string;
}

/** The daemon's port, paths and load. */
export interface ServiceInfo {
  service: string;
  version: string;
  port: number;
  mode: string;
  auth_mode: string;
  data_dir: string;
  settings_path: string;
  web_dist_path: string;
  pid: number;
  tasks: number;
  objects: number;
  warnings: Array<string>;
  code?: string;
}

/** The daemon process that is about to end. */
export interface Stopping {
  pid: number;
}

/** A one-time code that signs a browser in. */
export interface TicketReply {
  ticket: string;
}

/** A browser's own token. */
export interface SignedIn {
  token: string;
}

/** A paired device. */
export interface DeviceInfo {
  id: string;
  name: string;
  paired_at: number;
  expires_at: number;
  is_caller: boolean;
}

/** What the user must decide. `choices` maps each answer to its wording. */
export interface QuestionInfo {
  topic: "provider" | "workspace" | "if_open" | "options" | "trust";
  text: string;
  choices: Record<string, string>;
  session_id: string | null;
}

/** Comes in place of a route's own reply, to a client that sent `ask=1`. */
export interface QuestionReply {
  question: QuestionInfo;
}

/** A process that runs on after its session has exited. */
export interface JobInfo {
  pid: number;
  name: string;
}

/** The state of a session whose child lives. Also a frame. */
export interface Running {
  type: "running";
  tool: string;
}

/** The state of a session whose child has ended. Also the last frame. */
export interface Exited {
  type: "exited";
  tool: string;
  exit_code: number;
  signal?: string;
  jobs?: Array<JobInfo>;
}

export type RunState = Running | Exited;

/** One answer to an agent's question. `keys` are pressed one after another to choose it. */
export interface AgentOption {
  label: string;
  keys: Array<string>;
  selected: boolean;
}

/** What a blocked agent asks. `id` changes when the question does. */
export interface AgentQuestion {
  id: string;
  text: string;
  options: Array<AgentOption>;
}

/** The worktree that a session runs in, the branch it came from, and its changed lines. */
export interface SessionWorktree {
  name: string;
  into: string | null;
  added: number;
  removed: number;
}

/** A terminal session. */
export interface SessionInfo {
  session_id: string;
  name: string | null;
  tool: string;
  created_at: number;
  project_path: string | null;
  profile_id: string | null;
  profile_label: string | null;
  model: string | null;
  standing_in: string | null;
  launch_target: string | null;
  tmux_session: string | null;
  hosted: boolean;
  has_reported: boolean;
  status: Running | Exited;
  program: string;
  cwd: string;
  directory: string;
  project: string;
  branch: string | null;
  worktree: SessionWorktree | null;
  notes?: Array<string>;
  pid: number;
  theme: "dark" | "light";
  agent: string | null;
  agent_state: "starting" | "idle" | "working" | "blocked" | "done" | "failed" | null;
  agent_state_since: number | null;
  agent_state_reason: string | null;
  agent_question: AgentQuestion | null;
  activity: "working" | "waiting" | "attention" | "exited";
  notice: string | null;
  title: string | null;
  cols: number;
  rows: number;
  viewers: number;
}

/** How much was typed into a session. */
export interface InputTaken {
  bytes: number;
}

/** A session's screen, without its colours. */
export interface ScreenText {
  text: string;
}

/** The directory that a session's child is in. */
export interface SessionDirectory {
  path: string;
}

/** The names of the user's tmux sessions. */
export interface TmuxSessions {
  available: boolean;
  sessions: Array<string>;
}

/** Where a pasted file was saved, also as a shell would need it typed. */
export interface Uploaded {
  path: string;
  quoted: string;
}

/** A session that was open when the daemon stopped, and why it waits for the user. */
export interface UnstartedSession {
  id: string;
  name: string | null;
  tool: string;
  cwd: string;
  created_at: number;
  command: Array<string> | null;
  args: Array<string>;
  tmux_session: string | null;
  profile_id: string | null;
  theme: string | null;
  homes: Record<string, string>;
  left_out: Array<string>;
  problem: string | null;
  earlier: boolean;
  why_unstarted: string | null;
}

/** An entry of the list of sessions to restore. */
export interface ClosedSession {
  id: string;
  name: string | null;
  tool: string;
  cwd: string;
  created_at: number;
  command: Array<string> | null;
  args: Array<string>;
  tmux_session: string | null;
  profile_id: string | null;
  theme: string | null;
  homes: Record<string, string>;
  left_out: Array<string>;
  problem: string | null;
  earlier: boolean;
  why_unstarted: string | null;
  resume_session_id: string | null;
}

/** A closed session that is open again. `note` says what is different. */
export interface RestoredSession {
  id: string;
  name: string | null;
  session: SessionInfo;
  note: string | null;
}

/** A closed session that could not be opened. */
export interface FailedRestore {
  id: string;
  name: string | null;
  error: string;
}

/** What became of each session that was to be restored. */
export interface RestoreReply {
  restored: Array<RestoredSession>;
  unstarted: Array<UnstartedSession>;
  failed: Array<FailedRestore>;
}

/** How many closed sessions were dropped from the list. */
export interface Forgotten {
  forgotten: number;
}

export type PartKind = "prompt" | "text" | "reasoning" | "tool_call" | "tool_result";

export type PromptOutcome = "queued" | "submitted" | "done" | "blocked" | "failed" | "timed_out";

/** One thing that was said. A prompt begins a turn, and a repeated id replaces the part. */
export interface ConversationPart {
  id: string;
  kind: "prompt" | "text" | "reasoning" | "tool_call" | "tool_result";
  text: string;
  time: number | null;
  tool: string | null;
  call_id: string | null;
  failed: boolean;
}

/** A stretch of a conversation. `before=start` and `after=end` ask for its neighbours. */
export interface ConversationPage {
  conversation_id: string | null;
  parts: Array<ConversationPart>;
  start: number;
  end: number;
  more: boolean;
  mark: string;
  rewound: boolean;
  streaming?: string;
}

/** What became of a prompt. */
export interface PromptReply {
  outcome: "queued" | "submitted" | "done" | "blocked" | "failed" | "timed_out";
  submitted: boolean;
  reason: string | null;
  answer: string;
  conversation_id: string | null;
}

/** An agent's conversation. `session_id` is VibeAround's name for the conversation's id. */
export interface ConversationInfo {
  agent_id: string;
  session_id: string;
  short_id: string;
  title: string;
  workspace: string;
  updated_at: number;
  archived: boolean;
  profile_id: string | null;
  active: boolean;
  terminal_session_id: string | null;
  snippet: string | null;
}

/** A conversation that was handed over, whose id is `session_id`, and the session opened. */
export interface PickupReply {
  agent_id: string;
  session_id: string;
  title: string;
  workspace: string;
  env: Record<string, string>;
  args: Array<string>;
  profile_id: string | null;
  session: SessionInfo | null;
}

/** An agent that is enabled. */
export interface AgentInfo {
  id: string;
  name: string;
  description: string;
  desktop_only: boolean;
  can_be_hosted: boolean;
  installed: boolean;
}

/** The enabled agents. */
export interface AgentList {
  agents: Array<AgentInfo>;
  default_agent: string;
}

/** What the Launch screen offers. `preferred_providers` is by agent. */
export interface LaunchOptions {
  home: string;
  terminals: Array<string>;
  desktop_apps: Array<string>;
  preferred_providers: Record<string, string>;
}

/** What a launch runs, with its secrets hidden. */
export interface LaunchSummary {
  command: string;
  workspace: string;
  env: Record<string, string>;
  warnings: Array<string>;
}

/** A directory on the user's list. */
export interface WorkspaceInfo {
  path: string;
  is_default: boolean;
  is_builtin: boolean;
}

/** All workspaces. After a change, `path` is the one that changed. */
export interface WorkspaceList {
  path?: string;
  workspaces: Array<WorkspaceInfo>;
  default_workspace: string;
}

/** A folder that the directory picker offers. */
export interface FolderInfo {
  name: string;
  path: string;
}

/** The folders that match what was typed. `more` is true if some were left out. */
export interface FolderList {
  parent: string | null;
  folders: Array<FolderInfo>;
  more: boolean;
}

/** A dev server or a Markdown file that an agent has put on show. */
export interface PreviewInfo {
  slug: string;
  title: string;
  kind: "server" | "markdown";
  port: number | null;
  file: string | null;
  workspace: string;
  url: string;
  created_at: number;
  shared_until: number | null;
}

/** All previews. va has no tunnels, but VibeAround's clients expect the field. */
export interface PreviewList {
  previews: Array<PreviewInfo>;
  tunnel_url: null;
}

/** A link that opens a preview once. */
export interface PreviewLink {
  url: string;
}

/** A link that opens a preview for anyone until it expires. */
export interface ShareLink {
  url: string;
  expires_at: number;
  local_only: boolean;
}

export type ChangeKind = "added" | "untracked" | "modified" | "renamed" | "deleted";

export type MergeOutcome = "merged" | "nothing_new" | "uncommitted" | "conflict" | "in_the_way";

/** A worktree of va's. The last three fields come with a request to remove it. */
export interface WorktreeInfo {
  name: string;
  turn_id: string;
  worktree: string;
  in_use: boolean;
  git_error?: string;
  branch?: string | null;
  commits?: Array<string>;
  uncommitted?: Array<string>;
  into?: string | null;
  unfinished?: boolean;
  worktree_removed?: boolean;
  branch_removed?: boolean;
  kept_because?: string | null;
}

/** One file of a diff. `hunks` is a unified diff; `summary` says what that leaves out. */
export interface ChangedFile {
  path: string;
  old_path: string | null;
  kind: "added" | "untracked" | "modified" | "renamed" | "deleted";
  added: number;
  removed: number;
  summary: string | null;
  hunks: string;
}

/** All that differs from the commit `base`. `version` changes whenever the files do. */
export interface ChangesReply {
  base: string | null;
  added: number;
  removed: number;
  left_out: number;
  version: string;
  files: Array<ChangedFile>;
}

/** How a merge went. `files` are those that it changed, or those that stopped it. */
export interface MergeReply {
  outcome: "merged" | "nothing_new" | "uncommitted" | "conflict" | "in_the_way";
  message: string;
  into: string;
  files: Array<string>;
}

export type UsageGrouping = "day" | "session" | "project" | "profile" | "model";

/** What a model can take. */
export interface CapabilitiesView {
  image_input?: boolean;
  file_input?: boolean;
  web_search?: boolean;
}

/** An extra HTTP header, with its value hidden. */
export interface HeaderView {
  name?: string;
  value?: string;
  enabled?: boolean;
  locked?: boolean;
}

/** A model that a profile lists. */
export interface ModelView {
  id: string;
  label?: string;
  enabled?: boolean;
  context_window?: number;
  capabilities?: CapabilitiesView;
}

/** The older form of one API type's settings. */
export interface OverrideView {
  endpoint_id?: string;
  base_url?: string;
  model?: string;
  reasoning_effort?: string;
  capabilities?: CapabilitiesView;
}

/** The endpoint, headers and models of one API type. */
export interface ApiConfigView {
  endpoint_id?: string;
  base_url?: string;
  model?: string;
  reasoning_effort?: string;
  capabilities?: CapabilitiesView;
  enabled?: boolean;
  append_v1_path?: boolean;
  headers?: Array<HeaderView>;
  models?: Array<ModelView>;
}

/** A provider's model, and the id that the agent sees for it. */
export interface ModelAliasView {
  upstreamModel?: string;
  fakeModelId?: string;
  capabilities?: CapabilitiesView;
}

/** How the bridge serves one agent in one of its dialects. */
export interface BridgeChoiceView {
  enabled?: boolean;
  targetApiType?: string;
  upstreamModel?: string;
  fakeModelId?: string;
  models?: Array<ModelAliasView>;
  headers?: Record<string, string>;
}

/** How one agent uses a profile. */
export interface ConnectionView {
  selectedApiType?: string;
  bridge?: Record<string, BridgeChoiceView>;
}

/** US dollars for a million tokens. */
export interface PriceView {
  input: number;
  output: number;
  cache_read?: number;
  cache_write?: number;
}

/** A provider profile's file without its secrets. It has only the fields that the file sets. */
export interface ProfileView {
  id: string;
  label: string;
  provider: string;
  auth_mode: string;
  api_types?: Array<string>;
  credentials?: Record<string, string>;
  overrides?: Record<string, OverrideView>;
  api_configs?: Record<string, ApiConfigView>;
  use_settings_proxy?: boolean;
  provider_settings?: Record<string, Record<string, boolean>>;
  connections?: Record<string, ConnectionView>;
  fallbacks?: Array<string>;
  prices?: Record<string, PriceView>;
}

/** A model that a provider lists. */
export interface OfferedModel {
  id: string;
  context_window: number | null;
}

/** A profile whose fallbacks are tried first, since it failed with `status`. */
export interface RestingProfile {
  id: string;
  status: number;
  seconds_left: number;
  standing_in: string | null;
}

/** The profile that serves a launch from its next call, and the model that does by default. */
export interface SwitchedLaunch {
  launch_id: string;
  agent: string;
  profile_id: string;
  profile_label: string;
  model: string;
}

/** An agent on a provider profile that runs outside the daemon. */
export interface NativeLaunchInfo {
  launch_id: string;
  agent: string;
  workspace: string | null;
  profile_id: string;
  model: string | null;
}

/** Totals of some calls. `cost` is in US dollars, and leaves out the `unpriced` calls. */
export interface UsageRow {
  key: string | null;
  label: string;
  calls: number;
  failed: number;
  input: number;
  cache_read: number;
  cache_write: number;
  output: number;
  reasoning: number;
  cost: number | null;
  unpriced: number;
}

/** The calls since a time, grouped. Agents on their own account are not counted. */
export interface UsageReport {
  since: number;
  by: "day" | "session" | "project" | "profile" | "model";
  kept_days: number;
  rows: Array<UsageRow>;
  total: UsageRow;
}

/** An agent that a provider profile can serve, and how. */
export interface LaunchTarget {
  id: string;
  label: string;
  api_type: string;
  bridge_target_api_type: string | null;
  model: string;
}

/** A provider profile. `problem` says why an agent is missing from its targets. */
export interface ProfileSummary {
  id: string;
  label: string;
  provider: string;
  api_types: Array<string>;
  launch_targets: Array<LaunchTarget>;
  models: Array<string>;
  fallbacks: Array<string>;
  problem: string | null;
}

/** The provider profile that was removed. */
export interface RemovedProfile {
  id: string;
}

/** The test of one API type. `detail` is the model's answer, or what went wrong. */
export interface ProbeResult {
  api_type: string;
  ok: boolean;
  seconds: number;
  detail: string;
  passed: Array<string>;
}

/** One region or plan of a provider. `urls` is by API type. */
export interface ProviderEndpointInfo {
  ids: Array<string>;
  urls: Record<string, string>;
}

/** A provider in the catalog. */
export interface ProviderInfo {
  id: string;
  label: string;
  needs_key: boolean;
  capabilities: Record<string, boolean | null>;
  endpoints: Array<ProviderEndpointInfo>;
}

/** The tokens of one model call. */
export interface TokenCounts {
  input: number;
  cache_read: number;
  cache_write: number;
  output: number;
  reasoning: number;
}

/** An entry of the bridge's log. */
export interface BridgeCallInfo {
  client: string;
  action: string;
  started_at: number;
  launch_id: string | null;
  agent: string | null;
  profile: string | null;
  upstream: string | null;
  model: string | null;
  upstream_model: string | null;
  state: "running" | "done" | "failed" | "cancelled";
  status: number | null;
  first_byte_ms: number | null;
  total_ms: number | null;
  tokens: TokenCounts | null;
  stands_in_for: string | null;
}

/** How many bytes of output the viewer has drawn in all. */
export interface AckFrame {
  type: "ack";
  bytes: number;
}

/** The size of the viewer's window. `focused` is true unless given. */
export interface ResizeFrame {
  type: "resize";
  cols: number;
  rows: number;
  focused?: boolean;
}

/** Whether the viewer is out of sight, and so must not set the pace. */
export interface VisibilityFrame {
  type: "visibility";
  hidden: boolean;
}

/** Asks for a new snapshot. `history` is true unless given. */
export interface ResyncFrame {
  type: "resync";
  history?: boolean;
}

/** Asks for a pong. */
export interface PingFrame {
  type: "ping";
}

/** The viewer's own time as it sends this, and the input that follows. */
export interface ClockFrame {
  type: "clock";
  ms: number;
}

export type ViewerFrame = AckFrame | ResizeFrame | VisibilityFrame | ResyncFrame | PingFrame | ClockFrame;

/** A terminal's size in cells. */
export interface GridSize {
  cols: number;
  rows: number;
}

/** The size that the output after it is drawn for. */
export interface SizeFrame {
  cols: number;
  rows: number;
  type: "size";
}

/** Announces that the next `bytes` of output are a snapshot. */
export interface SnapshotFrame {
  cols: number;
  rows: number;
  type: "snapshot";
  bytes: number;
  history: boolean;
  history_lines: number;
  largest: GridSize;
  answer_cursor?: boolean;
  keyframe?: boolean;
}

/** Why the daemon is closing the connection. */
export interface ErrorFrame {
  type: "error";
  message: string;
}

/** Answers a ping. */
export interface PongFrame {
  type: "pong";
}

/** Answers each frame of input from a viewer that tells its time. Late input is discarded. */
export interface ReceiptFrame {
  type: "receipt";
  late: boolean;
}

/** The viewer has had all the output. With `resume`, the next daemon goes on from here. */
export interface Restarting {
  type: "restarting";
  resume: string;
}

/** Comes in place of a snapshot, when the output goes on where it stopped. */
export interface Resumed {
  type: "resumed";
}

export type TerminalFrame = Running | Exited | SizeFrame | SnapshotFrame | ErrorFrame | PongFrame | ReceiptFrame | Restarting | Resumed;

/** The sessions that have changed, when none has come, gone or moved. */
export interface ChangedFrame {
  type: "changed";
  sessions: Array<SessionInfo>;
}

export type ListFrame = Array<SessionInfo> | ChangedFrame | PongFrame;

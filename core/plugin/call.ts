import { AsyncLocalStorage } from 'node:async_hooks';
import { giveWay } from './pacing.ts';

/** The access levels, each including those before it. */
export const ACCESS_LEVELS = ['read', 'write', 'run', 'admin'] as const;
export type Access = (typeof ACCESS_LEVELS)[number];

/** Whether the level `held` includes `needed`. */
export function allows(held: Access, needed: Access): boolean {
  return ACCESS_LEVELS.indexOf(held) >= ACCESS_LEVELS.indexOf(needed);
}

/** The lower of two levels. */
export function lowerOf(a: Access, b: Access): Access {
  return allows(a, b) ? b : a;
}

/** Who is calling, and with which rights. Plain JSON without a credential: store it for work that happens later. */
export interface Principal {
  readonly userId: string;
  readonly userName: string;
  readonly access: Access;
  /** True for the machine's owner, who may name any path and register any folder. */
  readonly owner: boolean;
  readonly keyId?: string;
  /** Set when the credential is a session token. */
  readonly subjectId?: string;
  /** Absent means all. */
  readonly domains?: readonly string[];
  /** Project ids; absent means all. */
  readonly projects?: readonly string[];
  /** When the credential ends, in epoch milliseconds. */
  readonly expiresAt?: number;
  /** The session, else `X-Orrery-Actor`, else the user's name. A label that grants nothing. */
  readonly actor: string;
}

/** A repository or a plain folder. All its worktrees and clones are one project. */
export interface Project {
  readonly id: string;
  readonly name: string;
}

/** How far long work has come. */
export interface Progress {
  readonly progress: number;
  readonly total?: number;
  readonly message?: string;
}

/** One call of a tool, or one run of a job, subscriber or extension. */
export interface Call {
  readonly caller: Principal;
  readonly tenantId: string;
  readonly project: Project;
  /** The real path of the working tree that the call is about, where the server has one. */
  readonly workspace: string | undefined;
  /** The session of a session token, or a visible one named by `X-Orrery-Session-Id`. */
  readonly sessionId: string | undefined;
  /** Aborted when the caller leaves or loses its rights, the call times out, or the server stops. */
  readonly signal: AbortSignal;
  /**
   * Set in a job. An `attempt` above 1 means that an earlier one was cut off by a stop or a crash.
   * `takenOver` says that its files are on another server, which has died.
   */
  readonly job?: { readonly id: string; readonly attempt: number; readonly takenOver: boolean };
  /** Tells a caller that listens how far the work has come. */
  progress(update: Progress): void;
  /** The workspace, or an error that says how to name one. */
  requireWorkspace(): string;
  /** Throws `forbidden` unless the caller has `level`; `action` completes "… needs run access". */
  requireAccess(level: Access, action: string): void;
  /**
   * The real path of a path argument, which need not exist yet, inside the workspace. With `outside`, for imports and
   * exports, the machine's owner may name any path. Below `run`, `.git` and `.env*` are refused.
   */
  resolvePath(path: string, options?: { outside?: boolean }): Promise<string>;
}

/** Holds the running call. The pipeline sets it; read it with {@link currentCall}. */
export const ambientCall = new AsyncLocalStorage<Call | undefined>();

/** The call, job, subscriber or extension that is running now. */
export function currentCall(): Call {
  const call = ambientCall.getStore();
  if (!call) throw new Error('No call is running here. Use this from a tool, a job, a subscriber or an extension.');
  return call;
}

/** Lets other calls run, as {@link giveWay} does, and stops if this one was cancelled. Not for use in a transaction. */
export async function giveWayOrStop(): Promise<void> {
  await giveWay();
  currentCall().signal.throwIfAborted();
}

/** Whether a caller may use a domain's tools. An extension that reads records without them must ask. */
export function mayUseDomain({ domains }: Principal, domain: string): boolean {
  return domains?.includes(domain) ?? true;
}

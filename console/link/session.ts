import { isListening, listen, startEvents, stopEvents } from './events.ts';
import {
  dropProof,
  type Item,
  keepProof,
  listAll,
  online,
  request,
  signedOut,
  ToolError,
  type ToolName,
} from './http.ts';
import { route } from './route.ts';
import { Store, useStore } from './store.ts';

/** Reloads and changes of rights are no events, so they are asked for this often. */
const POLL_MS = 2000;
/** A server that hangs, or a network that has dropped, refuses no connection. */
const SILENCE_MS = 8000;

export type Project = Item<'projects_list'>;

export interface User {
  id: string;
  name: string;
  access: 'read' | 'write' | 'run' | 'admin';
  owner: boolean;
}

/** Where a plugin's panel is, or why it did not build. */
export interface PanelFiles {
  plugin: string;
  script?: string;
  style?: string;
  error?: string;
}

interface Session {
  build: string;
  surface: string;
  /** Changes when a plugin comes, goes or fails to load. */
  plugins: string;
  user: User;
  tools: string[];
  panels: PanelFiles[];
}

export const session = new Store<Session | undefined>(undefined);
export const projects = new Store<Project[] | undefined>(undefined);
/** The key that an invitation was exchanged for, until it has been shown. */
export const firstKey = new Store<string | undefined>(undefined);

/** Why a server that answers does not keep the page up to date. */
export const trouble = new Store<string | undefined>(undefined);

/** Whether the person may call all these tools. It is false for a tool whose plugin is not loaded. */
export function can(...tools: ToolName[]): boolean {
  return tools.every((tool) => session.value?.tools.includes(tool));
}

/** Who is signed in. */
export function useUser(): User | undefined {
  return useStore(session)?.user;
}

/** The project that the address names. Its `path` is null when the server has no folder for it. */
export function currentProject(): Project | undefined {
  const named = route.value.project;
  const all = projects.value;
  return all?.find(({ name, project_id }) => name.toLowerCase() === named.toLowerCase() || project_id === named);
}

async function readProjects(): Promise<void> {
  projects.set(can('projects_list') ? await listAll('projects_list') : []);
}

async function refresh(): Promise<void> {
  const next = (await (await request('/api/console', undefined, AbortSignal.timeout(SILENCE_MS))).json()) as Session;
  if (next.build !== (session.value ?? next).build) location.reload();
  // After a sign-in as someone else, in any tab, the open stream is still the old user's.
  const replaced = JSON.stringify(next.user) !== JSON.stringify(session.value?.user);
  // After an absence it may be dead, and a new one makes every read that failed meanwhile run again.
  if (replaced || !online.value) stopEvents();
  const stale = !isListening() || !projects.value;
  if (JSON.stringify(next) !== JSON.stringify(session.value)) session.set(next);
  online.set(true);
  await Promise.all([startEvents(() => currentProject()?.project_id, poll), stale && readProjects()]);
}

function report(error: unknown): void {
  if (error instanceof DOMException && error.name === 'TimeoutError') online.set(false);
  else if (error instanceof ToolError && error.code !== 'offline' && error.code !== 'unauthenticated')
    trouble.set(error.message);
}

let timer: number | undefined;

/** Reads the session now, and then again and again while the tab is shown. */
export function poll(): void {
  clearTimeout(timer);
  if (signedOut.value !== undefined || (document.hidden && session.value)) return stopEvents();
  void refresh()
    .then(() => trouble.set(undefined), report)
    .finally(() => {
      clearTimeout(timer);
      timer = setTimeout(poll, online.value ? POLL_MS : POLL_MS / 4);
    });
}

/** Exchanges a code, an invitation or an API key for the cookie. */
export async function signIn(credential: string): Promise<void> {
  const reply = await request('/api/console/sign-in', { credential });
  const { proof, key } = (await reply.json()) as { proof: string; key?: string };
  firstKey.set(key);
  keepProof(proof);
}

export async function signOut(): Promise<void> {
  await request('/api/console/sign-out', {});
  dropProof('');
}

signedOut.follow(() => {
  session.set(undefined);
  projects.set(undefined);
  trouble.set(undefined);
  poll();
});
listen(['projects.*'], () => void readProjects().catch(() => {}));
document.addEventListener('visibilitychange', poll);

import type { Tools } from '../../client/generated/tools.ts';
import { route } from './route.ts';
import { Store } from './store.ts';

const PROOF = 'orrery.proof';

/** The name of a tool. Those of the built-in plugins are known, with their types. */
export type ToolName = keyof Tools | (string & {});
export type Input<Name> = Name extends keyof Tools ? Tools[Name]['input'] : object;
export type Output<Name> = Name extends keyof Tools ? Tools[Name]['output'] : unknown;
/** One item of a list tool's result. */
export type Item<Name> = Output<Name> extends { items: (infer Row)[] } ? Row : unknown;

/** What the server refused, with its `code`; that is `offline` when it did not answer. */
export class ToolError extends Error {
  constructor(
    readonly code: string,
    message: string,
    readonly data?: Record<string, unknown>,
  ) {
    super(message);
  }
}

/** The words of anything thrown. */
export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export const online = new Store(true);
/** Why the sign-in page is shown, which may be no reason; nothing while signed in. */
export const signedOut = new Store<string | undefined>(localStorage.getItem(PROOF) ? undefined : '');

/** Keeps the half of the credential that the cookie lacks. */
export function keepProof(proof: string): void {
  localStorage.setItem(PROOF, proof);
  signedOut.set(undefined);
}

export function dropProof(reason: string): void {
  localStorage.removeItem(PROOF);
  signedOut.set(reason);
}

/** Sends a request, as a POST if it has a body. Throws a {@link ToolError} for any reply but a success. */
export async function request(
  path: string,
  body?: object,
  signal?: AbortSignal,
  more?: Record<string, string>,
): Promise<Response> {
  const proof = localStorage.getItem(PROOF);
  const headers = { 'X-Orrery-Console': proof ?? '', 'X-Orrery-Project': encodeURIComponent(route.value.project) };
  const response = await fetch(path, {
    method: body ? 'POST' : 'GET',
    headers: { ...headers, ...more, 'Content-Type': 'application/json' },
    body: JSON.stringify(body),
    signal,
  }).catch(() => signal?.throwIfAborted());
  if (response?.ok) return response;
  const isOurs = response?.headers.get('Content-Type') === 'application/json';
  if (!isOurs || (response.status === 503 && response.headers.has('Retry-After'))) {
    online.set(false);
    throw new ToolError('offline', 'The server does not answer. Try again once it is back.');
  }
  const { code, error, data } = (await response.json()) as { code: string; error: string; data?: ToolError['data'] };
  // Another tab may have signed in anew meanwhile.
  if (code === 'unauthenticated' && !path.endsWith('/sign-in') && proof === localStorage.getItem(PROOF))
    dropProof(error);
  throw new ToolError(code, error, data);
}

/** The idempotency keys of the calls that are on their way. */
const underWay = new Set<string>();

/**
 * Calls a tool in the current project, as the person who is signed in. `workspace` is one of its worktrees. The tab keeps
 * a call's idempotency key until it knows the outcome, so trying a write again, even after a reload, does it once.
 */
export async function call<Name extends ToolName>(
  tool: Name,
  input?: Input<Name>,
  signal?: AbortSignal,
  workspace?: string,
): Promise<Output<Name>> {
  const slot = `orrery.unanswered ${tool} ${route.value.project} ${workspace ?? ''}`;
  const kept = sessionStorage.getItem(slot);
  // Browsers lend randomUUID only to HTTPS and localhost.
  const key = kept && !underWay.has(kept) ? kept : crypto.getRandomValues(new Uint32Array(4)).join('-');
  const headers = { 'Idempotency-Key': key, ...(workspace && { 'X-Orrery-Workspace': encodeURIComponent(workspace) }) };
  const answered = (): void => void (sessionStorage.getItem(slot) === key && sessionStorage.removeItem(slot));
  sessionStorage.setItem(slot, key);
  underWay.add(key);
  try {
    const output = (await (await request(`/api/tools/${tool}`, input ?? {}, signal, headers)).json()) as Output<Name>;
    answered();
    return output;
  } catch (error) {
    if (!(error instanceof ToolError) || error.code === 'offline' || error.code === 'unavailable') throw error;
    answered();
    // The arguments may be credentials and are not kept, so it is the server that says when they differ.
    if (key === kept && error.code === 'conflict') return await call(tool, input, signal, workspace);
    throw error;
  } finally {
    underWay.delete(key);
  }
}

/** Every item of a list tool, for lists that are known to be short. */
export async function listAll<Name extends ToolName>(tool: Name, input?: Input<Name>): Promise<Item<Name>[]> {
  const items: Item<Name>[] = [];
  for (let offset: number | null = 0; offset !== null;) {
    const page = (await call<string>(tool, { ...input, limit: 100, offset })) as {
      items: Item<Name>[];
      nextOffset: number | null;
    };
    items.push(...page.items);
    offset = page.nextOffset;
  }
  return items;
}

import { type Expression, type Selectable, type SqlBool, sql } from 'kysely';
import { mayUseProject } from '../auth/rights.ts';
import { requireCall } from '../calls/context.ts';
import { allows, mayUseDomain, type Principal } from '../plugin/call.ts';
import type { Audience, Event, Events, WaitOptions } from '../plugin/services/events.ts';
import type { Store } from './database.ts';
import type { CoreTables } from './schema.ts';

/** One `read` looks at this many events at most, so that a long hidden stretch cannot hold the server. */
const SCAN = 1000;

const INSERT = `insert into events (type, project_id, workspace, principal, audience, data, at)
  values (?, ?, ?, ?, ?, ?, ?) returning seq`;

/** Whether `type` is one of `patterns`, each a type, `domain.*` or `*`. */
export function typeMatches(patterns: readonly string[], type: string): boolean {
  return patterns.some((pattern) => (pattern.endsWith('*') ? type.startsWith(pattern.slice(0, -1)) : type === pattern));
}

function typeIs(patterns: readonly string[]): Expression<SqlBool> {
  const tests = patterns.map((pattern) =>
    pattern.endsWith('*')
      ? sql`substr(type, 1, ${sql.lit(pattern.length - 1)}) = ${pattern.slice(0, -1)}`
      : sql`type = ${pattern}`,
  );
  return sql<SqlBool>`(${sql.join([sql`1 = 0`, ...tests], sql` or `)})`;
}

/** Whether a caller may see an event. */
export function maySee(caller: Principal, { type, projectId, audience }: Event): boolean {
  return (
    mayUseProject(caller, projectId) &&
    mayUseDomain(caller, type.slice(0, type.indexOf('.'))) &&
    allows(caller.access, audience?.access ?? 'read') &&
    (audience?.users?.includes(caller.userId) ?? true)
  );
}

function eventOf(row: Selectable<CoreTables['events']>): Event {
  return {
    seq: row.seq,
    type: row.type,
    projectId: row.project_id,
    workspace: row.workspace ?? undefined,
    principal: JSON.parse(row.principal) as Principal,
    audience: row.audience === null ? undefined : (JSON.parse(row.audience) as Audience),
    at: row.at,
    data: JSON.parse(row.data) as Event['data'],
  };
}

/** `relayed` says that the event was read from the log after another server's signal. */
type Listener = (event: Event, relayed: boolean) => void;

/** A tenant's log of events. With one writer, the order of `seq` is the order of commits. */
export class EventLog implements Events {
  private readonly listeners = new Set<Listener>();

  /** Up to here, listeners have been told of other servers' events too. */
  private seen: number | undefined;
  private catchingUp: Promise<void> = Promise.resolve();
  /** The read that follows the one under way. Every signal that arrives before it starts shares it. */
  private nextRead: Promise<void> | undefined;
  /** Ends each open wait of a call as though its time had run out, with the server that passed that call on. */
  private readonly hurries = new Map<() => void, string | undefined>();

  constructor(
    private readonly db: Store,
    /** Tells the other servers. */
    private readonly signal: () => Promise<void>,
    private readonly isTreeHidden: (caller: Principal, projectId: string, workspace: string) => Promise<boolean>,
  ) {}

  /** Tells listeners of the events that other servers have appended. They may hear of one twice. */
  catchUp(): Promise<void> {
    const read = async (): Promise<void> => {
      this.nextRead = undefined;
      this.seen ??= await this.head();
      for (let more = true; more;) {
        const events = await this.after(this.seen, { limit: SCAN });
        for (const event of events) this.tell(event, true);
        more = events.length === SCAN;
      }
    };
    return (this.nextRead ??= this.catchingUp = this.catchingUp.then(read, read));
  }

  /** Ends the calls' open waits with `timeout`, after which their callers ask again: all, or those that `server` passed on. */
  hurry(server?: string): void {
    for (const [hurry, from] of this.hurries) if (!server || server === from) hurry();
  }

  private tell(event: Event, relayed: boolean): void {
    if (relayed || event.seq - 1 === this.seen) this.seen = Math.max(this.seen ?? 0, event.seq);
    for (const listener of this.listeners) listener(event, relayed);
  }

  /** Calls `listener` with each event once it has committed, until the returned function is called. */
  listen(listener: Listener): () => void {
    this.listeners.add(listener);
    return () => void this.listeners.delete(listener);
  }

  publish(type: string, data: object, options: { audience?: Audience; projectId?: string } = {}): Promise<void> {
    const { caller: principal, place } = requireCall();
    const { audience, projectId = place.project.id } = options;
    const workspace = projectId === place.project.id ? place.workspace : undefined;
    return this.append({ type, projectId, workspace, principal, audience, data: data as Event['data'] });
  }

  /** Appends an event that no call need be running for. */
  append(draft: Omit<Event, 'seq' | 'at'>): Promise<void> {
    return this.db.join(async () => {
      const { type, projectId, workspace, principal, audience, data } = draft;
      const at = Date.now();
      const values = [
        type,
        projectId,
        workspace,
        JSON.stringify(principal),
        JSON.stringify(audience),
        JSON.stringify(data),
        at,
      ];
      const [row] = await this.db.raw<{ seq: number }>(INSERT, values);
      const event = { seq: row?.seq ?? 0, at, ...draft };
      this.db.afterCommit(() => this.tell(event, false));
      await this.signal();
    });
  }

  async waitUntil<Result>({ types, when, timeoutMs, check }: WaitOptions<Result>): Promise<Result | undefined> {
    const { signal, job, parent, from } = requireCall();
    let [changed, late] = [false, false];
    let wake = (): void => {};
    const onAbort = (): void => wake();
    const stop = this.listen((event) => {
      if (!typeMatches(types, event.type) || when?.(event) === false) return;
      changed = true;
      wake();
    });
    const timeOut = (): void => ((late = true), wake());
    const timer = setTimeout(timeOut, Math.min(timeoutMs, 2 ** 31 - 1));
    if (!job && !parent) this.hurries.set(timeOut, from);
    signal.addEventListener('abort', onAbort);
    try {
      for (;;) {
        signal.throwIfAborted();
        changed = false;
        const result = await check();
        if (result !== undefined || timeoutMs === 0) return result;
        if (!changed && !late && !signal.aborted) await new Promise<void>((resolve) => (wake = resolve));
        if (late) return undefined;
      }
    } finally {
      stop();
      this.hurries.delete(timeOut);
      clearTimeout(timer);
      signal.removeEventListener('abort', onAbort);
    }
  }

  read(query: {
    after: number;
    types?: readonly string[];
    limit: number;
  }): Promise<{ items: Event[]; cursor: number }> {
    const { caller, project } = requireCall();
    return this.readAs(caller, { ...query, projectId: project.id });
  }

  /** The events after `after` that `caller` may see, in one project or in all. */
  async readAs(
    caller: Principal,
    query: { after: number; types?: readonly string[]; limit: number; projectId?: string },
  ): Promise<{ items: Event[]; cursor: number }> {
    const head = await this.head();
    const items: Event[] = [];
    const hidden = new Map<string, boolean>();
    for (let cursor = query.after; ; await new Promise(setImmediate)) {
      const events = await this.after(cursor, { ...query, upTo: head, limit: SCAN });
      for (const event of events) {
        cursor = event.seq;
        if (!maySee(caller, event)) continue;
        const tree = event.audience?.workspace;
        if (tree && !hidden.has(tree)) hidden.set(tree, await this.isTreeHidden(caller, event.projectId, tree));
        if (!(tree && hidden.get(tree)) && items.push(event) >= query.limit) return { items, cursor };
      }
      if (events.length < SCAN) return { items, cursor: head };
    }
  }

  /** The events after `seq`, whoever may see them. */
  async after(
    seq: number,
    { types, projectId, upTo, limit }: { types?: readonly string[]; projectId?: string; upTo?: number; limit: number },
  ): Promise<Event[]> {
    let query = this.db.selectFrom('events').selectAll().where('seq', '>', seq).orderBy('seq').limit(limit);
    if (types) query = query.where(typeIs(types));
    if (projectId) query = query.where('project_id', '=', projectId);
    if (upTo !== undefined) query = query.where('seq', '<=', upTo);
    return (await query.execute()).map(eventOf);
  }

  async head(): Promise<number> {
    return (await this.db.raw<{ seq: number | null }>('select max(seq) as seq from events'))[0]?.seq ?? 0;
  }
}

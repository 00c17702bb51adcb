import { setTimeout as sleep } from 'node:timers/promises';
import type { Tenant } from '../auth/tenant.ts';
import { CallContext } from '../calls/context.ts';
import type { Feed } from '../loader/code.ts';
import type { Instance } from '../loader/instance.ts';
import { messageOf, OrreryError } from '../plugin/errors.ts';
import type { Event } from '../plugin/services/events.ts';
import { typeMatches } from './events.ts';
import { detached } from './transaction.ts';

const RETRY_PAUSES_MS = [50, 500];
const STORE_PAUSE_MS = 1000;
const BATCH = 50;
const STAND_BY_MS = 1000;

/** One feed of one loaded plugin, with the name of its cursor. */
interface Reader extends Feed {
  instance: Instance;
  cursor: string;
}

/**
 * Hands a tenant's events to its plugins. A plugin's `@on` methods have one cursor, which commits with their writes. Its
 * `@onEachServer` methods have one for each server, which moves after they have returned.
 */
export class Subscribers {
  /** The cursors whose events are being delivered, and whether more have arrived meanwhile. */
  private readonly delivering = new Map<string, { more: boolean }>();
  private readonly standingBy = new Set<string>();

  constructor(private readonly tenant: Tenant) {
    tenant.events.listen((event, relayed) => {
      for (const instance of tenant.instances.values())
        for (const feed of instance.code.feeds) {
          if (!typeMatches(feed.types, event.type)) continue;
          if (relayed && !feed.eachServer) this.wakeLater(instance.code.name);
          else this.rouse(this.readerOf(instance, feed));
        }
    });
  }

  /** Whether any event is being delivered. */
  get busy(): boolean {
    return this.delivering.size > 0;
  }

  /** Places a plugin's cursors, so that a type which it newly asks for starts from now. */
  async enrol(instance: Instance): Promise<void> {
    for (const reader of this.readersOf(instance)) await this.place(reader);
  }

  /** Delivers what a plugin has not seen yet. */
  wake(plugin: string): void {
    for (const reader of this.readersOf(this.tenant.instances.get(plugin))) this.rouse(reader);
  }

  /** The server that appended an event delivers it. The others look later, in case it died, and so do not queue for the lock. */
  private wakeLater(plugin: string): void {
    if (this.standingBy.has(plugin)) return;
    this.standingBy.add(plugin);
    setTimeout(() => (this.standingBy.delete(plugin), this.wake(plugin)), STAND_BY_MS).unref();
  }

  private readerOf(instance: Instance, feed: Feed): Reader {
    const server = feed.eachServer ? `@${this.tenant.server.cluster?.id ?? 'only'}` : '';
    return { ...feed, instance, cursor: instance.code.name + server };
  }

  private readersOf(instance: Instance | undefined): Reader[] {
    return instance?.code.feeds.map((feed) => this.readerOf(instance, feed)) ?? [];
  }

  private async place(reader: Reader): Promise<void> {
    const { db, events } = this.tenant;
    const [plugin, types] = [reader.cursor, JSON.stringify(reader.types)];
    const cursor = await db.selectFrom('event_cursors').selectAll().where('plugin', '=', plugin).executeTakeFirst();
    if ((cursor?.types ?? '[]') === types) return;
    await db.writeApart(async () => {
      const [owed] = cursor
        ? await events.after(cursor.seq, { types: JSON.parse(cursor.types) as string[], limit: 1 })
        : [];
      const row = { plugin, types, seq: owed ? owed.seq - 1 : await events.head() };
      await db
        .insertInto('event_cursors')
        .values(row)
        .onConflict((on) => on.column('plugin').doUpdateSet(row))
        .execute();
    });
  }

  private rouse({ instance, cursor }: Reader): void {
    const running = this.delivering.get(cursor);
    if (running) running.more = true;
    else if (this.tenant.resumed) void detached(() => this.deliverAll(instance.code.name, cursor));
  }

  private async deliverAll(plugin: string, cursor: string): Promise<void> {
    const state = { more: true };
    this.delivering.set(cursor, state);
    for (let failures = 0; state.more && !this.tenant.closing;) {
      const reader = this.readersOf(this.tenant.instances.get(plugin)).find((one) => one.cursor === cursor);
      if (!reader?.types.length) break;
      state.more = false;
      const release = reader.instance.hold();
      let next: Event | undefined;
      try {
        [next] = await this.owed(reader, 1);
        // After a failure, events go one at a time, so that the one at fault is the one set aside.
        const last = failures > RETRY_PAUSES_MS.length;
        if (next && (await this.deliverSome(reader, failures > 0 ? 1 : BATCH, last))) state.more = true;
        failures = 0;
      } catch (error) {
        state.more = true;
        const outage =
          error instanceof OrreryError && error.code === 'unavailable' && failures > RETRY_PAUSES_MS.length;
        await sleep(outage ? STORE_PAUSE_MS : (RETRY_PAUSES_MS[failures - 1] ?? 0), undefined, { ref: false });
        if (++failures > RETRY_PAUSES_MS.length + 1 && !outage) await this.skip(reader, next, error).catch(() => {});
      } finally {
        release();
      }
    }
    this.delivering.delete(cursor);
  }

  private async owed({ cursor, types }: Reader, limit: number): Promise<Event[]> {
    const { db, events } = this.tenant;
    const [row] = await db.raw<{ seq: number }>('select seq from event_cursors where plugin = ?', [cursor]);
    return row ? events.after(row.seq, { types, limit }) : [];
  }

  /** Says whether there may be more. On the `last` try, a method that fails is set aside and the others are kept. */
  private async deliverSome(reader: Reader, limit: number, last: boolean): Promise<boolean> {
    const { db, projects } = this.tenant;
    const { instance, methods, eachServer } = reader;
    const contained = <Result>(work: () => Promise<Result>): Promise<Result> => (eachServer ? work() : db.write(work));
    return contained(async () => {
      const events = await this.owed(reader, limit);
      for (const event of events) {
        const place = { project: await projects.stored(event.projectId), workspace: event.workspace };
        for (const member of methods.filter(({ types }) => typeMatches(types, event.type))) {
          const call = new CallContext(this.tenant, event.principal, place, `${instance.code.name}.${member.method}`);
          const handle = async (): Promise<unknown> => instance.invoke(member, event, call);
          if (last) await contained(handle).catch((error: unknown) => this.setAside(reader, event, error));
          else await handle();
        }
      }
      await this.moveCursor(reader, events.at(-1));
      return events.length === limit;
    });
  }

  /** Passes over an event whose method hangs, which no savepoint can contain, unless another server already has. */
  private skip(reader: Reader, failed: Event | undefined, error: unknown): Promise<void> {
    return this.tenant.db.write(async () => {
      const [event] = await this.owed(reader, 1);
      if (!event || event.seq !== failed?.seq) return;
      await this.setAside(reader, event, error);
      await this.moveCursor(reader, event);
    });
  }

  private async moveCursor({ cursor }: Reader, past: Event | undefined): Promise<void> {
    const { db } = this.tenant;
    if (past) await db.join(() => db.raw('update event_cursors set seq = ? where plugin = ?', [past.seq, cursor]));
  }

  private async setAside({ instance: { code } }: Reader, { seq, type }: Event, error: unknown): Promise<void> {
    const { db, server } = this.tenant;
    const row = { plugin: code.name, seq, type, error: server.secrets.mask(messageOf(error)), at: Date.now() };
    await db.insertInto('events_set_aside').values(row).execute();
    server.log.fault(`Event ${seq} (${type}) kept failing and was set aside`, error, code.name);
  }
}

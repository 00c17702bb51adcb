import { sql } from 'kysely';
import type { Tenant } from '../../auth/tenant.ts';
import type { CallContext } from '../../calls/context.ts';
import type { OrreryError } from '../../plugin/errors.ts';
import { type ClaimedJob, JobAttempt, STORE_PAUSE_MS, taken } from './attempt.ts';
import { detached } from '../transaction.ts';

const CLAIMS = 50;
/** Timers stand still while a laptop sleeps, so a long wait is taken in steps. */
const LONGEST_SLEEP_MS = 30_000;

/** Starts a tenant's jobs when they are due. */
export class JobRunner {
  private readonly running = new Map<CallContext, Promise<void>>();
  /** A claim failed, and may yet have been committed. */
  private unsure = false;
  private timer: NodeJS.Timeout | undefined;
  private looking = false;
  private more = false;

  constructor(private readonly tenant: Tenant) {}

  /** Whether any job is running. */
  get busy(): boolean {
    return this.looking || this.running.size > 0;
  }

  get size(): number {
    return this.running.size;
  }

  private get serverId(): string {
    return this.tenant.server.cluster?.id ?? 'only';
  }

  /** Marks the jobs that are down as running here, and are not. */
  async recover(): Promise<void> {
    const { db, server } = this.tenant;
    const live = ['', ...[...this.running.keys()].map(({ job }) => job?.id ?? '')];
    const lost = db
      .updateTable('jobs')
      .set({ state: 'cut_off' })
      .where('state', '=', 'running')
      .where('id', 'not in', live);
    await (server.cluster ? lost.where('server_id', '=', this.serverId) : lost).execute();
  }

  /** After a heartbeat: ends the jobs that were taken from this server, and frees those of servers not among `living`. */
  review(living: string[] | undefined): void {
    const { db } = this.tenant;
    const review = async (): Promise<void> => {
      const calls = [...this.running.keys()];
      const held = await db.selectFrom('jobs').select(['id', 'server_id']).where('server_id', 'is not', null).execute();
      for (const call of calls)
        if (
          this.running.has(call) &&
          !held.some(({ id, server_id }) => id === call.job?.id && server_id === this.serverId)
        )
          call.timeOut(taken());
      if (living && held.some(({ server_id }) => !living.includes(server_id ?? ''))) {
        await db
          .updateTable('jobs')
          .set({ state: 'cut_off', server_id: null })
          .where('server_id', 'not in', living)
          .execute();
      }
      // It also makes up for a signal that was lost, and for a key that another server has freed.
      this.wake();
    };
    detached(review).catch(() => {});
  }

  /** Looks for jobs that are due. */
  wake(): void {
    this.more = true;
    if (!this.looking && this.tenant.resumed) void detached(() => this.look());
  }

  /** When the next job that can start is due: here, or else on any server, where one that is running counts as due. */
  async nextDue(where: 'here' | 'anywhere'): Promise<number | undefined> {
    return (await this.startable(where).select('run_at').limit(1).executeTakeFirst())?.run_at;
  }

  /** Aborts the running jobs, which then count as cut off, and waits for them to return. */
  async stop(reason: OrreryError): Promise<void> {
    clearTimeout(this.timer);
    for (const call of this.running.keys()) call.abort(reason);
    await Promise.all(this.running.values());
  }

  /** The jobs whose handler is loaded and whose key is free. One that was cut off goes ahead of one that waits. */
  private startable(where: 'here' | 'anywhere') {
    const handlers = [...this.tenant.instances.values()].flatMap(({ code }) =>
      code.jobs.map(({ name, options }) => ({ name: `${code.name}/${name}`, local: code.options.local, ...options })),
    );
    const among = (chosen: typeof handlers) =>
      sql<boolean>`plugin || '/' || name in (${sql.join(['', ...chosen.map(({ name }) => name)])})`;
    const { cluster } = this.tenant.server;
    const heldBy = (servers: string[] = []) =>
      sql<boolean>`exists (select 1 from projects where projects.id = project_id and projects.server_id in (${sql.join(['', ...servers])}))`;
    const elsewhere = sql<boolean>`((workspace is not null or ${among(handlers.filter(({ local }) => local))})
      and ${heldBy(cluster?.peerIds())})`;
    // One that needs files runs on the server that has them, unless that died and it only has to say so.
    const here = sql<boolean>`(not ${elsewhere}
      or (${among(handlers.filter(({ takeOver }) => takeOver))} and ${heldBy(cluster?.deadIds())})
      or (state = 'cut_off' and server_id is null and ${among(handlers.filter(({ takeOver, onCrash }) => takeOver || onCrash === 'fail'))}))`;
    return this.tenant.db
      .selectFrom('jobs')
      .select(elsewhere.as('elsewhere'))
      .$if(where === 'here', (query) => query.where('state', '!=', 'running'))
      .where(among(handlers))
      .$if(where === 'here' && !!cluster?.shared, (query) => query.where(here))
      .where(
        sql<boolean>`not exists (select 1 from jobs other where other.plugin = jobs.plugin and other.name = jobs.name
          and other.key = jobs.key and other.id <> jobs.id
          and (other.state = 'running' or (other.state = 'cut_off' and jobs.state = 'waiting')))`,
      )
      .orderBy('run_at');
  }

  private async look(): Promise<void> {
    this.looking = true;
    while (this.more && !this.tenant.closing) {
      this.more = false;
      clearTimeout(this.timer);
      let pause = STORE_PAUSE_MS;
      try {
        if (this.unsure) await this.recover();
        this.unsure = false;
        pause = ((await this.nextDue('here')) ?? Infinity) - Date.now();
        if (pause <= 0) for (const job of await this.claim()) this.start(job);
      } catch (error) {
        this.unsure = true;
        pause = STORE_PAUSE_MS;
        if (!this.tenant.closing) this.tenant.server.log.fault('Could not start jobs', error);
      }
      if (pause <= 0) this.more = true;
      else if (pause < Infinity) this.timer = setTimeout(() => this.wake(), Math.min(pause, LONGEST_SLEEP_MS)).unref();
    }
    this.looking = false;
  }

  private claim(): Promise<ClaimedJob[]> {
    const { db } = this.tenant;
    return db.write(async () => {
      const due = await this.startable('here').selectAll().where('run_at', '<=', Date.now()).limit(CLAIMS).execute();
      for (const { id } of due)
        await db.raw(`update jobs set state = 'running', attempts = attempts + 1, server_id = ? where id = ?`, [
          this.serverId,
          id,
        ]);
      return due;
    });
  }

  private start(job: ClaimedJob): void {
    if (this.tenant.closing) return;
    const attempt = new JobAttempt(this.tenant, job, this.serverId);
    const done = attempt.run().finally(() => (this.running.delete(attempt.call), this.wake()));
    this.running.set(attempt.call, done);
  }
}

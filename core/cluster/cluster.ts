import { randomUUID } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import type { Tenant } from '../auth/tenant.ts';
import { messageOf } from '../plugin/errors.ts';
import type { Server } from '../server.ts';
import { checkPostgres, clientOf, schemaOf } from '../store/postgres/engine.ts';
import { detached } from '../store/transaction.ts';
import { CHANNEL, signal, type Topic } from './signal.ts';
import { listenForSignals, lockOf } from './signals.ts';

/** The database's clock, since the servers' own may differ. */
const NOW = '(extract(epoch from clock_timestamp()) * 1000)::bigint';
const BEATS_A_TIMEOUT = 5;
const ID_FILE = 'server-id';
/** A server that has been silent for this long no longer costs the others a check at each request. Its projects stay its own. */
const GONE_MS = 10 * 60_000;

/** A query that gives a row unless the server with this id is listening. */
const isFree = (id: string): string => `select 1 where pg_try_advisory_xact_lock(${lockOf(id)})`;

/** Another server on the same database. */
export interface Peer {
  id: string;
  /** Empty while it stops. */
  url: string;
  alive: boolean;
  gone: boolean;
}

/** This server among those that share one PostgreSQL. Each writes a heartbeat, and reads the others'. */
export class Cluster {
  /** The same over restarts, since it stands for this home and its files. */
  id: string;
  private peers = new Map<string, Peer>();
  private url = '';
  private company = false;
  /** The servers that have been given up for dead. */
  private dead: string[] = [];
  /** Since when this server's own heartbeats have been unbroken, and the last of them. */
  private steadySince = Infinity;
  private beatAt = 0;
  private beating: Promise<void> | undefined;
  private hurrying = false;
  private timer: NodeJS.Timeout | undefined;
  private stopListening: (() => void) | undefined;

  private constructor(
    private readonly server: Server,
    private readonly databaseUrl: string,
  ) {
    const file = join(server.home, ID_FILE);
    if (!existsSync(file)) writeFileAtomic.sync(file, randomUUID(), { mode: 0o600 });
    this.id = readFileSync(file, 'utf8').trim();
  }

  /** This server's part among those on the database at `databaseUrl`, once that has been found fit. */
  static async open(server: Server, databaseUrl: string): Promise<Cluster> {
    const cluster = new Cluster(server, databaseUrl);
    try {
      await checkPostgres(databaseUrl);
      await cluster.refuseTwin();
    } catch (error) {
      throw new Error(server.secrets.mask(messageOf(error)));
    }
    return cluster;
  }

  /** Whether, as far as it can be sure, no other server is changing the database. */
  get alone(): boolean {
    return !this.company && Date.now() - this.beatAt < this.server.settings.serverTimeoutMs / 2;
  }

  /** Whether any other server has ever joined, and so may have a project's files. */
  get shared(): boolean {
    return this.peers.size > 0;
  }

  /** The server with this id, unless it is this one. */
  peer(id: string | null): Peer | undefined {
    return this.peers.get(id ?? '');
  }

  /** The ids of the other servers. */
  peerIds(): string[] {
    return [...this.peers.keys()];
  }

  /** The ids of those that have been given up for dead. */
  deadIds(): string[] {
    return this.dead.filter((id) => !this.peer(id)?.alive);
  }

  /** Takes the projects that have a folder here and no server, as those that come from SQLite have. */
  async adopt({ db }: Tenant): Promise<void> {
    const unheld = await db.raw<{ id: string; path: string }>(
      'select id, path from projects where server_id is null and path is not null',
    );
    for (const { id } of unheld.filter(({ path }) => existsSync(path)))
      await db
        .updateTable('projects')
        .set({ server_id: this.id })
        .where('id', '=', id)
        .where('server_id', 'is', null)
        .execute();
  }

  /** Says that this server is reached at `url`, and starts to follow the others. */
  async join(url: string): Promise<void> {
    this.url = url;
    await this.succeed();
    this.stopListening = listenForSignals(
      this.databaseUrl,
      this.id,
      (payload) => this.heard(payload),
      () => {
        for (const { id } of this.server.tenants.all())
          for (const topic of ['events', 'jobs', 'identity']) this.heard(`- ${id} ${topic}`);
      },
    );
    await this.beat();
    await signal(this.server.tenants.first, 'servers');
    this.timer = setInterval(() => this.beatSoon(), this.server.settings.serverTimeoutMs / BEATS_A_TIMEOUT).unref();
  }

  /**
   * While this server stops: ends its calls' waits with `timeout`, also those that it has passed on. A wait may begin
   * after that, so call it again until all have ended.
   */
  hurry(): void {
    const { tenants } = this.server;
    for (const { events } of tenants.all()) events.hurry();
    this.url = '';
    if (this.hurrying) return;
    this.hurrying = true;
    void tenants.first.db.engine
      .writeUnlocked?.('select pg_notify($1, $2)', [CHANNEL, `${this.id} - stopping`])
      .catch(() => {})
      .finally(() => (this.hurrying = false));
  }

  /** Falls silent. Its row stays, so that calls for its files wait out a restart. */
  async leave(): Promise<void> {
    clearInterval(this.timer);
    this.stopListening?.();
    await this.beating;
  }

  /** Reads the other servers' heartbeats afresh. */
  async look(): Promise<void> {
    const { db } = this.server.tenants.first;
    const { serverTimeoutMs } = this.server.settings;
    const query = `select id, url, seen_at > ${NOW} - ? as alive, seen_at < ${NOW} - ${GONE_MS} as gone from servers where id <> ?`;
    const peers = await detached(() => db.raw<Peer>(query, [serverTimeoutMs, this.id]));
    this.peers = new Map(peers.map((peer) => [peer.id, peer]));
    this.company = peers.some(({ alive, gone }) => alive || !gone);
  }

  /**
   * Takes the id of the database's only server if this is that one in another home: at its address, with its folders,
   * and while it is not running. Otherwise its projects would wait for ever for it to come back.
   */
  private async succeed(): Promise<void> {
    const { home, tenants } = this.server;
    const { db } = tenants.first;
    const [only, another] = await db.raw<Peer>('select id, url from servers limit 2');
    if (!only || another || only.id === this.id || only.url !== this.url) return;
    const held = await db.raw<{ path: string }>('select path from projects where server_id = ? and path is not null', [
      only.id,
    ]);
    if (held.length > 0 && !held.some(({ path }) => existsSync(path))) return;
    if ((await db.raw(isFree(only.id))).length === 0) return;
    writeFileAtomic.sync(join(home, ID_FILE), (this.id = only.id), { mode: 0o600 });
    for (const { jobs } of tenants.all()) await jobs.recover();
  }

  /** Two servers with one id would ignore each other's signals, revocations too, and take each other's jobs for lost. */
  private async refuseTwin(): Promise<void> {
    const { home, settings } = this.server;
    const client = clientOf(this.databaseUrl);
    const table = `${client.escapeIdentifier(schemaOf(settings.multiTenancy.staticTenantId))}.servers`;
    try {
      await client.connect();
      if ((await client.query(isFree(this.id))).rowCount) return;
      // The session of a machine that lost power holds its lock for hours, so the heartbeat must be fresh too.
      const fresh = `select 1 from ${table} where id = $1 and seen_at > ${NOW} - $2`;
      if (!(await client.query(fresh, [this.id, settings.serverTimeoutMs])).rowCount) return;
    } finally {
      await client.end();
    }
    throw new Error(
      `A server with this home's id is running on this database. If this home is a copy of that one's, delete ${join(home, ID_FILE)} and start again.`,
    );
  }

  private beatSoon(): void {
    this.beating ??= this.beat()
      .catch(() => {})
      .finally(() => (this.beating = undefined));
  }

  private async beat(): Promise<void> {
    const { tenants, settings } = this.server;
    // Outside the tenant's write lock, which a busy or a paused server may be holding.
    const upsert = `insert into servers values ($1, $2, ${NOW}) on conflict (id) do update set url = excluded.url, seen_at = excluded.seen_at`;
    await tenants.first.db.engine.writeUnlocked?.(upsert, [this.id, this.url]);
    if (Date.now() - this.beatAt > settings.serverTimeoutMs) this.steadySince = Date.now();
    this.beatAt = Date.now();
    await this.look();
    // After an outage of the database every heartbeat is old, so nobody is judged until all have had time for one.
    const judges = Date.now() - this.steadySince >= settings.serverTimeoutMs;
    const living = [this.id, ...this.peerIds().filter((id) => this.peer(id)?.alive)];
    this.dead = judges ? this.peerIds().filter((id) => !living.includes(id)) : [];
    for (const tenant of tenants.all()) tenant.jobs.review(judges ? living : undefined);
    // A signal is lost on a connection that has died unnoticed, and wasted when the read that follows it fails.
    if (this.company)
      for (const { events, identity } of tenants.all())
        Promise.all([events.catchUp(), identity.sync()]).catch(() => {});
  }

  private heard(payload: string): void {
    const [sender, tenantId, topic] = payload.split(' ') as [string, string, Topic];
    if (sender === this.id || this.server.stopping) return;
    const act = async (tenant: Tenant | undefined): Promise<void> => {
      if (topic === 'servers') await this.look();
      if (topic === 'stopping') for (const { events } of this.server.tenants.all()) events.hurry(sender);
      if (topic === 'events') await tenant?.events.catchUp();
      if (topic === 'identity') tenant?.identity.forget();
      // The job may be for this server's files, although the tenant is closed here.
      if (topic === 'jobs') (tenant ?? (await this.server.tenants.get(tenantId)))?.jobs.wake();
    };
    act(this.server.tenants.all().find(({ id }) => id === tenantId)).catch(() => {});
  }
}

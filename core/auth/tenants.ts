import { randomBytes } from 'node:crypto';
import { invalid, OrreryError } from '../plugin/errors.ts';
import type { Server } from '../server.ts';
import { openStore } from '../store/open.ts';
import { prune } from '../store/retention.ts';
import { TenantId } from '../store/settings.ts';
import { detached } from '../store/transaction.ts';
import { Tenant } from './tenant.ts';

const PATIENCE_MS = 5000;
const PRUNE_MS = 3_600_000;

/**
 * Opens and closes tenants. The first is always open, and its database lists the others. A tenant's `due_at` there is
 * when to open it unasked: 0 while it is open, so that its work goes on after a crash.
 */
export class Tenants {
  first!: Tenant;
  signingSecret: Uint8Array = new Uint8Array();
  private readonly open = new Map<string, Tenant>();
  /** The opening or closing that is under way for a tenant. */
  private readonly changing = new Map<string, Promise<unknown>>();
  private readonly timers: NodeJS.Timeout[] = [];

  constructor(
    private readonly server: Server,
    private readonly databaseUrl: string | undefined,
  ) {}

  /** Opens the first tenant. */
  async boot(): Promise<void> {
    const { settings, hosted, log } = this.server;
    const { db, id } = (this.first = await this.start(settings.multiTenancy.staticTenantId));
    const secret = db.selectFrom('marks').select('value').where('name', '=', 'signing secret');
    if (!(await secret.executeTakeFirst())) {
      await db.write(async () => {
        await db.raw('insert into tenants (id, created_at) values (?, ?) on conflict do nothing', [id, Date.now()]);
        await db.raw(`insert into marks values ('signing secret', ?) on conflict do nothing`, [
          randomBytes(32).toString('hex'),
        ]);
      });
    }
    this.signingSecret = Buffer.from((await secret.executeTakeFirstOrThrow()).value, 'hex');
    const every = (ms: number, work: () => Promise<unknown>): void =>
      void this.timers.push(
        setInterval(() => void work().catch((error: unknown) => log.fault('Upkeep failed', error)), ms).unref(),
      );
    every(PRUNE_MS, () => Promise.all([...this.open.values()].map(prune)));
    if (hosted) every(Math.min(1000, settings.multiTenancy.idleMs), () => this.sweep());
  }

  /** The tenants that are open. */
  all(): Tenant[] {
    return [...this.open.values()];
  }

  /** A tenant, opened if need be, or nothing if there is no such tenant. */
  async get(id: string): Promise<Tenant | undefined> {
    while (this.changing.has(id)) await this.changing.get(id);
    const tenant = this.open.get(id) ?? (await this.change(id, () => this.reopen(id)));
    if (tenant) tenant.usedAt = Date.now();
    return tenant;
  }

  async list(): Promise<{ id: string; createdAt: number; open: boolean }[]> {
    const rows = await this.first.db.selectFrom('tenants').selectAll().orderBy('id').execute();
    return rows.map(({ id, created_at }) => ({ id, createdAt: created_at, open: this.open.has(id) }));
  }

  async create(id: string): Promise<void> {
    if (!this.server.hosted) {
      throw invalid('This server has one tenant. Set multiTenancy.mode to required_from_auth, and restart it.');
    }
    const insert = 'insert into tenants (id, created_at) values (?, ?) on conflict do nothing returning id';
    const added = await this.first.db.writeApart(() => this.first.db.raw(insert, [TenantId.parse(id), Date.now()]));
    if (added.length === 0) throw new OrreryError('conflict', 'That tenant exists. Choose another id.');
    await this.get(id);
  }

  async closeAll(): Promise<void> {
    this.timers.forEach(clearInterval);
    await Promise.all(this.changing.values());
    await Promise.all(this.all().map((tenant) => tenant.close(PATIENCE_MS)));
  }

  private change<Result>(id: string, work: () => Promise<Result>): Promise<Result> {
    const change = detached(work).finally(() => this.changing.delete(id));
    this.changing.set(
      id,
      change.catch(() => {}),
    );
    return change;
  }

  private async reopen(id: string): Promise<Tenant | undefined> {
    if ((await this.first.db.raw('select 1 from tenants where id = ?', [id])).length === 0) return undefined;
    await this.setDue(id, 0);
    const tenant = await this.start(id);
    tenant.resume();
    return tenant;
  }

  private async start(id: string): Promise<Tenant> {
    const { home, log, loader, cluster } = this.server;
    const db = await openStore(home, id, this.databaseUrl, (error) => log.fault('A step after a commit failed', error));
    const tenant = new Tenant(id, this.server, db);
    try {
      await Promise.all([tenant.identity.open(), tenant.places.open(), tenant.jobs.recover(), tenant.events.catchUp()]);
      await cluster?.adopt(tenant);
      await loader.join(tenant, () => this.open.set(id, tenant));
    } catch (error) {
      await tenant.close(PATIENCE_MS);
      throw error;
    }
    prune(tenant).catch((error: unknown) => tenant.closing || log.fault('Upkeep failed', error));
    return tenant;
  }

  private async setDue(id: string, at: number | null): Promise<void> {
    await this.first.db.updateTable('tenants').set({ due_at: at }).where('id', '=', id).execute();
  }

  /** Closes the idle tenants, and opens those with a job that is due. */
  private async sweep(): Promise<void> {
    const idleSince = Date.now() - this.server.settings.multiTenancy.idleMs;
    for (const tenant of this.all()) {
      if (tenant.busy) tenant.usedAt = Date.now();
      if (tenant === this.first || tenant.usedAt > idleSince || this.changing.has(tenant.id)) continue;
      this.open.delete(tenant.id);
      await this.change(tenant.id, async () => {
        tenant.closing = true;
        // All servers share that time, so it must stand for the others' jobs too.
        const due = await tenant.jobs.nextDue('anywhere').catch(() => 0);
        await tenant.close(PATIENCE_MS);
        await this.setDue(tenant.id, due ?? null);
      });
    }
    const due = await this.first.db.selectFrom('tenants').select('id').where('due_at', '<=', Date.now()).execute();
    for (const { id } of due) if (!this.open.has(id) && !this.server.stopping) await this.get(id);
  }
}

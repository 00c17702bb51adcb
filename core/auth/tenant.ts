import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { container, type DependencyContainer } from 'tsyringe';
import { AuditLog } from '../calls/audit.ts';
import { extensionsOf } from '../calls/extensions.ts';
import { serverStopping } from '../calls/failures.ts';
import { Idempotency } from '../calls/idempotency.ts';
import { toolsOf } from '../calls/nested.ts';
import { Places } from '../calls/places.ts';
import { isTreeHidden } from '../calls/tree-limits.ts';
import { signal } from '../cluster/signal.ts';
import type { Instance } from '../loader/instance.ts';
import { LentServices } from '../loader/services.ts';
import * as api from '../plugin/index.ts';
import type { Server } from '../server.ts';
import type { Store } from '../store/database.ts';
import { EventLog } from '../store/events.ts';
import { JobRunner } from '../store/jobs/runner.ts';
import { ProjectRegistry } from '../store/projects/registry.ts';
import { getSetting, setSetting } from '../store/settings-file.ts';
import { Subscribers } from '../store/subscribers.ts';
import { AccountBook } from './accounts.ts';
import { Directory } from './identity.ts';
import { Presence } from './presence.ts';
import { subjectsOf } from './session-tokens.ts';
import { SignIns } from './sign-ins.ts';
import { Waits } from './waits.ts';

/** One tenant: its database, the services over it, and its own instance of each plugin. */
export class Tenant {
  readonly container: DependencyContainer = container.createChildContainer();
  readonly instances = new Map<string, Instance>();
  /** Its folder in the home. */
  readonly root: string;
  readonly events: EventLog;
  readonly identity: Directory;
  readonly accounts: AccountBook;
  readonly signIns = new SignIns(this);
  readonly presence: Presence;
  readonly waits: Waits;
  readonly projects: ProjectRegistry;
  readonly places: Places;
  readonly audit: AuditLog;
  readonly idempotency: Idempotency;
  readonly jobs: JobRunner;
  readonly subscribers: Subscribers;
  readonly services: LentServices;
  /** Requests being served, and when it was last asked for. */
  requests = 0;
  usedAt = Date.now();
  closing = false;

  constructor(
    readonly id: string,
    readonly server: Server,
    readonly db: Store,
  ) {
    this.root = join(server.home, 'tenants', id);
    this.events = new EventLog(
      db,
      () => signal(this, 'events'),
      (...asked) => isTreeHidden(this, ...asked),
    );
    this.identity = new Directory(this);
    this.accounts = new AccountBook(this);
    this.presence = new Presence(db);
    this.waits = new Waits(() => this.identity);
    this.projects = new ProjectRegistry(this);
    this.places = new Places(this);
    this.audit = new AuditLog(this);
    this.idempotency = new Idempotency(db);
    this.jobs = new JobRunner(this);
    this.subscribers = new Subscribers(this);
    this.services = new LentServices(this);

    const runtime: api.Runtime = {
      plugins: () => server.loader.states(),
      surface: () => server.catalogue,
      flushCalls: async () => (db.ambient ? undefined : this.audit.flush()),
      tenants: () => server.tenants.list(),
      createTenant: (tenantId) => server.tenants.create(tenantId),
      getSetting: (key) => getSetting(server.home, key, server.loader.settingsSchemas()),
      setSetting: (change) => setSetting(server.home, change, server.loader.settingsSchemas()),
    };
    this.container
      .registerInstance(api.Database, db)
      .registerInstance(api.Events, this.events)
      .registerInstance(api.Identity, this.identity)
      .registerInstance(api.Accounts, this.accounts)
      .registerInstance(api.Subjects, subjectsOf(this))
      .registerInstance(api.Projects, this.projects)
      .registerInstance(api.Tools, toolsOf(this))
      .registerInstance(api.Extensions, extensionsOf(this))
      .registerInstance(api.Secrets, server.secrets)
      .registerInstance(api.Runtime, runtime);
  }

  /** Until then no job or subscriber runs, since the plugins whose tools it calls may not have started. */
  get resumed(): boolean {
    return this.db.serving;
  }

  /** Whether anything is being done for it. */
  get busy(): boolean {
    return this.requests > 0 || this.waits.size > 0 || this.jobs.busy || this.subscribers.busy;
  }

  /** Takes up the jobs and events that are waiting for the plugins it has now. */
  resume(): void {
    this.db.serving = true;
    this.jobs.wake();
    for (const name of this.instances.keys()) this.subscribers.wake(name);
  }

  /** Makes and returns one of its folders. */
  folder(kind: 'data' | 'cache', ...below: string[]): string {
    const folder = join(this.root, kind, ...below);
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    return folder;
  }

  /** Stops its jobs, plugins and services, waiting at most `patienceMs` for each, and closes its database. */
  async close(patienceMs: number): Promise<void> {
    this.closing = true;
    const attempt = (work: Promise<unknown>): Promise<unknown> =>
      Promise.race([work, new Promise((resolve) => setTimeout(resolve, patienceMs).unref())]).catch((error: unknown) =>
        this.server.log.fault(`Closing the tenant ${this.id} failed`, error),
      );
    const reason = serverStopping();
    this.waits.endAll(reason, true);
    await attempt(this.jobs.stop(reason));
    await attempt(Promise.all([...this.instances.values()].map((instance) => instance.unload())));
    await attempt(this.services.close());
    await attempt(Promise.all([this.audit.flush(), this.presence.save()]));
    await attempt(this.db.close());
  }
}

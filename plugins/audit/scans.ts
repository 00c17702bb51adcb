import { randomUUID } from 'node:crypto';
import {
  type Call,
  currentCall,
  Database,
  type Event,
  Events,
  idIs,
  inject,
  job,
  type JobFailed,
  Jobs,
  on,
  Projects,
  Serial,
  theOne,
} from 'orrery/plugin';
import type { Tables } from './tables.ts';
import { type Outcome, type ScanRequest, Scopes } from './scopes.ts';
import { type Seen, Sightings } from './sightings.ts';

/** What is kept of a finished scan. */
export interface Summary extends Pick<Outcome, 'files' | 'unread' | 'dependencies'> {
  seen: Seen[];
  opened: number;
  closed: number;
}

export interface Scan {
  id: string;
  status: Tables['scan_runs']['status'];
  request: ScanRequest;
  summary?: Summary;
  error?: string;
}

/** How many finished scans a project keeps. Findings outlive them. */
const KEPT_SCANS = 500;

/** Scans as durable jobs, one at a time in each workspace. */
export class Scans {
  private readonly turns = new Serial();

  constructor(
    @inject(Database) private readonly db: Database<Tables>,
    @inject(Events) private readonly events: Events,
    @inject(Jobs) private readonly jobs: Jobs,
    @inject(Projects) private readonly projects: Projects,
    @inject(Scopes) private readonly scopes: Scopes,
    @inject(Sightings) private readonly sightings: Sightings,
  ) {}

  /** Starts a scan of the call's workspace, and gives its id. */
  async start(request: ScanRequest): Promise<string> {
    const call = currentCall();
    const [id, project_id, workspace] = [randomUUID(), call.project.id, call.requireWorkspace()];
    await this.db.write(async () => {
      const row = { id, project_id, workspace, request: JSON.stringify(request), started_at: Date.now() };
      await this.db
        .insertInto('scan_runs')
        .values({ ...row, status: 'running' })
        .execute();
      await this.db.raw(
        `delete from scan_runs where project_id = ? and status <> 'running' and started_at <
          (select started_at from scan_runs where project_id = ? order by started_at desc limit 1 offset ${KEPT_SCANS})`,
        [project_id, project_id],
      );
      await this.jobs.enqueue('scan', { id });
      await this.events.publish(
        'audit.scan_started',
        { scan_id: id, scope: request.scope },
        { audience: { workspace } },
      );
    });
    return id;
  }

  /** The scan with this id or prefix. */
  async get(id: string): Promise<Scan> {
    const own = await this.visible();
    return scanOf(theOne(await own.where(idIs('id', id)).limit(2).execute(), 'scan', 'audit_scan'));
  }

  /** The newest scan of the call's workspace, if it has had one. */
  async latest(): Promise<Scan | undefined> {
    const { workspace } = currentCall();
    let query = await this.visible();
    if (workspace) query = query.where('workspace', '=', workspace);
    const row = await query.orderBy('started_at', 'desc').limit(1).executeTakeFirst();
    return row && scanOf(row);
  }

  /** The scan once it has ended, or as it is after `timeoutMs`. */
  async wait(id: string, timeoutMs: number): Promise<Scan> {
    const check = (): Promise<Scan | undefined> =>
      this.get(id).then((scan) => (scan.status === 'running' ? undefined : scan));
    const types = ['audit.scan_completed', 'audit.scan_failed'];
    return (await this.events.waitUntil({ types, timeoutMs, check })) ?? this.get(id);
  }

  @job('scan', { onCrash: 'retry' })
  async run({ id }: { id: string }, call: Call): Promise<void> {
    const workspace = call.requireWorkspace();
    await this.turns.run(workspace, () => this.carryOut(id, workspace));
  }

  @on('jobs.failed')
  async failed({ data, workspace }: Event<JobFailed<{ id: string }>>): Promise<void> {
    if (data.plugin !== 'audit' || data.name !== 'scan') return;
    const change = { status: 'failed' as const, summary: JSON.stringify({ error: data.error }) };
    await this.db
      .updateTable('scan_runs')
      .set(change)
      .where('id', '=', data.payload.id)
      .where('status', '=', 'running')
      .execute();
    await this.events.publish('audit.scan_failed', { scan_id: data.payload.id }, { audience: { workspace } });
  }

  private async visible() {
    const own = this.db.selectFrom('scan_runs').selectAll().where('project_id', '=', currentCall().project.id);
    return own.where((await this.projects.treeIsVisible())('workspace'));
  }

  private async carryOut(id: string, workspace: string): Promise<void> {
    const { request, status } = await this.get(id);
    if (status !== 'running') return;
    const outcome = await this.scopes.run(request);
    await this.db.write(async () => {
      const { seen, opened, closed } = await this.sightings.record(workspace, outcome);
      const { files, unread, dependencies } = outcome;
      const summary: Summary = { files, unread, dependencies, seen, opened, closed };
      const change = { status: 'completed' as const, summary: JSON.stringify({ summary }) };
      await this.db.updateTable('scan_runs').set(change).where('id', '=', id).execute();
      await this.events.publish(
        'audit.scan_completed',
        { scan_id: id, scope: request.scope, opened, closed },
        { audience: { workspace } },
      );
    });
  }
}

function scanOf({ id, status, request, summary }: Tables['scan_runs']): Scan {
  return { id, status, request: JSON.parse(request) as ScanRequest, ...(JSON.parse(summary ?? '{}') as Partial<Scan>) };
}

import { setTimeout as sleep } from 'node:timers/promises';
import type { Tenant } from '../../auth/tenant.ts';
import { CallContext } from '../../calls/context.ts';
import type { Principal } from '../../plugin/call.ts';
import { isStoreOutage, messageOf, OrreryError } from '../../plugin/errors.ts';
import type { JobFailed } from '../../plugin/services/jobs.ts';
import type { CoreTables } from '../schema.ts';

type Job = CoreTables['jobs'];

/** A job as it was before its claim. `elsewhere` says that it needs files which another server has. */
export type ClaimedJob = Job & { elsewhere: boolean };

/** How long to wait before a store that failed is tried again. */
export const STORE_PAUSE_MS = 1000;

/** What ends a job that another server has taken up. */
export const taken = (): OrreryError =>
  new OrreryError(
    'unavailable',
    "This job is no longer this server's: it was given up for dead, or its project was purged.",
  );

/** One run of a job that this server has claimed. */
export class JobAttempt {
  readonly call: CallContext;
  private repeatable = false;

  constructor(
    private readonly tenant: Tenant,
    private readonly job: ClaimedJob,
    private readonly serverId: string,
  ) {
    const place = { project: { id: job.project_id, name: '' }, workspace: job.workspace ?? undefined };
    this.call = new CallContext(tenant, JSON.parse(job.principal) as Principal, place, `${job.plugin}.${job.name}`);
    this.call.job = { id: job.id, attempt: job.attempts + 1, takenOver: !!job.elsewhere };
    if (tenant.server.cluster) {
      this.call.onWrite = async () => {
        if (await this.holds()) return;
        this.call.timeOut(taken());
        throw taken();
      };
    }
  }

  /** Runs the handler, and records how it ended. */
  run(): Promise<void> {
    return this.invoke().then(
      () => this.finish(),
      (error: unknown) => this.finish(error ?? 'It threw nothing.'),
    );
  }

  /** Whether this very attempt is still this server's. */
  private async holds(): Promise<boolean> {
    const { id, attempts } = this.job;
    const [row] = await this.tenant.db.raw<Job>('select server_id, attempts from jobs where id = ?', [id]);
    return row?.server_id === this.serverId && row.attempts === attempts + 1;
  }

  private async invoke(): Promise<void> {
    const { job, call } = this;
    const instance = this.tenant.instances.get(job.plugin);
    const member = instance?.code.jobs.find(({ name }) => name === job.name);
    if (!instance || !member) throw new OrreryError('unavailable', 'Its plugin was removed as it was about to start.');
    if (job.state === 'cut_off' && member.options.onCrash === 'fail') {
      throw new OrreryError('outcome_unknown', 'The server stopped while it was running.');
    }
    this.repeatable = member.options.onCrash === 'retry';
    const release = instance.hold();
    try {
      call.place = { ...call.place, project: await this.tenant.projects.stored(job.project_id) };
      if (!member.options.housekeeping) call.caller = await this.tenant.identity.refresh(call.caller);
      await instance.invoke(member, JSON.parse(job.payload), call);
    } finally {
      release();
    }
  }

  private async finish(error?: unknown): Promise<void> {
    const { job, call } = this;
    const { db, events, server } = this.tenant;
    const record = async (): Promise<void> => {
      if (server.cluster && !(await this.holds())) return;
      if (this.repeatable && isStoreOutage(error)) {
        const again = Date.now() + Math.min(job.attempts, 60) * STORE_PAUSE_MS;
        return void (await db.raw(`update jobs set state = 'cut_off', run_at = ? where id = ?`, [again, job.id]));
      }
      await db.raw('delete from jobs where id = ?', [job.id]);
      if (error === undefined) return;
      const { plugin, name, key, project_id: projectId } = job;
      const data: JobFailed = {
        plugin,
        name,
        key,
        payload: JSON.parse(job.payload),
        error: server.secrets.mask(messageOf(error)),
      };
      // A payload may hold anything, so the event is for subscribers alone.
      await events.append({
        type: 'jobs.failed',
        projectId,
        workspace: call.workspace,
        principal: call.caller,
        audience: { users: [] },
        data: { ...data },
      });
    };
    if (error !== undefined && !this.tenant.closing)
      server.log.fault(`The job ${call.label} failed`, error, job.plugin);
    while (!this.tenant.closing) {
      if (
        await db.write(record).then(
          () => true,
          () => false,
        )
      )
        return;
      await sleep(STORE_PAUSE_MS, undefined, { ref: false });
    }
  }
}

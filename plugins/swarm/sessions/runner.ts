import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  type Call,
  currentCall,
  Database,
  Events,
  Extensions,
  Identity,
  inject,
  isStoreOutage,
  job,
  Log,
  messageOf,
  type Principal,
  Secrets,
  Tools,
} from 'orrery/plugin';
import { TaskFailure } from './agents/turn.ts';
import { Announcer } from './announcer.ts';
import { type Attempt, Launcher } from './launcher.ts';
import { Places } from './places.ts';
import { lastCall } from './presence.ts';
import { isFinished, type Session, type Status, type Tables, type Task } from './tables.ts';
import { type Outcome, Tasks } from './tasks.ts';
import { Transcript } from './transcript.ts';

const STREAM_MS = 150;
const HOOK_MS = 5 * 60_000;
const STORE_PAUSE_MS = 1000;

const CUT_OFF = new TaskFailure(
  'server_stopped',
  'The server stopped or crashed while this task ran. Its agent was ended and it was not run again. Look at what it changed, then call sessions_resume.',
);

const NO_SERVER = new TaskFailure(
  'server_stopped',
  "The server that has this session's files is down, so the task did not start. Once it is back, call sessions_resume and send the prompt again.",
);

type Begun = { session: Session; task: Task };

/**
 * Runs the tasks that are dispatched to a session. As a job, it survives a reload, and only one runs for a session,
 * so an active task that it did not begin itself was cut off.
 */
export class Runner {
  constructor(
    @inject(Database) private readonly db: Database<Tables>,
    @inject(Events) private readonly events: Events,
    @inject(Extensions) private readonly extensions: Extensions,
    @inject(Identity) private readonly identity: Identity,
    @inject(Tools) private readonly tools: Tools,
    @inject(Secrets) private readonly secrets: Secrets,
    @inject(Log) private readonly log: Log,
    @inject(Tasks) private readonly tasks: Tasks,
    @inject(Launcher) private readonly launcher: Launcher,
    @inject(Places) private readonly places: Places,
    @inject(Announcer) private readonly announcer: Announcer,
  ) {}

  /** Housekeeping, because each task runs with its own principal and not with the job's. */
  @job('session', { onCrash: 'retry', housekeeping: true, takeOver: true })
  async drain({ sessionId }: { sessionId: string }, { signal, job }: Call): Promise<void> {
    if (job?.takenOver) return this.persist(() => this.abandon(sessionId), signal);
    await this.windUp(sessionId);
    let next = await this.persist(() => this.begin(sessionId), signal);
    while (next) {
      const attempt = this.prepare(next);
      const failure = await this.perform(attempt);
      // The next server fails the task, once it has made sure that nothing of it is left.
      if (signal.aborted) return;
      next = await this.persist(async () => {
        await this.conclude(attempt, failure);
        return this.begin(sessionId);
      }, signal);
    }
  }

  /** Fails the active task of a session whose server is dead. This one lacks the files, whatever it has at that path. */
  private async abandon(sessionId: string): Promise<void> {
    const [session] = await this.db.raw<Session>('select * from swarm_sessions where id = ?', [sessionId]);
    const task = await this.tasks.find(session?.active_task_id ?? null);
    if (task) await this.tasks.finish(task, { failure: task.status === 'dispatching' ? NO_SERVER : CUT_OFF });
  }

  /** Gives a task that was cut off its `task.after`, so that its edits are recorded. */
  private async windUp(sessionId: string): Promise<void> {
    const select = `select t.id, t.principal, s.workspace from swarm_sessions s
      join swarm_tasks t on t.id = s.active_task_id where s.id = ? and t.status <> 'dispatching'`;
    const [cut] = await this.db.raw<{ id: string; principal: string; workspace: string }>(select, [sessionId]);
    if (!cut || !existsSync(cut.workspace)) return;
    const scope = { as: JSON.parse(cut.principal) as Principal, workspace: cut.workspace };
    await this.tools
      .within(scope, () => this.extensions.gather('task.after', { taskId: cut.id, sessionId }, { timeoutMs: HOOK_MS }))
      .catch((error: unknown) => this.log.warn('Could not wind up a task', { error: messageOf(error) }));
  }

  /** Marks the dispatched task as running. That is synced before its agent starts, so it can never start twice. */
  private async begin(sessionId: string): Promise<Begun | undefined> {
    const [session] = await this.db.raw<Session>('select * from swarm_sessions where id = ?', [sessionId]);
    const task = session?.active_task_id ? await this.tasks.find(session.active_task_id) : undefined;
    if (!session || !task) return undefined;
    if (task.status !== 'dispatching') {
      await this.tasks.finish(task, { failure: CUT_OFF }, { running: true });
      return this.begin(sessionId);
    }
    const started_at = Date.now();
    await this.db.raw(`update swarm_tasks set status = 'running', started_at = ? where id = ?`, [started_at, task.id]);
    const opening = new Transcript(this.db, this.secrets, task);
    opening.add('prompt', task.prompt);
    await opening.store();
    await this.announcer.publish('tasks.started', session, { task_id: task.id, status: 'running' });
    return { session, task: { ...task, status: 'running', started_at } };
  }

  private prepare({ session, task }: Begun): Attempt {
    const stop = new AbortController();
    const over = async (): Promise<true | undefined> => {
      const [row] = await this.db.raw<{ status: Status }>('select status from swarm_tasks where id = ?', [task.id]);
      if (!row || row.status === 'stopping') stop.abort();
      return stop.signal.aborted || (row && isFinished(row.status)) || undefined;
    };
    const watch = {
      types: ['tasks.stopping', 'tasks.finished', 'projects.purged'],
      when: ({ data }: { data: Record<string, unknown> }) => (data.task_id ?? task.id) === task.id,
      timeoutMs: Infinity,
      check: () => over().catch(() => undefined),
    };
    this.events.waitUntil(watch).catch(() => stop.abort());
    return { session, task, transcript: new Transcript(this.db, this.secrets, task), usage: {}, stopped: stop.signal };
  }

  private async perform(attempt: Attempt): Promise<Outcome['failure']> {
    const { session, task, transcript } = attempt;
    let streaming: Promise<void> | undefined;
    const timer = setInterval(() => {
      streaming ??= this.stream(attempt).finally(() => (streaming = undefined));
    }, STREAM_MS);
    const scope = { as: JSON.parse(task.principal) as Principal, workspace: session.workspace };
    try {
      await this.tools.within(scope, async () => {
        if (session.branch_id) await this.places.enter(session.branch_id, attempt.stopped);
        await this.gather('task.before', attempt);
        await this.launcher.run(attempt).finally(() => this.gather('task.after', attempt));
      });
      return undefined;
    } catch (error) {
      if (error instanceof TaskFailure) return error;
      // The store may fail after the agent has begun, so that must not read as if nothing had run.
      return { failure: isStoreOutage(error) ? 'server_stopped' : 'not_started', message: messageOf(error) };
    } finally {
      clearInterval(timer);
      await streaming;
      transcript.endMessage();
    }
  }

  private async gather(point: string, { task, transcript, stopped }: Attempt): Promise<void> {
    if (currentCall().signal.aborted) return;
    // A task also stops when its project is purged, and then there is nothing left to record anything in.
    if (stopped.aborted && !(await this.tasks.find(task.id))) return;
    const input = { taskId: task.id, sessionId: task.session_id };
    const { failures } = await this.extensions.gather(point, input, { timeoutMs: HOOK_MS });
    for (const { plugin, error } of failures) transcript.add('notice', `${plugin} failed at ${point}: ${error}`);
  }

  /** Stores what the agent has said so far. What cannot be stored now stays pending. */
  private async stream({ session, task, transcript }: Attempt): Promise<void> {
    transcript.release();
    if (!transcript.pending) return;
    const store = async (): Promise<void> => {
      await transcript.store();
      await this.announcer.publish('messages.added', session, { task_id: task.id });
    };
    await this.db.write(store).catch(() => undefined);
  }

  private async conclude(attempt: Attempt, failure: Outcome['failure']): Promise<void> {
    const { session, transcript, usage } = attempt;
    const task = await this.tasks.find(attempt.task.id);
    if (!task || isFinished(task.status)) return;
    const called = session.reached || !!(await lastCall(this.identity, task));
    const reached = failure?.failure === 'not_started' ? session.reached : Number(called);
    const { cost = session.reported_cost } = usage;
    if (reached !== session.reached || cost !== session.reported_cost) {
      await this.db.raw('update swarm_sessions set reached = ?, reported_cost = ? where id = ?', [
        reached,
        cost,
        session.id,
      ]);
    }
    // ACP's cost is that of the whole conversation. An agent that counts from each launch shows a lower one.
    const own =
      usage.cost === undefined ? {} : { cost: cost - (cost >= session.reported_cost ? session.reported_cost : 0) };
    await transcript.store();
    await this.tasks.finish(task, { reply: transcript.reply, failure, usage: { ...usage, ...own } }, { running: true });
  }

  /** Writes, and tries again for as long as the store is away: giving up would leave the task active for ever. */
  private async persist<Result>(work: () => Promise<Result>, signal: AbortSignal): Promise<Result> {
    for (;;) {
      try {
        return await this.db.write(work);
      } catch (error) {
        signal.throwIfAborted();
        this.log.warn('Could not record a task, and will try again', { error: messageOf(error) });
        await sleep(STORE_PAUSE_MS, undefined, { signal });
      }
    }
  }
}

import { randomUUID } from 'node:crypto';
import {
  currentCall,
  Database,
  Events,
  Extensions,
  idIs,
  inject,
  Projects,
  provides,
  theOne,
  type Call,
} from 'orrery/plugin';
import type { Checkpoint, Tables } from './tables.ts';
import { Retention } from './retention.ts';
import { Snapshots } from './snapshots.ts';
import type { Snapshot } from './store/capture.ts';
import type { Summary } from './views.ts';

const TABLE = 'timetravel_checkpoints';

/** The longest label. */
export const LABEL_CHARS = 500;

/** What a checkpoint is for. */
export type Occasion = Pick<Checkpoint, 'kind'> &
  Partial<Pick<Checkpoint, 'label' | 'task_id' | 'session_id' | 'plan' | 'unfinished'>>;

interface Task {
  taskId: string;
  sessionId: string;
}

export interface Taken {
  checkpoint: Checkpoint;
  /** False where nothing had changed, so that the checkpoint is the one before. */
  created: boolean;
  changed: Summary;
}

/** Both labels, so that a moment can be found by any name that it was given. Past the limit the older end gives way. */
function joined(label: string | null, another: string | null | undefined): string | null {
  if (!another || `; ${label ?? ''}; `.includes(`; ${another}; `)) return label;
  return label ? `${label}; ${another}`.slice(-LABEL_CHARS).toWellFormed() : another;
}

/** The current project's checkpoints: names for snapshots. */
export class Checkpoints {
  constructor(
    @inject(Database) private readonly db: Database<Tables>,
    @inject(Events) private readonly events: Events,
    @inject(Extensions) private readonly extensions: Extensions,
    @inject(Projects) private readonly projects: Projects,
    @inject(Snapshots) private readonly snapshots: Snapshots,
    @inject(Retention) private readonly retention: Retention,
  ) {}

  /** The start of a query for those that the caller may see. */
  async query() {
    return this.all().where((await this.projects.treeIsVisible())('workspace'));
  }

  async get(id: string): Promise<Checkpoint> {
    return theOne(
      await (await this.query()).selectAll().where(idIs('id', id)).limit(2).execute(),
      'checkpoint',
      'timetravel_list',
    );
  }

  /** Takes a checkpoint of a workspace. */
  take(workspace: string, occasion: Occasion): Promise<Taken> {
    return this.snapshots.inTurn(async () => {
      const snapshot = await this.snapshots.take(workspace);
      // A task that stopped waiting has begun to edit, so this is no longer the moment that was asked for.
      currentCall().signal.throwIfAborted();
      return this.record(workspace, snapshot, occasion);
    });
  }

  /** Names a snapshot, in the turn that took it. */
  async record(workspace: string, { root, rules, skipped, storeBytes }: Snapshot, occasion: Occasion): Promise<Taken> {
    const { project, caller, sessionId } = currentCall();
    const last = await this.all()
      .selectAll()
      .where('workspace', '=', workspace)
      .orderBy('seq', 'desc')
      .limit(1)
      .executeTakeFirst();
    const changed = await this.snapshots.run('summarize', { from: last?.root, to: root });
    const now = Date.now();
    // An unfinished restore's checkpoint stands for its own steps alone, not for the whole tree.
    if (occasion.kind === 'manual' && last?.root === root && last.rules === rules && !last.unfinished) {
      const checkpoint = await this.update(last, { used_at: now, label: joined(last.label, occasion.label) });
      return { checkpoint, created: false, changed };
    }

    const { added, modified, deleted } = changed;
    const task_id = occasion.task_id ?? (await this.runningTasks(workspace)).tasks[0]?.taskId ?? null;
    const row = {
      ...{ id: randomUUID(), project_id: project.id, workspace, root, rules, added, modified, deleted, skipped },
      ...{ actor: caller.actor, session_id: sessionId ?? null, pinned: 0, created_at: now, used_at: now },
      ...occasion,
      task_id,
    };
    const checkpoint = await this.db.write(async () => {
      const taken = { checkpoint_id: row.id, kind: row.kind, task_id };
      await this.events.publish('timetravel.checkpointed', taken, { audience: { workspace } });
      await this.retention.schedule(storeBytes);
      return this.db.insertInto(TABLE).values(row).returningAll().executeTakeFirstOrThrow();
    });
    return { checkpoint, created: true, changed };
  }

  async update(
    checkpoint: Checkpoint,
    change: Partial<Pick<Checkpoint, 'label' | 'pinned' | 'used_at'>>,
  ): Promise<Checkpoint> {
    const updated = { ...checkpoint, ...change };
    await this.db.write(async () => {
      await this.db.updateTable(TABLE).set(change).where('id', '=', checkpoint.id).execute();
      if (updated.label === checkpoint.label && updated.pinned === checkpoint.pinned) return;
      const { id, pinned, workspace } = updated;
      await this.events.publish(
        'timetravel.updated',
        { checkpoint_id: id, pinned: !!pinned },
        { audience: { workspace } },
      );
    });
    return updated;
  }

  /** The tasks that run in a workspace, and the plugins that could not tell. */
  async runningTasks(workspace: string): Promise<{ tasks: { actor: string; taskId: string }[]; silent: string[] }> {
    const { results, failures } = await this.extensions.gather<{ actor: string; taskId: string }>('workspace.busy', {
      workspace,
    });
    return { tasks: results.map(({ value }) => value), silent: failures.map(({ plugin }) => plugin) };
  }

  @provides('task.before')
  beforeTask(task: Task, call: Call): Promise<object | undefined> {
    return this.markTask('before_task', task, call);
  }

  @provides('task.after')
  afterTask(task: Task, call: Call): Promise<object | undefined> {
    return this.markTask('after_task', task, call);
  }

  private all() {
    return this.db.selectFrom(TABLE).where('project_id', '=', currentCall().project.id);
  }

  private async markTask(kind: Occasion['kind'], task: Task, { workspace }: Call): Promise<object | undefined> {
    if (!workspace) return undefined;
    const { checkpoint } = await this.take(workspace, { kind, task_id: task.taskId, session_id: task.sessionId });
    return { checkpoint_id: checkpoint.id };
  }
}

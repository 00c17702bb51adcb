import { currentCall, Database, Events, inject, messageOf, OrreryError } from 'orrery/plugin';
import { Checkpoints } from './checkpoints.ts';
import type { Checkpoint, Tables } from './tables.ts';
import { Snapshots } from './snapshots.ts';
import type { Snapshot } from './store/capture.ts';
import type { Wish } from './store/wishes.ts';
import type { Omission, Summary } from './views.ts';

export interface Options {
  dryRun: boolean;
  allowOtherWorkspace: boolean;
}

/** One way of changing a workspace. */
export interface Request extends Options {
  /** The same for the same request, so that asking again finishes one that was cut off. */
  key: string;
  source: Checkpoint;
  wish(now: Snapshot): Promise<Wish>;
  /** May refuse, for the paths that would be left as they are, before anything is changed. */
  review?(kept: Omission[]): Promise<void>;
  /** The undo checkpoint of a cut-off restore that this one takes back. */
  undoes?: Checkpoint | undefined;
  /** It sets the whole tree, so that nothing is left to finish of earlier restores. */
  whole?: boolean;
}

export interface Restored {
  undo: Checkpoint | undefined;
  changed: Summary;
  kept: Omission[];
  resumed: boolean;
}

/** Changes workspaces, always with a way back and a record of the steps, both synced before the first is taken. */
export class Restores {
  constructor(
    @inject(Database) private readonly db: Database<Tables>,
    @inject(Events) private readonly events: Events,
    @inject(Checkpoints) private readonly checkpoints: Checkpoints,
    @inject(Snapshots) private readonly snapshots: Snapshots,
  ) {}

  /** Makes a workspace, or some paths in it, as it was at a checkpoint. */
  restore(workspace: string, source: Checkpoint, paths: string[] | undefined, options: Options): Promise<Restored> {
    const undoes = source.unfinished && !paths && source.workspace === workspace ? source : undefined;
    const wish = async (now: Snapshot): Promise<Wish> =>
      undoes ? { plan: undoes.plan, backwards: true, spared: [] } : this.wishFor(workspace, now, source, paths);
    return this.perform(workspace, {
      ...options,
      key: JSON.stringify([source.id, paths?.toSorted()]),
      source,
      wish,
      undoes,
      whole: !paths && !undoes,
    });
  }

  /** Carries out a request, or the rest of it. */
  async perform(workspace: string, request: Request): Promise<Restored> {
    const { source, key, dryRun } = request;
    if (source.workspace !== workspace && !request.allowOtherWorkspace) {
      const message = `That checkpoint is of ${source.workspace}, not ${workspace}. Call from there, or pass allowOtherWorkspace.`;
      throw new OrreryError('conflict', message, { workspace: source.workspace });
    }
    return this.snapshots.inTurn(async () => {
      if (!dryRun) await this.requireIdle(workspace);
      const now = await this.snapshots.take(workspace);
      const open = (await this.checkpoints.query())
        .selectAll()
        .where('workspace', '=', workspace)
        .where('unfinished', '=', key);
      const cutOff = await open.orderBy('seq', 'desc').executeTakeFirst();
      const wish = cutOff ? { plan: cutOff.plan, backwards: false, spared: [] } : await request.wish(now);
      const { plan, kept, changed: planned } = await this.snapshots.run('prepare', { workspace, wish, dryRun });
      if (!cutOff) await request.review?.(kept);
      if (dryRun) return { undo: undefined, changed: planned, kept, resumed: !!cutOff };

      currentCall().signal.throwIfAborted();
      const undo =
        cutOff ?? (await this.checkpoints.record(workspace, now, { kind: 'undo', plan, unfinished: key })).checkpoint;
      const { changed, late } = await this.snapshots.run('apply', { workspace, plan }).catch((error: unknown) => {
        const next = `Repeat this call to finish it, or restore ${undo.id} to undo it.`;
        throw new OrreryError('unavailable', `The restore stopped partway. ${messageOf(error)} ${next}`, {
          undo_checkpoint_id: undo.id,
        });
      });
      await this.finish(workspace, undo, cutOff ? { ...request, whole: false } : request);
      return { undo, changed, kept: [...kept, ...late], resumed: !!cutOff };
    });
  }

  private async wishFor(workspace: string, now: Snapshot, source: Checkpoint, paths?: string[]): Promise<Wish> {
    await this.snapshots.requirePaths([now.root, source.root], paths);
    const way = { from: now.root, to: source.root, paths };
    // Being absent from a checkpoint says nothing about a file that it ignored, unless the restore being undone made it.
    const leaving = await this.snapshots.run('leaving', { way, plan: source.plan });
    const ignored = await this.snapshots.ignoredBy(source.rules, workspace, leaving);
    return { way, spared: ignored.map((path) => ({ path, reason: 'ignored_then' })) };
  }

  private async requireIdle(workspace: string): Promise<void> {
    const { caller, sessionId } = currentCall();
    const { tasks, silent } = await this.checkpoints.runningTasks(workspace);
    const other = tasks.find(({ actor }) => actor !== caller.actor && actor !== sessionId);
    if (other) {
      const message = `Task ${other.taskId} of ${other.actor} is running in this workspace. Wait for it, or cancel it first.`;
      throw new OrreryError('conflict', message, { task_id: other.taskId, actor: other.actor });
    }
    if (silent.length)
      throw new OrreryError(
        'unavailable',
        `${silent.join(', ')} could not say whether a task is running here. Try again.`,
      );
  }

  private async finish(workspace: string, undo: Checkpoint, { source, undoes, whole }: Request): Promise<void> {
    const open = this.db
      .updateTable('timetravel_checkpoints')
      .set({ unfinished: null, used_at: Date.now() })
      .where('project_id', '=', undo.project_id)
      .where('workspace', '=', workspace)
      .where('unfinished', 'is not', null);
    await this.db.write(async () => {
      await (whole ? open : open.where('id', 'in', [undo.id, undoes?.id ?? undo.id])).execute();
      const restored = { checkpoint_id: source.id, undo_checkpoint_id: undo.id };
      await this.events.publish('timetravel.restored', restored, { audience: { workspace } });
    });
    // Without this, the history would credit the restore's changes to whoever takes the next checkpoint.
    await this.checkpoints.record(workspace, await this.snapshots.take(workspace), { kind: 'restored' });
  }
}

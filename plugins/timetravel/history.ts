import { inject, iso, page, type Page, type Paging, windowOf } from 'orrery/plugin';
import { Checkpoints } from './checkpoints.ts';
import { Snapshots } from './snapshots.ts';
import { changeOf, type Entry, same } from './store/entries.ts';
import type { Checkpoint } from './tables.ts';
import type { Version } from './views.ts';

function versionOf(checkpoint: Checkpoint, change: Version['change'], here: string): Version {
  const { id, kind, label, created_at, workspace } = checkpoint;
  // What a task or a restore finds on arriving is someone else's work.
  const found = kind === 'before_task' || (kind === 'undo' && !checkpoint.task_id);
  const { actor, task_id, session_id } = found ? { actor: null, task_id: null, session_id: null } : checkpoint;
  const version = { checkpoint_id: id, change, at: iso(created_at), actor, task_id, session_id, label };
  return workspace === here ? version : { ...version, workspace };
}

/** Follows a file through the checkpoints. */
export class History {
  constructor(
    @inject(Checkpoints) private readonly checkpoints: Checkpoints,
    @inject(Snapshots) private readonly snapshots: Snapshots,
  ) {}

  /** Each change of a path between one checkpoint and the next, newest first. */
  async of(workspace: string, path: string, input: Paging & { allWorkspaces: boolean }): Promise<Page<Version>> {
    const { limit, offset } = windowOf(input);
    const changes = await this.changes(workspace, path, input.allWorkspaces);
    const wanted = new Map([...changes].reverse().slice(offset, offset + limit));
    const query = (await this.checkpoints.query()).selectAll().orderBy('seq', 'desc');
    const rows = wanted.size ? await query.where('seq', 'in', [...wanted.keys()]).execute() : [];
    return page(
      rows.map((row) => versionOf(row, wanted.get(row.seq)!, workspace)),
      changes.size,
      input,
    );
  }

  /** What each checkpoint that changed a path did to it, by its `seq`, oldest first. */
  private async changes(workspace: string, path: string, everywhere: boolean): Promise<Map<number, Version['change']>> {
    const ordered = (await this.checkpoints.query()).select(['seq', 'workspace', 'root']).orderBy('seq');
    const checkpoints = await (everywhere ? ordered : ordered.where('workspace', '=', workspace)).execute();
    const changes = new Map<number, Version['change']>();
    if (!checkpoints.length) return changes;
    const held = await this.snapshots.run(
      'entries',
      checkpoints.map(({ root }) => ({ root, path })),
    );
    const previous = new Map<string, Entry | undefined>();
    for (const [at, { seq, workspace: place }] of checkpoints.entries()) {
      const [before, after, first] = [previous.get(place), held[at], !previous.has(place)];
      previous.set(place, after);
      if ((same(before, after) && before?.hash === after?.hash) || (first && place !== workspace)) continue;
      changes.set(seq, changeOf({ path, before, after }));
    }
    return changes;
  }
}

import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import {
  currentCall,
  Git,
  giveWayOrStop,
  Host,
  idIs,
  inject,
  invalid,
  looksLikeId,
  OrreryError,
  some,
  theOne,
} from 'orrery/plugin';
import { Checkpoints } from './checkpoints.ts';
import type { Checkpoint } from './tables.ts';
import { type Options, type Restored, Restores } from './restores.ts';
import { Snapshots } from './snapshots.ts';
import { type Entry, isFolder, same, type Step } from './store/entries.ts';
import type { Wish } from './store/wishes.ts';
import type { Omission } from './views.ts';

const CONFLICTS = ['conflict', 'edited_since', 'in_the_way'];
const NAMED = 50;

export interface Span {
  from: Checkpoint;
  to: Checkpoint;
}

/** Undoes the changes between two checkpoints, and keeps those made since. */
export class Reverts {
  constructor(
    @inject(Git) private readonly git: Git,
    @inject(Host) private readonly host: Host,
    @inject(Checkpoints) private readonly checkpoints: Checkpoints,
    @inject(Snapshots) private readonly snapshots: Snapshots,
    @inject(Restores) private readonly restores: Restores,
  ) {}

  /** The checkpoints taken before and after a task. */
  async spanOf(taskId: string): Promise<Span> {
    const marks = (await this.checkpoints.query())
      .selectAll()
      .where('kind', 'in', ['before_task', 'after_task'])
      .orderBy('seq');
    const found = await (
      looksLikeId(taskId) ? marks.where(idIs('task_id', taskId)) : marks.where('task_id', '=', taskId)
    ).execute();
    theOne([...new Set(found.map(({ task_id }) => task_id))], 'checkpointed task', 'timetravel_list');
    const [from, to] = [
      found.find(({ kind }) => kind === 'before_task'),
      found.findLast(({ kind }) => kind === 'after_task'),
    ];
    if (from && to) return { from, to };
    const cause = from
      ? 'is still running, or was cut off before its closing checkpoint'
      : 'no longer has its opening checkpoint';
    throw new OrreryError('conflict', `That task ${cause}. Give from and to instead; timetravel_list shows them.`);
  }

  revert(workspace: string, { from, to }: Span, options: Options): Promise<Restored> {
    if (from.workspace !== to.workspace || from.seq > to.seq) {
      throw invalid('from must be an earlier checkpoint than to, of the same workspace.');
    }
    return this.restores.perform(workspace, {
      ...options,
      key: JSON.stringify({ from: from.id, to: to.id }),
      source: from,
      wish: ({ root }) => this.wishFor(workspace, root, { from, to }),
      review: (kept) => this.refuseConflicts(workspace, to, kept),
    });
  }

  private async wishFor(workspace: string, root: string, { from, to }: Span): Promise<Wish> {
    const back = await this.snapshots.run('differences', { from: to.root, to: from.root });
    const current = await this.snapshots.run(
      'entries',
      back.map(({ path }) => ({ root, path })),
    );
    // A file that only ceased to be ignored in the span was not made in it.
    const revealed = await this.snapshots.ignoredBy(
      from.rules,
      workspace,
      back.filter(({ after }) => !after).map(({ path }) => path),
    );
    const steps: Step[] = [];
    const spared: Omission[] = revealed.map((path) => ({ path, reason: 'ignored_then' }));
    const left = new Set(revealed);

    for (const [at, step] of back.entries()) {
      await giveWayOrStop();
      const { path, before, after } = step;
      const now = current[at];
      const opaque = [before, after].find((entry) => entry?.kind === 'skipped');
      if (left.has(path) || same(now, after)) continue;
      if (opaque) spared.push({ path, reason: opaque.hash });
      else if (same(now, before) || (isFolder(now) && isFolder(before) && !isFolder(after)))
        steps.push({ path, before: now, after });
      else if (!isFolder(after) || (!isFolder(now) && !isFolder(before))) {
        const merged = await this.merge(step, now);
        if (merged) steps.push({ path, before: now, after: merged });
        else spared.push({ path, reason: 'conflict' });
      }
    }
    return { steps, spared };
  }

  /** A file with both the span's change taken back and the later edits, or `undefined` where they collide. */
  private async merge({ path, before: base, after: wanted }: Step, now: Entry | undefined): Promise<Entry | undefined> {
    if (base?.kind !== 'file' || wanted?.kind !== 'file' || now?.kind !== 'file') return undefined;
    const mode = now.mode === base.mode ? wanted.mode : now.mode;
    if (now.hash === base.hash) return { ...wanted, mode };
    if (wanted.hash === base.hash || wanted.hash === now.hash) return { ...now, mode };

    const folder = await mkdtemp(join(this.host.folder('cache'), 'merge-'));
    try {
      const sides = { now, base, wanted };
      for (const [name, { hash }] of Object.entries(sides))
        await writeFile(join(folder, name), await this.snapshots.read(hash, path));
      // The exit code counts the conflicts, and is 255 for a binary file.
      const args = ['merge-file', '--stdout', ...Object.keys(sides)];
      const { code, stdout } = await this.git.run(folder, args, {
        accept: 'any',
        hooks: false,
        signal: currentCall().signal,
      });
      return code
        ? undefined
        : { kind: 'file', mode, size: stdout.length, hash: await this.snapshots.run('put', stdout) };
    } finally {
      await rm(folder, { recursive: true, force: true });
    }
  }

  private async refuseConflicts(workspace: string, to: Checkpoint, kept: Omission[]): Promise<void> {
    const because = (reason: string): string[] => kept.filter((one) => one.reason === reason).map(({ path }) => path);
    // A file that the span only began to ignore was never gone, so its being there is no later edit.
    const hidden = new Set(await this.snapshots.ignoredBy(to.rules, workspace, because('in_the_way')));
    const conflicts = CONFLICTS.flatMap(because).filter((path) => !hidden.has(path));
    if (!conflicts.length) return;
    const message = `Later edits conflict with this revert in ${some(conflicts, 10)}. Nothing was changed. Restore those paths, or edit them by hand, and try again.`;
    throw new OrreryError('conflict', message, { conflicts: conflicts.slice(0, NAMED), total: conflicts.length });
  }
}

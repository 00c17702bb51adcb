import {
  type Call,
  currentCall,
  Database,
  Events,
  Identity,
  inject,
  invalid,
  job,
  Jobs,
  OrreryError,
  type Principal,
  Tools,
} from 'orrery/plugin';
import { refuseJudged } from '../../loop/judged.ts';
import { Branches, statusOf, unreadiness } from '../branches.ts';
import { Changes } from '../changes.ts';
import { causeOf } from '../jobs.ts';
import { isName, refuseRespelling } from '../names.ts';
import { homeOf, Repository } from '../repository.ts';
import type { Branch, Store } from '../tables.ts';
import { Worktrees } from '../worktrees.ts';
import { type Merge, Merger } from './merger.ts';
import { type MergeResult, type Verdict, refusal } from './result.ts';

export interface MergeRequest {
  into?: string | undefined;
  squash: boolean;
  message?: string | undefined;
  expectedCommit?: string | undefined;
  waitTimeoutMs?: number | undefined;
}

const DAY_MS = 86_400_000;

/** The durable queue of merges, one for each target. A merge goes on when its caller leaves or the server restarts. */
export class Merges {
  constructor(
    @inject(Database) private readonly db: Store,
    @inject(Events) private readonly events: Events,
    @inject(Identity) private readonly identity: Identity,
    @inject(Jobs) private readonly jobs: Jobs,
    @inject(Tools) private readonly tools: Tools,
    @inject(Branches) private readonly branches: Branches,
    @inject(Changes) private readonly changes: Changes,
    @inject(Merger) private readonly merger: Merger,
    @inject(Repository) private readonly repository: Repository,
    @inject(Worktrees) private readonly worktrees: Worktrees,
  ) {}

  /** Queues a merge of the branch's last commit, or joins the same one if it is under way, and waits for its result. */
  async merge(branch: Branch, request: MergeRequest): Promise<MergeResult> {
    const into = request.into ?? homeOf(branch);
    if (into === undefined) {
      return {
        into: null,
        ...refusal(
          'blocked',
          `${branch.name} was made from ${branch.base}, which is not a branch. Name the target as into.`,
        ),
      };
    }
    if (!isName(into) || into === branch.name) throw invalid('into must name another local branch.');
    await this.authorize(branch, into);
    const tip = await this.tipOf(branch, into);
    if (typeof tip !== 'string') return { into, ...tip };
    if (!tip.startsWith(request.expectedCommit ?? '')) {
      const message = `${branch.name} has changed since it was reviewed, so nothing was merged. Read its diff again.`;
      throw new OrreryError('conflict', message, { commit: tip });
    }
    if (into !== homeOf(branch) && (await this.repository.foldsCase(branch.root)))
      refuseRespelling(into, [...(await this.repository.heads(branch.root)).commits.keys()]);

    const seq = await this.db.write(() => this.enqueue(branch, into, tip, request));
    const row = this.db.selectFrom('branch_merges').select('result').where('seq', '=', seq);
    const result = await this.events.waitUntil({
      types: ['branches.merge_finished'],
      when: ({ data }) => data.branch_id === branch.id,
      timeoutMs: request.waitTimeoutMs ?? DAY_MS,
      check: async () => (await row.executeTakeFirst())?.result ?? undefined,
    });
    if (result) return JSON.parse(result) as MergeResult;
    return { outcome: 'timeout', into, reason: 'The merge goes on. Repeat this call to wait for it.' };
  }

  @job('branch-merges', { onCrash: 'retry', housekeeping: true })
  async drain({ queue }: { queue: string }, { signal }: Call): Promise<void> {
    const waiting = this.db
      .selectFrom('branch_merges')
      .selectAll()
      .where('queue', '=', queue)
      .where('result', 'is', null);
    for (let merge: Merge | undefined; (merge = await waiting.orderBy('seq').limit(1).executeTakeFirst());) {
      const verdict = await this.attempt(merge).catch((error: unknown) => refusal('blocked', causeOf(error)));
      if (verdict.outcome !== 'merged') signal.throwIfAborted();
      await this.finish(merge, verdict);
    }
  }

  /** Deleting what was checked out for a merge takes about as long as checking it out, and nobody need wait for it. */
  @job('branches-sweep', { onCrash: 'retry', housekeeping: true })
  sweep(_: object, { project }: Call): Promise<void> {
    return this.worktrees.sweep(project.id);
  }

  private async tipOf(branch: Branch, into: string): Promise<string | Verdict> {
    const status = statusOf(branch);
    if (status === 'deleted' && branch.merged_tip && branch.merged_commit && branch.merged_into === into) {
      return { outcome: 'merged', commit: branch.merged_commit, already_merged: true };
    }
    if (status !== 'ready' && status !== 'missing') return refusal('blocked', unreadiness(branch) ?? '');
    const files = status === 'ready' ? await this.changes.uncommitted(branch) : [];
    if (files.length)
      return refusal(
        'blocked',
        `${branch.name} has uncommitted work. Commit it with branches_commit, or remove it.`,
        files,
      );
    const tip = await this.repository.commitOf(branch.root, `refs/heads/${branch.name}`);
    if (tip && (status === 'missing' || tip === (await this.repository.commitOf(branch.path, 'HEAD')))) return tip;
    return refusal(
      'blocked',
      `${branch.name} is not what its worktree has checked out. Bring the work onto it, and merge again.`,
    );
  }

  private async enqueue(
    branch: Branch,
    target: string,
    tip: string,
    { squash, message }: MergeRequest,
  ): Promise<number> {
    const queue = `${branch.project_id}:${target}`;
    const same = await this.db
      .selectFrom('branch_merges')
      .select('seq')
      .where((eb) => eb.and({ branch_id: branch.id, queue, tip }))
      .where('result', 'is', null)
      .executeTakeFirst();
    await this.jobs.enqueue('branch-merges', { queue }, { key: queue });
    if (same) return same.seq;
    const principal = JSON.stringify(currentCall().caller);
    const row = { branch_id: branch.id, queue, target, tip, squash: Number(squash), message, principal };
    await this.branches.announce(branch, 'branches.merge_queued');
    return (await this.db.insertInto('branch_merges').values(row).returning('seq').executeTakeFirstOrThrow()).seq;
  }

  private async attempt(merge: Merge): Promise<Verdict> {
    const stored = await this.branches.find(merge.branch_id);
    if (!stored) return refusal('blocked', 'The project was purged.');
    const branch = await this.repository.follow(stored);
    if (merge.started) {
      const done = await this.merger.recover(merge, branch);
      if (done) return done;
    } else await this.db.updateTable('branch_merges').set({ started: 1 }).where('seq', '=', merge.seq).execute();

    const principal = JSON.parse(merge.principal) as Principal;
    const authorize = async (): Promise<void> =>
      this.tools.within({ as: await this.identity.refresh(principal) }, () => this.authorize(branch, merge.target));
    await authorize();
    return this.tools.within({ as: principal }, () => this.merger.merge(merge, branch, authorize));
  }

  /** Merging into another of Orrery's branches changes that one, so it takes the right to manage both. */
  private async authorize(branch: Branch, into: string): Promise<void> {
    currentCall().requireAccess('run', 'Merging');
    await refuseJudged(this.db, 'merge');
    await this.branches.get(branch.id, 'manage');
    const named = this.db
      .selectFrom('branches')
      .selectAll()
      .where('project_id', '=', branch.project_id)
      .where('name', '=', into);
    const target = await named.where('state', '<>', 'deleted').executeTakeFirst();
    if (target && (await this.branches.levelOf(target)) !== 'manage') {
      throw new OrreryError(
        'forbidden',
        `Merging into ${into} needs the right to manage it. Ask its creator or an admin.`,
      );
    }
  }

  private finish({ seq, branch_id, target, tip }: Merge, verdict: Verdict): Promise<void> {
    const { outcome, commit } = verdict;
    return this.db.write(async () => {
      const result = JSON.stringify({ ...verdict, into: target });
      await this.db.updateTable('branch_merges').set({ result }).where('seq', '=', seq).execute();
      const branch = await this.branches.find(branch_id);
      if (branch && outcome === 'merged') {
        await this.branches.change(
          branch_id,
          { merged_into: target, merged_tip: tip, merged_commit: commit },
          'branches.merged',
          { commit },
        );
      }
      if (!branch) return;
      await this.branches.announce(branch, 'branches.merge_finished', { outcome });
      await this.jobs.enqueue('branches-sweep', {}, { key: branch.project_id });
    });
  }
}

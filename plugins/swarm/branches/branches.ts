import { existsSync } from 'node:fs';
import { join } from 'node:path';
import {
  type Audience,
  currentCall,
  Database,
  Events,
  idIs,
  inject,
  OrreryError,
  type Principal,
  sql,
  theOne,
} from 'orrery/plugin';
import { FINISHED } from '../sessions/tables.ts';
import { type Branch, LEVELS, type Level, type Store } from './tables.ts';

export type Need = Exclude<Level, 'none'>;
export type Status = Branch['state'] | 'missing';

/** A clean of a branch's worktree. */
export interface Operation {
  operation_id: string;
  kind: 'clean';
  status: 'accepted' | 'running' | 'succeeded' | 'failed' | 'unknown';
  error: string | null;
  requested_at: string;
  finished_at: string | null;
}

/** A branch's state, with a worktree that was removed by hand noticed. */
export function statusOf(branch: Branch): Status {
  return branch.state === 'ready' && !existsSync(join(branch.path, '.git')) ? 'missing' : branch.state;
}

export function operationOf(branch: Branch): Operation | null {
  return JSON.parse(branch.operation ?? 'null') as Operation | null;
}

export function isBeingCleaned(branch: Branch): boolean {
  const status = operationOf(branch)?.status;
  return status === 'accepted' || status === 'running';
}

/** Why a branch's worktree cannot be used, if it cannot. */
export function unreadiness(branch: Branch): string | undefined {
  const again = 'branches_create with reuse: true makes it again';
  const reason = {
    ready: undefined,
    creating: 'is not ready yet. Wait with branches_wait_for_ready.',
    failed: `is not ready, as its creation failed (${again}): ${branch.error}`,
    missing: `is not ready: its worktree ${branch.path} was removed. Its commits remain, and ${again}.`,
    deleting: 'is being deleted.',
    deleted: 'was deleted. Make another with branches_create.',
  }[statusOf(branch)];
  return reason && `Branch ${branch.name} ${reason}`;
}

function requirePresent(branch: Branch): Branch {
  const reason = unreadiness(branch);
  if (reason) throw new OrreryError('conflict', reason, { branch_id: branch.id, status: statusOf(branch) });
  return branch;
}

function requireIdle(branch: Branch): Branch {
  if (!isBeingCleaned(requirePresent(branch))) return branch;
  throw new OrreryError('conflict', `Branch ${branch.name} is being cleaned. Try again once that has ended.`);
}

/** Throws unless a task or an environment may start on a branch. */
export function requireReady(branch: Branch): Branch {
  if (!requireIdle(branch).archived) return branch;
  throw new OrreryError('conflict', `Branch ${branch.name} is archived. Restore it with branches_archive.`);
}

/** In a query of branches, the level of a user who is neither the creator nor an admin. */
export const sharedLevel = (userId: string) => sql<Level>`coalesce((select level from branch_shares
  where branch_id = branches.id and user_id = ${userId}), branches.others)`;

/** The records of branches, and who may do what with them. It uses only the database. */
export class Branches {
  constructor(
    @inject(Database) private readonly db: Store,
    @inject(Events) private readonly events: Events,
  ) {}

  /** A query over the project's branches that the caller may see. */
  visible() {
    const { caller, project } = currentCall();
    const level = sharedLevel(caller.userId);
    return this.db
      .selectFrom('branches')
      .where('branches.project_id', '=', project.id)
      .$if(caller.access !== 'admin', (query) =>
        query.where((eb) => eb.or([eb('branches.created_by', '=', caller.userId), eb(level, '<>', 'none')])),
      );
  }

  /** A subquery of the ids of those. */
  visibleIds() {
    return this.visible().select('branches.id');
  }

  /** A subquery of the ids of the project's branches that are private. */
  guardedIds() {
    return this.db
      .selectFrom('branches')
      .select('branches.id')
      .where('branches.project_id', '=', currentCall().project.id)
      .where('branches.others', '=', 'none');
  }

  /** The branch with this id, id prefix or name, once the caller is known to have the level `need` on it. */
  async get(reference: string, need: Need = 'view'): Promise<Branch> {
    const all = this.visible().selectAll();
    let matches = await all.where(idIs('id', reference)).limit(2).execute();
    if (!matches.length)
      matches = await all.where('name', '=', reference).orderBy('created_at', 'desc').limit(1).execute();
    const branch = theOne(matches, 'branch', 'branches_list');
    if (need !== 'view' && LEVELS.indexOf(await this.levelOf(branch)) < LEVELS.indexOf(need)) {
      const next = 'Ask its creator or an admin for it, through branches_share.';
      throw new OrreryError('forbidden', `That needs the right to ${need} branch ${branch.name}. ${next}`);
    }
    return branch;
  }

  /** As {@link get}, for a branch whose worktree is there. */
  async present(reference: string, need: Need): Promise<Branch> {
    return requirePresent(await this.get(reference, need));
  }

  /** As {@link present}, for a branch that is not being cleaned. */
  async idle(reference: string, need: Need): Promise<Branch> {
    return requireIdle(await this.get(reference, need));
  }

  /** As {@link get}, for a branch on which a task or an environment may start now. */
  async ready(reference: string, need: Need = 'prompt'): Promise<Branch> {
    return requireReady(await this.get(reference, need));
  }

  /** The names of the project's live branches that the caller may not see. */
  async hiddenNames(): Promise<Set<string>> {
    const { caller, project } = currentCall();
    if (caller.access === 'admin') return new Set();
    const live = this.db.selectFrom('branches').where('project_id', '=', project.id).where('state', '<>', 'deleted');
    const rows = await live.select('name').where('id', 'not in', this.visibleIds()).execute();
    return new Set(rows.map(({ name }) => name));
  }

  /** The branch as it is now, whoever asks. */
  find(id: string): Promise<Branch | undefined> {
    return this.db.selectFrom('branches').selectAll().where('id', '=', id).executeTakeFirst();
  }

  /** The caller's level on a branch. */
  async levelOf(branch: Branch, { userId, access }: Principal = currentCall().caller): Promise<Level> {
    if (access === 'admin' || branch.created_by === userId) return 'manage';
    return (await this.shares(branch)).find((share) => share.user_id === userId)?.level ?? branch.others;
  }

  shares(branch: Branch): Promise<{ user_id: string; level: Level }[]> {
    const query = this.db.selectFrom('branch_shares').select(['user_id', 'level']);
    return query.where('branch_id', '=', branch.id).orderBy('user_id').execute();
  }

  /** The users who may see a branch besides admins, or `undefined` for all. */
  async viewers(branch: Branch): Promise<string[] | undefined> {
    if (branch.others !== 'none') return undefined;
    return [...new Set([branch.created_by, ...(await this.shares(branch)).map((share) => share.user_id)])];
  }

  /** The tasks on a branch that have not ended. */
  outstandingTasks(branch: Branch): Promise<{ id: string; session_id: string; status: string }[]> {
    return this.db
      .selectFrom('swarm_tasks')
      .select(['id', 'session_id', 'status'])
      .where('branch_id', '=', branch.id)
      .where('status', 'not in', FINISHED)
      .execute();
  }

  /** Stores a change, and publishes `event` to those who may see the branch. */
  change(id: string, change: Partial<Branch>, event: string, data: object = {}): Promise<Branch> {
    return this.db.write(async () => {
      const query = this.db.updateTable('branches').set(change).where('id', '=', id).returningAll();
      const branch = theOne(await query.execute(), 'branch', 'branches_list');
      await this.announce(branch, event, data);
      return branch;
    });
  }

  /** Publishes an event about a branch to those who may see it. */
  async announce(branch: Branch, event: string, data: object = {}): Promise<void> {
    const audience = await this.audienceOf(branch);
    await this.events.publish(event, { branch_id: branch.id, ...data }, { audience, projectId: branch.project_id });
  }

  /** Who may hear of what happens on a branch, which may be given by its id. With none, everyone may. */
  async audienceOf(given: Branch | string | null): Promise<Audience | undefined> {
    const branch = typeof given === 'string' ? await this.find(given) : given;
    const users = branch ? await this.viewers(branch) : undefined;
    return users && { users };
  }
}

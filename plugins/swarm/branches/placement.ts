import { currentCall, inject, Log, messageOf, OrreryError, type Principal, Tools } from 'orrery/plugin';
import { Branches } from './branches.ts';
import type { Branch } from './tables.ts';

/** Keeps a branch's place on a kanban board current. */
export class Placement {
  constructor(
    @inject(Log) private readonly log: Log,
    @inject(Tools) private readonly tools: Tools,
    @inject(Branches) private readonly branches: Branches,
  ) {}

  /** Puts a branch on a board as the caller. */
  async place(branch: Branch, where: { boardId?: string | undefined; zone?: string | undefined }): Promise<Branch> {
    if (!this.tools.has('boards_place')) {
      throw new OrreryError('unavailable', 'Boards need the kanban plugin. Enable it, or leave out boardId and zone.');
    }
    const input = {
      entityType: 'branch',
      entityId: branch.id,
      ...where,
      ...(!branch.board_id && (await this.facts(branch))),
    };
    const { board_id } = await this.tools.call<{ board_id: string }>('boards_place', input);
    const placer = branch.placer ?? JSON.stringify(currentCall().caller);
    return this.branches.change(branch.id, { board_id, placer }, 'branches.updated');
  }

  /** Tells the board what has become of a branch that is on one. */
  async refresh(branch: Branch): Promise<void> {
    if (!branch.placer || !this.tools.has('boards_place')) return;
    const change = branch.state === 'deleted' ? { remove: true } : await this.facts(branch);
    const input = { entityType: 'branch', entityId: branch.id, ...change };
    // A board takes these facts only from an admin or from the user who placed the branch.
    const [{ caller }, placer] = [currentCall(), JSON.parse(branch.placer) as Principal];
    const as = caller.access === 'admin' || caller.userId === placer.userId ? undefined : placer;
    // The call may come from the branch's worktree, which this very change can close to that user.
    await this.tools.call('boards_place', input, { as, workspace: null });
  }

  /** As {@link refresh}, for a change that must not hang on the rights that whoever placed the branch has left. */
  async tryRefresh(branch: Branch): Promise<void> {
    await this.refresh(branch).catch((error: unknown) => {
      this.log.warn('A board could not be told about a branch', { branch: branch.id, error: messageOf(error) });
    });
  }

  private async facts(branch: Branch): Promise<object> {
    const viewers = await this.branches.viewers(branch);
    return { title: branch.name, archived: !!branch.archived, ...(viewers ? { viewers } : { everyone: true }) };
  }
}

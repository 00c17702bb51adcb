import { currentCall, Database, inject, provides, type TreeLimit } from 'orrery/plugin';
import { sharedLevel } from './branches.ts';
import type { Store } from './tables.ts';

const NEXT = "Ask the branch's creator or an admin for more, through branches_share, or call from another folder.";
const REASONS = {
  none: `That folder is the worktree of a private branch. ${NEXT}`,
  view: `That folder is the worktree of a branch that this caller may only view. ${NEXT}`,
};

/** Makes a branch's levels hold for every plugin's tools, and not only for those that name it. */
export class Privacy {
  constructor(@inject(Database) private readonly db: Store) {}

  /** Deleted branches count too, since their checkpoints and findings outlive them. */
  @provides('workspace.limits')
  async limits({ workspace }: { workspace?: string }): Promise<TreeLimit[]> {
    const { caller, project } = currentCall();
    const level = sharedLevel(caller.userId);
    const rows = await this.db
      .selectFrom('branches')
      .select(['path', level.$castTo<TreeLimit['level']>().as('level')])
      .where('project_id', '=', project.id)
      .where('created_by', '<>', caller.userId)
      .where(level, 'in', ['none', 'view'])
      .$if(workspace !== undefined, (query) => query.where('path', '=', workspace ?? ''))
      .execute();
    return rows.map(({ path, level }) => ({ workspace: path, level, reason: REASONS[level] }));
  }
}

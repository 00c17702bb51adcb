import type { RawBuilder } from 'kysely';
import type { Project } from '../call.ts';
import { token } from '../token.ts';

export interface ProjectRecord extends Project {
  /** Its main working tree on this machine. */
  readonly path: string | null;
  /** Its origin URL, as `host/owner/name`. */
  readonly origin: string | null;
  /** The server that has that folder, where several share the database. */
  readonly serverId: string | null;
  readonly revision: number;
  readonly createdAt: number;
}

/**
 * Provide `workspace.limits` to return an array of these, for working trees in your data folder that the caller may not
 * use freely. It is given `{ workspace }` to ask about that one alone, and is never asked about an admin.
 */
export interface TreeLimit {
  workspace: string;
  /** `view` refuses what needs `run` access there. `none` refuses all, and hides the records about the tree. */
  level: 'view' | 'none';
  /** What a refused caller is told. */
  reason: string;
}

/** The tenant's projects, as far as the current caller may use them. */
export interface Projects {
  list(): Promise<ProjectRecord[]>;
  /** By id, name or origin URL. */
  get(reference: string): Promise<ProjectRecord>;
  /** The working tree at `path`, if it is one of the current project's that the caller may use. Not in a transaction. */
  workspace(path: string): Promise<string>;
  /** A condition for queries of records about working trees: that `column` names none that is hidden from the caller. */
  treeIsVisible(): Promise<(column: string) => RawBuilder<boolean>>;
  /** Registers a folder or an origin URL, or returns the project that has it. It reads the disk: not in a transaction. */
  add(project: { path?: string; origin?: string; name?: string }): Promise<ProjectRecord>;
  /** Renames a project, or attaches a folder or an origin URL to it. Not in a transaction. */
  update(
    id: string,
    change: { name?: string; path?: string; origin?: string; expectedRevision?: number },
  ): Promise<ProjectRecord>;
  /** Deletes a project with all its rows, and publishes `projects.purged` so that plugins delete its files. */
  purge(id: string): Promise<void>;
}
export const Projects = token<Projects>('Projects');

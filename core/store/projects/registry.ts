import { randomUUID } from 'node:crypto';
import { basename, join } from 'node:path';
import { type RawBuilder, sql } from 'kysely';
import { mayUseProject } from '../../auth/rights.ts';
import type { Tenant } from '../../auth/tenant.ts';
import { requireCall } from '../../calls/context.ts';
import { checkTree, treeLimits } from '../../calls/tree-limits.ts';
import { signal } from '../../cluster/signal.ts';
import { allows, type Principal, type Project } from '../../plugin/call.ts';
import { checkRevision, invalid, OrreryError } from '../../plugin/errors.ts';
import { idIs, theOne } from '../../plugin/ids.ts';
import { isInside } from '../../plugin/paths.ts';
import { among } from '../../plugin/queries.ts';
import type { ProjectRecord, Projects } from '../../plugin/services/projects.ts';
import type { Store } from '../database.ts';
import { inspectFolder, isTooWide, originOf } from './folders.ts';
import { aliasesOf, type Clues, ProjectAliases, recordOf } from './aliases.ts';

/** The project of calls that name none. */
export const DEFAULT_PROJECT = 'default';

/** A tenant's projects. */
export class ProjectRegistry implements Projects {
  readonly aliases: ProjectAliases;
  private readonly db: Store;

  constructor(private readonly tenant: Tenant) {
    this.db = tenant.db;
    this.aliases = new ProjectAliases(tenant);
  }

  /** A project by id, whoever asks. One that has been purged is still named, for its last events and jobs. */
  async stored(id: string): Promise<Project> {
    return (
      (await this.db.raw<Project>('select id, name from projects where id = ?', [id]))[0] ?? { id, name: 'purged' }
    );
  }

  async list(): Promise<ProjectRecord[]> {
    const { caller } = requireCall();
    const rows = await this.db.selectFrom('projects').selectAll().orderBy('name').execute();
    return rows.filter(({ id }) => mayUseProject(caller, id)).map(recordOf);
  }

  async get(reference: string): Promise<ProjectRecord> {
    return theOne(await this.named(requireCall().caller, reference), 'project', 'projects_list');
  }

  async workspace(path: string): Promise<string> {
    const { caller, project, workspace } = requireCall();
    const folder = await inspectFolder(path).catch(() => undefined);
    const found = folder && (await this.aliases.match({ inode: folder.inode, main: folder.main }));
    // A session token is bound to its own working tree.
    if (folder && found?.id === project.id && (!caller.subjectId || folder.workspace === workspace)) {
      await checkTree(requireCall(), 'run', folder.workspace);
      return folder.workspace;
    }
    const message = `That folder is not a working tree of ${project.name} that this caller may use. Name one by its full path.`;
    throw new OrreryError('forbidden', message);
  }

  async treeIsVisible(): Promise<(column: string) => RawBuilder<boolean>> {
    const hidden = (await treeLimits(requireCall())).flatMap(({ workspace, level }) =>
      level === 'none' ? workspace : [],
    );
    return (column) => (hidden.length > 0 ? sql`not ${among(this.db, column, hidden)}` : sql`true`);
  }

  /** The caller's projects with this id, name or origin URL. */
  async named(caller: Principal, reference: string): Promise<ProjectRecord[]> {
    const origin = originOf(reference);
    const rows = await this.db
      .selectFrom('projects')
      .selectAll()
      .where((eb) => eb.or([idIs('id', reference), eb(sql`lower(name)`, '=', sql`lower(${reference})`)]))
      .execute();
    const found = rows.length > 0 || !origin ? rows.map(recordOf) : [await this.aliases.match({ origin })];
    return found.filter((project): project is ProjectRecord => !!project && mayUseProject(caller, project.id));
  }

  /** Whether a folder can be a workspace. The server's own cannot: a project's readers would read its secrets. */
  mayHold(workspace: string): boolean {
    const { home } = this.tenant.server;
    const own = ['tenants', 'logs', 'backups'].some((name) => isInside(join(home, name), workspace));
    return !isTooWide(workspace) && workspace !== home && (!own || isInside(this.tenant.folder('data'), workspace));
  }

  /** Finds or makes the project of these clues, and records them all. Call it in a transaction. */
  async register(clues: Clues, by: Principal, name?: string): Promise<ProjectRecord> {
    const known = await this.aliases.match(clues);
    if (known) return this.aliases.attach(await this.aliases.afterMove(known, clues), clues, false);
    const wanted = name ?? basename(clues.main ?? clues.origin ?? '');
    if (name) await this.checkFree(name);
    let free = wanted;
    for (let count = 2; await this.withName(free); count++) free = `${wanted}-${count}`;
    const row = {
      id: randomUUID(),
      name: free,
      path: null,
      origin: null,
      server_id: null,
      revision: 1,
      created_at: Date.now(),
    };
    await this.db.insertInto('projects').values(row).execute();
    await this.announce('projects.added', row.id, by);
    return this.aliases.attach(recordOf(row), clues, true);
  }

  async add({ path, origin, name }: { path?: string; origin?: string; name?: string }): Promise<ProjectRecord> {
    const { caller } = requireCall();
    if (caller.projects)
      throw new OrreryError('forbidden', 'This credential is bound to its projects. Use one that is not.');
    const clues = await this.cluesOf(caller, path, origin);
    if (!name && aliasesOf(clues).length === 0) throw invalid('Give a path, an origin or a name.');
    return this.db.write(() => this.register(clues, caller, name));
  }

  async update(id: string, change: Parameters<Projects['update']>[1]): Promise<ProjectRecord> {
    const { caller } = requireCall();
    // The folder is attached, and not the repository that it was cloned from.
    const clues = { ...(await this.cluesOf(caller, change.path, change.origin)), source: undefined };
    return this.db.write(async () => {
      const project = this.changeable(await this.get(id));
      await this.aliases.release(caller, clues, project);
      checkRevision(`The project ${project.name}`, project.revision, change.expectedRevision);
      const { name = project.name } = change;
      await this.checkFree(name, project.id);
      const revision = project.revision + 1;
      await this.db.updateTable('projects').set({ name, revision }).where('id', '=', project.id).execute();
      await this.announce('projects.updated', project.id, caller);
      return this.aliases.attach({ ...project, name, revision }, clues, true);
    });
  }

  purge(id: string): Promise<void> {
    return this.db.write(async () => {
      const project = this.changeable(await this.get(id));
      for (const table of ['events', 'jobs'] as const)
        await this.db.deleteFrom(table).where('project_id', '=', project.id).execute();
      await this.db.deleteFrom('projects').where('id', '=', project.id).execute();
      await this.announce('projects.purged', project.id, requireCall().caller);
      // Opens the tenant on the servers that have closed it, and that may have files to delete.
      await signal(this.tenant, 'jobs');
    });
  }

  private async cluesOf(caller: Principal, path?: string, url?: string): Promise<Clues> {
    const origin = url === undefined ? null : originOf(url);
    if (url !== undefined && !origin && path === undefined && !/^(\/|file:)/.test(url)) {
      throw invalid('That is not a git URL. Give one like https://host/owner/name.git.');
    }
    if (path === undefined) return { origin };
    const anywhere = caller.owner || (caller.access === 'admin' && !this.tenant.server.hosted);
    const refusal = new OrreryError(
      'forbidden',
      "Only the machine's owner may register that folder. Ask them, or give a git URL.",
    );
    if (!anywhere && !(allows(caller.access, 'run') && isInside(this.tenant.folder('data'), path))) throw refusal;
    const folder = await inspectFolder(path);
    if (!anywhere && ![folder.workspace, folder.main].every((real) => isInside(this.tenant.folder('data'), real)))
      throw refusal;
    if (!this.mayHold(folder.workspace))
      throw invalid(`${path} is too wide for a project, or holds the server's own files. Name another folder.`);
    return { ...folder, origin: origin ?? folder.origin };
  }

  private changeable(project: ProjectRecord): ProjectRecord {
    if (project.name !== DEFAULT_PROJECT) return project;
    throw invalid('The project default cannot be changed or purged. Name another.');
  }

  private withName(name: string): Promise<{ id: string } | undefined> {
    return this.db
      .selectFrom('projects')
      .select('id')
      .where(sql`lower(name)`, '=', sql`lower(${name})`)
      .executeTakeFirst();
  }

  private async checkFree(name: string, ownId?: string): Promise<void> {
    const holder = await this.withName(name);
    if (holder && holder.id !== ownId)
      throw new OrreryError('conflict', 'Another project has that name. Choose another.');
  }

  private announce(type: string, projectId: string, principal: Principal): Promise<void> {
    return this.tenant.events.append({
      type,
      projectId,
      principal,
      workspace: undefined,
      audience: undefined,
      data: { project_id: projectId },
    });
  }
}

import {
  allows,
  among,
  batches,
  countOf,
  currentCall,
  Database,
  Events,
  idIs,
  inject,
  iso,
  isSecret,
  page,
  type Page,
  type Paging,
  sql,
  theOne,
  windowOf,
  Projects,
} from 'orrery/plugin';
import { WITHHELD } from './engine/excerpts.ts';
import { type Category, SEVERITIES, type Severity } from './rules/rule.ts';
import type { Seen } from './sightings.ts';
import type { Tables, Verdict } from './tables.ts';
import type { Finding } from './views.ts';

type FindingRow = Tables['scan_findings'] & Pick<Tables['scan_sightings'], 'line' | 'commit_id' | 'closed_at'>;

/** Which findings are wanted. `severity` is the least, and `paths` are files and folders. */
export interface Filter {
  status?: Finding['status'] | 'all' | undefined;
  severity?: Severity | undefined;
  category?: Category | undefined;
  rule?: string | undefined;
  paths?: string[] | undefined;
}

const WORST_FIRST = sql`case f.severity when 'critical' then 0 when 'high' then 1 when 'medium' then 2 else 3 end`;

function standingOf(sighting: string) {
  return sql.raw(`case when ${sighting}.closed_at is null then 0 else 3 end
    + case ${sighting}.source when 'files' then 0 when 'staged' then 1 else 2 end`);
}

/** In groups, since SQLite limits how long a chain of `or` may be. */
function inPaths(paths: string[]) {
  const either = (conditions: unknown[]) => sql<boolean>`(${sql.join(conditions, sql` or `)})`;
  const each = paths.map((path) => sql`f.path = ${path} or (f.path >= ${`${path}/`} and f.path < ${`${path}0`})`);
  return either(Array.from(batches(each, 50), either));
}

function view(row: FindingRow): Finding {
  const { id, rule, category, severity, path, line, verdict, revision } = row;
  const excerpt = isSecret(path) && !allows(currentCall().caller.access, 'run') ? WITHHELD : row.excerpt;
  const status = row.closed_at === null ? (verdict ?? 'open') : 'fixed';
  const finding: Finding = { finding_id: id, rule, category, severity, path, line, excerpt, status, revision };
  if (row.commit_id) finding.commit = row.commit_id;
  if (verdict)
    finding.triage = { reason: row.reason, by: row.triaged_by, actor: row.triaged_actor, at: iso(row.triaged_at) };
  return finding;
}

function worstFirst(a: Finding, b: Finding): number {
  const byPath = Number(a.path > b.path) - Number(a.path < b.path);
  const bySeverity = SEVERITIES.indexOf(b.severity) - SEVERITIES.indexOf(a.severity);
  return bySeverity || byPath || a.line - b.line || (a.finding_id < b.finding_id ? -1 : 1);
}

/** The current project's findings. */
export class Findings {
  constructor(
    @inject(Database) private readonly db: Database<Tables>,
    @inject(Events) private readonly events: Events,
    @inject(Projects) private readonly projects: Projects,
  ) {}

  /** The findings of the call's workspace, or of all without one; the worst first. */
  async list(filter: Filter & { id?: string }): Promise<Finding[]> {
    return (await (await this.rows(filter)).execute()).map(view);
  }

  /** One page of {@link list}. */
  async page(filter: Filter, paging: Paging): Promise<Page<Finding>> {
    const { limit, offset } = windowOf(paging);
    const rows = await (await this.rows(filter)).limit(limit).offset(offset).execute();
    const total = !offset && rows.length < limit ? rows.length : await countOf(await this.matching(filter));
    return page(rows.map(view), total, paging);
  }

  /** The findings that a scan saw, with today's verdicts. */
  async of(seen: readonly Seen[], markNew: boolean): Promise<Finding[]> {
    if (!seen.length) return [];
    const ids = seen.map(([id]) => id);
    const rows = await this.db
      .selectFrom('scan_findings')
      .selectAll()
      .where(among(this.db, 'id', ids))
      .execute();
    const byId = new Map(rows.map((row) => [row.id, row]));
    const findings = seen.flatMap(([id, line, commit_id, isNew]) => {
      const row = byId.get(id);
      return row ? { ...view({ ...row, line, commit_id, closed_at: null }), ...(markNew && { new: isNew }) } : [];
    });
    return findings.sort(worstFirst);
  }

  /** The finding with this id or prefix. */
  async get(id: string): Promise<Finding> {
    const own = this.db.selectFrom('scan_findings').select('id').where('project_id', '=', currentCall().project.id);
    const row = theOne(await own.where(idIs('id', id)).limit(2).execute(), 'finding', 'audit_findings');
    return theOne(await this.list(row), 'finding', 'audit_findings');
  }

  /** Sets or clears the verdict of findings, in the caller's name. */
  async judge(ids: string[], verdict: Verdict | null, reason: string): Promise<void> {
    const { caller, workspace } = currentCall();
    const { userName, actor } = caller;
    const change = { verdict, reason, triaged_by: userName, triaged_actor: actor, triaged_at: Date.now() };
    const update = this.db.updateTable('scan_findings').where(among(this.db, 'id', ids));
    await update.set((eb) => ({ ...change, revision: eb('revision', '+', 1) })).execute();
    const triaged = { finding_ids: ids.slice(0, 100), count: ids.length, status: verdict ?? 'open' };
    await this.events.publish('audit.triaged', triaged, { audience: { workspace } });
  }

  private async rows(filter: Filter & { id?: string }) {
    const query = (await this.matching(filter)).selectAll('f').select(['s.line', 's.commit_id', 's.closed_at']);
    return query.orderBy(WORST_FIRST).orderBy('f.path').orderBy('s.line').orderBy('f.id');
  }

  /** Each finding that passes a filter, with the sighting that stands for it: an open one first, then by source. */
  private async matching({ id, status, severity, category, rule, paths }: Filter & { id?: string }) {
    const { project, workspace } = currentCall();
    const here = id ? undefined : workspace;
    const visible = await this.projects.treeIsVisible();
    // The workspace only breaks ties, so that exactly one stands.
    const better = sql<boolean>`(${standingOf('o')}, o.workspace) < (${standingOf('s')}, s.workspace)`;
    const others = sql<boolean>`not exists (select 1 from scan_sightings o where o.finding_id = s.finding_id
      and ${here ? sql`o.workspace = s.workspace` : visible('o.workspace')} and ${better})`;
    // The cross join makes SQLite start from the findings, whose index has their paths.
    let query = this.db
      .selectFrom('scan_findings as f')
      .crossJoin('scan_sightings as s')
      .whereRef('s.finding_id', '=', 'f.id')
      .where(others);
    query = here ? query.where('s.workspace', '=', here) : query.where(visible('s.workspace'));
    if (id) query = query.where('f.id', '=', id);
    if (status === 'fixed') query = query.where('s.closed_at', 'is not', null);
    else if (status && status !== 'all') {
      query = query.where('s.closed_at', 'is', null);
      query = status === 'open' ? query.where('f.verdict', 'is', null) : query.where('f.verdict', '=', status);
    }
    if (severity) query = query.where('f.severity', 'in', SEVERITIES.slice(SEVERITIES.indexOf(severity)));
    if (category) query = query.where('f.category', '=', category);
    if (rule !== undefined) query = query.where('f.rule', '=', rule);
    if (paths) query = query.where(inPaths(paths));
    return query.where('f.project_id', '=', project.id);
  }
}

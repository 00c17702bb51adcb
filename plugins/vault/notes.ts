import type { AliasedRawBuilder, Expression, SelectQueryBuilder, SqlBool } from 'kysely';
import {
  among,
  batches,
  countOf,
  Database,
  giveWay,
  idIs,
  inject,
  looksLikeId,
  OrreryError,
  sql,
  theOne,
} from 'orrery/plugin';
import { ANY, facetsOf, rarestOf } from './facets.ts';
import type { NoteRow, Tables } from './tables.ts';
import {
  cleanTags,
  type Head,
  named,
  type Note,
  parse,
  type Scope,
  SCOPES,
  type State,
  STATES,
  titleKey,
} from './note.ts';
import { spaceOf, visibleSpaces } from './spaces.ts';

const UUID_CHARS = 36;
const VERSION_COLUMNS = [
  ...['revision', 'title', 'title_key', 'kind', 'tags', 'files', 'properties', 'state', 'successor_id'],
  ...['updated_at', 'user_name', 'actor', 'chars'],
];
const columns = (from: string): string =>
  ['n.id', 'n.space', 'n.created_at', ...VERSION_COLUMNS.map((name) => `${from}.${name}`)].join(', ');
const HEAD = columns('n');
/** What `vault_facets` has too is taken from there, so that its index gives the order. */
const FILED_HEAD = HEAD.replace(/n\.(space|state|updated_at|title_key)/g, 'f.$1');
const SHOWN = [
  'id',
  'space',
  'title',
  'kind',
  'tags',
  'files',
  'revision',
  'updated_at',
  'properties',
  'body',
] as const;
const marks = (values: readonly unknown[]): string => values.map(() => '?').join();

export interface Filter {
  state?: State | 'all' | undefined;
  scope?: Scope | undefined;
  kind?: string | undefined;
  tags?: string[] | undefined;
  since?: number | undefined;
  asOf?: number | undefined;
}

export type Shown = Pick<Note, (typeof SHOWN)[number]>;

type NoteQuery = SelectQueryBuilder<{ n: NoteRow }, 'n', {}>;

/** Reads the notes that the caller may see, as they are or as they were. */
export class Notes {
  constructor(@inject(Database) private readonly db: Database<Tables>) {}

  /**
   * The table of notes without their bodies, as `n`: all of them, or those that have a facet now. Whoever uses it must
   * narrow it to {@link visibleSpaces}.
   */
  private table(asOf: number | undefined, facet = ANY): AliasedRawBuilder<NoteRow, 'n'> {
    if (asOf !== undefined) {
      return sql<NoteRow>`(select ${sql.raw(columns('r'))} from vault_notes n
        join vault_revisions r on r.note_id = n.id and r.revision =
          (select max(revision) from vault_revisions where note_id = n.id and updated_at <= ${asOf}))`.as('n');
    }
    if (facet === ANY) return sql<NoteRow>`(select ${sql.raw(HEAD)} from vault_notes n)`.as('n');
    // SQLite keeps the tables of a cross join in their order.
    return sql<NoteRow>`(select ${sql.raw(FILED_HEAD)} from vault_facets f cross join vault_notes n
      where f.facet = ${facet} and n.space = f.space and n.title_key = f.title_key)`.as('n');
  }

  /** The visible notes that pass a filter. By default, those that are active. `facet` is one of the filter's to start from. */
  matching({ state = 'active', scope, kind, tags = [], since, asOf }: Filter, facet?: string): NoteQuery {
    let query = this.db.selectFrom(this.table(asOf, facet)) as unknown as NoteQuery;
    query = query.where('space', 'in', scope ? [spaceOf(scope)] : visibleSpaces());
    if (state !== 'all') query = query.where('state', '=', state);
    if (kind !== undefined) query = query.where('kind', '=', titleKey(kind));
    if (since !== undefined) query = query.where('updated_at', '>=', since);
    // PostgreSQL would take a second check of the facet to leave few notes, and sort them all.
    for (const tag of facetsOf({ tags: cleanTags(tags) }).filter((other) => other !== facet)) {
      const pattern = `%,${tag.replace(/[!%_]/g, '!$&')},%`;
      query = query.where(sql<boolean>`',' || substr(tags, 2, length(tags) - 2) || ',' like ${pattern} escape '!'`);
    }
    return query;
  }

  /** One page of them, the latest change first, and how many there are. `condition` narrows them further. */
  async page(
    filter: Filter,
    { limit, offset }: { limit: number; offset: number },
    condition?: Expression<SqlBool>,
  ): Promise<{ heads: Head[]; total: number }> {
    const { state = 'active', scope, kind, tags = [], since, asOf } = filter;
    const [scopes, states] = [scope ? [scope] : SCOPES, state === 'all' ? STATES : [state]];
    const facets = facetsOf({ kind: kind && titleKey(kind), tags: cleanTags(tags) });
    const rarest =
      asOf === undefined && !condition ? await rarestOf(this.db, facets, scopes.map(spaceOf), states) : undefined;
    const passing = (part?: Filter): NoteQuery =>
      this.matching({ ...filter, ...part }, rarest?.facet).where(condition ?? sql<boolean>`true`);
    const order = sql`updated_at desc, title_key desc`;
    // Each space and state is cut on its own, since only within one is an index in this order. The past has none.
    const newest = scopes.flatMap((scope) =>
      (asOf === undefined ? states : [state]).map((state) => {
        const own = passing({ scope, state }).selectAll();
        return sql`select * from (${own.orderBy(order).limit(offset + limit)}) as newest`;
      }),
    );
    const all = sql<NoteRow>`${sql.join(newest, sql` union all `)} order by ${order} limit ${limit} offset ${offset}`;
    const heads = (await all.execute(this.db)).rows.map(parse);
    if (heads.length < limit && (heads.length > 0 || offset === 0)) return { heads, total: offset + heads.length };
    const tallied = rarest && facets.length <= 1 && since === undefined;
    return { heads, total: tallied ? rarest.notes : await countOf(passing()) };
  }

  /** The note with this id, title or id prefix. */
  async find(reference: string, asOf?: number): Promise<Head> {
    const byId = looksLikeId(reference) ? await this.withId(reference, asOf) : [];
    if (byId[0]?.id === reference) return byId[0];
    const [first, second] = await this.called(titleKey(reference), asOf);
    if (first && second) {
      const message = `A project note and a private one have that title: ${named(first)}, ${named(second)}. Give the id.`;
      throw new OrreryError('conflict', message, { note_ids: [first.id, second.id] });
    }
    if (first) return first;
    if (byId.length > 0) return theOne(byId, 'note', 'vault_search');
    const tense = asOf === undefined ? 'has that id or title here' : 'had that id or title at that time';
    throw new OrreryError('not_found', `No note ${tense}. Find it with vault_search.`);
  }

  /** The note that holds a title in one space, in whatever state. */
  async titled(space: string, title: string): Promise<Head | undefined> {
    const [row] = await this.db.raw<NoteRow>(`select ${HEAD} from vault_notes n where space = ? and title_key = ?`, [
      space,
      titleKey(title),
    ]);
    return row && parse(row);
  }

  /** The visible notes that hold one of these titles, in whatever state. */
  holders(titles: readonly string[]): Promise<Pick<Head, 'id' | 'space' | 'title_key'>[]> {
    return this.db
      .selectFrom('vault_notes')
      .select(['id', 'space', 'title_key'])
      .where('space', 'in', visibleSpaces())
      .where(among(this.db, 'title_key', titles.map(titleKey)))
      .execute();
  }

  /** The visible ones among these notes, by id and in any state. */
  async heads(ids: readonly string[], asOf?: number): Promise<Map<string, Head>> {
    const found = new Map<string, Head>();
    const spaces = visibleSpaces();
    // The spaces are checked here, so that the store looks notes up by id and never scans a space.
    for (const some of batches(ids)) {
      const rows = await (asOf === undefined
        ? this.db.raw<NoteRow>(`select ${HEAD} from vault_notes n where id in (${marks(some)})`, some)
        : (this.db.selectFrom(this.table(asOf)) as unknown as NoteQuery).selectAll().where('id', 'in', some).execute());
      for (const row of rows) if (spaces.includes(row.space)) found.set(row.id, parse(row));
      if (some.length < ids.length) await giveWay();
    }
    return found;
  }

  /** What a search shows of the visible ones among a page of notes, in their order. */
  async shown(ids: readonly string[], asOf?: number): Promise<Shown[]> {
    if (asOf !== undefined) {
      const heads = await this.heads(ids, asOf);
      return this.withBodies(ids.flatMap((id) => heads.get(id) ?? []));
    }
    if (ids.length === 0) return [];
    const spaces = visibleSpaces();
    const rows = await this.db.raw<Pick<Tables['vault_notes'], keyof Shown>>(
      `select ${SHOWN.join()} from vault_notes where id in (${marks(ids)})`,
      ids,
    );
    const visible = new Map(rows.filter(({ space }) => spaces.includes(space)).map((row) => [row.id, parse(row)]));
    return ids.flatMap((id) => visible.get(id) ?? []);
  }

  /** Each note with the body that it had at its head's revision. One that has been purged since is left out. */
  async withBodies(heads: readonly Head[]): Promise<Note[]> {
    const notes: Note[] = [];
    for (const some of batches(heads)) {
      const rows = await this.db.raw<{ id: string; revision: number; body: string }>(
        `select id, revision, body from vault_notes where id in (${marks(some)})`,
        some.map(({ id }) => id),
      );
      const current = new Map(rows.map((row) => [row.id, row]));
      for (const head of some) {
        const now = current.get(head.id);
        if (!now) continue;
        const kept = now.revision === head.revision ? undefined : await this.keptBody(head);
        notes.push({ ...head, body: (kept ?? now.body).slice(0, head.chars) });
      }
      if (some.length < heads.length) await giveWay();
    }
    return notes;
  }

  /** The whole note with this id, title or id prefix. */
  async read(reference: string, asOf?: number): Promise<Note> {
    return theOne(await this.withBodies([await this.find(reference, asOf)]), 'note', 'vault_search');
  }

  /** Past titles have no index, so they are searched only where no note that has the title now had it then. */
  private async called(key: string, asOf: number | undefined): Promise<Head[]> {
    const query = `select ${HEAD} from vault_notes n where space in (?, ?) and title_key = ?`;
    const now = (await this.db.raw<NoteRow>(query, [...visibleSpaces(), key])).map(parse);
    if (asOf === undefined) return now;
    const then = await this.heads(
      now.map(({ id }) => id),
      asOf,
    );
    const kept = [...then.values()].filter(({ title_key }) => title_key === key);
    if (kept.length > 0) return kept;
    return (await this.matching({ state: 'all', asOf }).selectAll().where('title_key', '=', key).execute()).map(parse);
  }

  private async withId(prefix: string, asOf: number | undefined): Promise<Head[]> {
    const all = () => this.db.selectFrom('vault_notes').select('id').where(idIs('id', prefix)).execute();
    const ids = prefix.length === UUID_CHARS ? [prefix.toLowerCase()] : (await all()).map(({ id }) => id);
    return [...(await this.heads(ids, asOf)).values()];
  }

  private async keptBody({ id, revision }: Head): Promise<string | undefined> {
    const [row] = await this.db.raw<{ body: string }>(
      'select body from vault_revisions where note_id = ? and revision >= ? and body is not null order by revision limit 1',
      [id, revision],
    );
    return row?.body;
  }
}

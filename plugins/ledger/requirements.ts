import type { SelectQueryBuilder } from 'kysely';
import {
  among,
  countOf,
  Database,
  giveWayOrStop,
  inBatches,
  inject,
  insertAll,
  OrreryError,
  sql,
  type TextCollection,
  TextIndex,
} from 'orrery/plugin';
import { type Content, keyOf, marksOf, numberIn, type Requirement } from './requirement.ts';
import { projectId, type Store, type Tables, upsert } from './tables.ts';

const READ_ROWS = 100;
/** How many matches a search ranks beyond its page, in case some are retired. */
const SPARE_HITS = 100;

export interface Filter {
  /** By default, all but the retired. */
  status?: Requirement['status'] | 'all' | undefined;
  kind?: Requirement['kind'] | undefined;
  priority?: number | undefined;
}

export interface Window {
  limit: number;
  offset: number;
}

/** The numbers on one page, and how many there are on all. */
export interface Selected {
  numbers: number[];
  total: number;
}

const bodyOf = ({ statement, criteria }: Content): string => [statement, ...criteria].join('\n');

export function rowOf(record: Requirement): Omit<Tables['ledger_requirements'], 'project_id'> {
  const { number, status, kind, priority } = record;
  return { number, status, kind, priority, record: JSON.stringify(record), ...marksOf(record) };
}

/** The current project's requirements as they are now, and the index of their words. */
export class Requirements {
  constructor(
    @inject(Database) private readonly db: Store,
    @inject(TextIndex) private readonly index: TextIndex,
  ) {}

  async get(key: string): Promise<Requirement> {
    const number = numberIn(key);
    const [found] = number ? await this.numbered([number]) : [];
    if (found) return found;
    const problem = number ? `This project has no ${keyOf({ number })}` : 'A key looks like REQ-7';
    throw new OrreryError('not_found', `${problem}. Find it with ledger_list.`);
  }

  /** Those that exist, in the order asked. */
  async numbered(numbers: readonly number[]): Promise<Requirement[]> {
    if (!numbers.length) return [];
    const rows = await this.rows()
      .select(['number', 'record'])
      .where(among(this.db, 'number', numbers))
      .execute();
    const records = new Map(rows.map(({ number, record }) => [number, record]));
    return numbers.flatMap((number) => JSON.parse(records.get(number) ?? '[]') as Requirement | []);
  }

  /** Like `numbered`, for any number of them. Not for use in a transaction. */
  many(numbers: readonly number[]): Promise<Requirement[]> {
    return inBatches(numbers, (batch) => this.numbered(batch));
  }

  /** The numbers that pass the filter, in order. */
  async numbers(filter: Filter, only?: readonly number[]): Promise<number[]> {
    let query = this.passing(filter).select('number').orderBy('number');
    if (only) query = query.where(among(this.db, 'number', only));
    return (await query.execute()).map(({ number }) => number);
  }

  /** One page of them, and how many there are. */
  async page(filter: Filter, { limit, offset }: Window): Promise<Selected> {
    const rows = await this.passing(filter).select('number').orderBy('number').limit(limit).offset(offset).execute();
    return { numbers: rows.map(({ number }) => number), total: await this.count(filter) };
  }

  count(filter: Filter): Promise<number> {
    return countOf(this.passing(filter));
  }

  /** All the numbers up to `last`, a batch at a time. Not for use in a transaction. */
  async *upTo(last: number): AsyncGenerator<number[]> {
    const query = this.rows().select('number').where('number', '<=', last).orderBy('number').limit(READ_ROWS);
    for (let after: number | undefined = 0; after !== undefined; await giveWayOrStop()) {
      const numbers: number[] = (await query.where('number', '>', after).execute()).map(({ number }) => number);
      yield numbers;
      after = numbers[READ_ROWS - 1];
    }
  }

  async lastNumber(): Promise<number> {
    const query = 'select number from ledger_requirements where project_id = ? order by number desc limit 1';
    return (await this.db.raw<{ number: number }>(query, [projectId()]))[0]?.number ?? 0;
  }

  /** Those that name this path, a folder above it or something below it, or are linked to one of those. */
  async touching(path: string): Promise<number[]> {
    const above = path.split('/').map((_, depth, names) => names.slice(0, depth + 1).join('/'));
    // Keys sort by their bytes, and '0' follows '/'.
    const conditions =
      path === '.'
        ? [sql`true`]
        : [among(this.db, 'target', ['.', ...above]), sql`target >= ${`${path}/`} and target < ${`${path}0`}`];
    const parts = conditions.flatMap((condition) => [
      sql`select number from ledger_files where project_id = ${projectId()} and ${condition}`,
      sql`select number from ledger_links where project_id = ${projectId()} and type = 'file' and ${condition}`,
    ]);
    const { rows } = await sql<{ number: number }>`${sql.join(parts, sql` union all `)}`.execute(this.db);
    return rows.map(({ number }) => number);
  }

  /** The numbers of all that match, best first. A key finds its requirement. */
  async search(query: string): Promise<number[]> {
    const number = numberIn(query);
    return number ? [number] : this.nearest(query, (await this.lastNumber()) || 1);
  }

  /** One page of the matches for some words, and how many there are, without ordering or reading them all. */
  async searchPage(text: string, retiredToo: boolean, { limit, offset }: Window): Promise<Selected> {
    const end = offset + limit;
    const { hits, total, explain } = await this.words().search(text, { limit: end + SPARE_HITS });
    let best = hits.map(({ id }) => Number(id));
    const complete = best.length === total;
    const retired = retiredToo ? [] : await this.numbers({ status: 'retired' }, complete ? best : undefined);
    const hidden = new Set(retired.filter((number) => explain(`${number}`)?.some(Boolean)));
    if (!complete && hidden.size > SPARE_HITS) best = await this.nearest(text, end + hidden.size);
    return { numbers: best.filter((number) => !hidden.has(number)).slice(offset, end), total: total - hidden.size };
  }

  /** The numbers of the best few matches for some words. */
  async nearest(text: string, limit: number): Promise<number[]> {
    return (await this.words().search(text, { limit })).hits.map(({ id }) => Number(id));
  }

  /** The others in force that say nearly the same. */
  async similar(record: Requirement): Promise<Requirement[]> {
    const hits = await this.words().similar(bodyOf(record));
    const found = await this.numbered(hits.map(({ id }) => Number(id)));
    return found.filter(({ number, status }) => number !== record.number && status !== 'retired');
  }

  /** For the journal alone. */
  async store(records: readonly Requirement[]): Promise<void> {
    if (!records.length) return;
    await upsert(this.db, 'ledger_requirements', ['number'], records.map(rowOf));
    const project_id = projectId();
    const numbers = records.map(({ number }) => number);
    await this.db
      .deleteFrom('ledger_files')
      .where('project_id', '=', project_id)
      .where(among(this.db, 'number', numbers))
      .execute();
    const named = records.flatMap(({ number, files }) =>
      [...new Set(files)].map((target) => ({ project_id, number, target })),
    );
    await insertAll(this.db, 'ledger_files', named);
    await this.words().put(
      records.map((record) => ({ id: `${record.number}`, title: record.title, body: bodyOf(record) })),
    );
  }

  private words(): TextCollection {
    return this.index.collection('requirements');
  }

  private passing({ status, kind, priority }: Filter): SelectQueryBuilder<Tables, 'ledger_requirements', object> {
    let query = this.rows();
    if (status !== 'all') query = status ? query.where('status', '=', status) : query.where('status', '!=', 'retired');
    if (kind) query = query.where('kind', '=', kind);
    return priority === undefined ? query : query.where('priority', '=', priority);
  }

  private rows(): SelectQueryBuilder<Tables, 'ledger_requirements', object> {
    return this.db.selectFrom('ledger_requirements').where('project_id', '=', projectId());
  }
}

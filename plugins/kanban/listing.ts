import { among, countOf, currentCall, Database, giveWay, inject, type Paging, sql, windowOf } from 'orrery/plugin';
import { Boards, sumOf, type Tally } from './boards.ts';
import { Cards, labelKey, numberIn } from './cards.ts';
import type { Layout } from './layout.ts';
import { type Card, type Category, NO_ZONE, type Store, type Zone } from './tables.ts';

export interface Filter {
  query?: string;
  boardId?: string;
  zone?: string;
  category?: Category;
  label?: string;
  holder?: string;
  assignee?: string;
  ready?: boolean;
  archived?: boolean;
}

/** As many cards as one statement reads for a search. */
const FEW = 1000;

const LEAN = ['id', 'number', 'title', 'zone_id', 'priority', 'labels', 'assignee', 'ready', 'holder'] as const;
export type LeanCard = Pick<Card, (typeof LEAN)[number]>;

interface Found {
  cards: LeanCard[];
  total: number;
}

type Condition = ReturnType<typeof among>;

const all = (conditions: Condition[]): Condition => sql<boolean>`${sql.join(conditions, sql` and `)}`;

/** The conditions that no tally counts. */
function particulars({ label, holder, assignee }: Filter): Condition[] {
  const project = currentCall().project.id;
  return [
    label &&
      sql<boolean>`id in (select card_id from kanban_labels where project_id = ${project} and label = ${labelKey(label)})`,
    holder && sql<boolean>`lease_until is not null and holder = ${holder}`,
    assignee && sql<boolean>`assignee is not null and lower(assignee) = lower(${assignee})`,
  ].filter((condition) => typeof condition === 'object');
}

/** The condition that a card is the best ready one with this label on one of these boards. */
function bestOfEach(boardIds: string[], label: string): Condition {
  return sql<boolean>`id in (
    select (select card_id from kanban_labels where ready_on = b.id and label = ${labelKey(label)}
      order by priority, position limit 1)
    from kanban_boards b where b.id in (${sql.join(['', ...boardIds])}))`;
}

/** Finds cards. */
export class Listing {
  constructor(
    @inject(Database) private readonly db: Store,
    @inject(Boards) private readonly boards: Boards,
    @inject(Cards) private readonly cards: Cards,
  ) {}

  /** The most urgent ready card on these boards, and of those the first in order. */
  async bestReady(boardIds: string[], { label, assignee }: Filter): Promise<Card | undefined> {
    // The concatenation keeps a planner on the project's index of ready cards, which is already in order.
    const onBoards =
      boardIds.length === 1
        ? sql<boolean>`board_id = ${boardIds[0]}`
        : sql<boolean>`project_id = ${currentCall().project.id} and board_id || '' in (${sql.join(['', ...boardIds])})`;
    const where =
      label && !assignee
        ? [bestOfEach(boardIds, label)]
        : [onBoards, sql<boolean>`ready = 1`, ...particulars({ label, assignee })];
    const { rows } =
      await sql<Card>`select * from kanban_cards where ${all(where)} order by priority, position limit 1`.execute(
        this.db,
      );
    return rows[0];
  }

  /** One page of cards: by relevance to a query; else ready ones best first, a zone's in its order, others by key. */
  async list(layout: Layout, filter: Filter & Paging): Promise<Found> {
    const boardId = filter.boardId && layout.board(filter.boardId).id;
    const zones = filter.zone ? layout.zonesCalled(filter.zone, boardId) : undefined;
    const where = [...this.places(boardId, zones, filter), ...particulars(filter)];
    if (filter.query?.trim()) return this.search(filter.query, where, filter);

    const { limit, offset } = windowOf(filter);
    const { category } = filter;
    const onBoard = (tally: Tally): boolean => !boardId || tally.board_id === boardId;
    const inCategory = (tally: Tally): boolean => !category || layout.zoneById(tally.zone_id)?.category === category;
    const counts = await this.boards.tallies();
    // Naming the project too leads a planner to the category's index, which is better where it has the fewer cards.
    const byCategory = sumOf(counts.filter(inCategory), 'cards') < sumOf(counts.filter(onBoard), 'cards');
    const rows = this.rows(where, byCategory && !filter.ready ? { ...filter, boardId: undefined } : filter);
    // A sum cannot be read off an index, so a planner starts from the few cards that have the label, holder or assignee.
    const byKey = particulars(filter).length ? sql`number + 0` : sql`number`;
    const order = filter.ready ? sql`priority, position` : zones ? sql`position` : byKey;
    const cards = await rows.select(LEAN).orderBy(order).limit(limit).offset(offset).execute();
    if (cards.length < limit && (cards.length || !offset)) return { cards, total: offset + cards.length };
    if (filter.archived || particulars(filter).length) return { cards, total: await countOf(rows) };
    const here = counts.filter((tally) => onBoard(tally) && (!zones || zones.some(({ id }) => id === tally.zone_id)));
    const tallies = here.filter(inCategory);
    const ready = sumOf(tallies, 'ready');
    let total = filter.ready ? ready : sumOf(tallies, 'cards') - (filter.ready === false ? ready : 0);
    // A card in no zone has a category of its own, which no tally tells. It is never ready.
    for (const { board_id, zone_id, cards: count } of category && !filter.ready ? here : []) {
      if (zone_id !== NO_ZONE || !count) continue;
      const strays = sql<boolean>`board_id = ${board_id} and zone_id = ${zone_id} and category || '' = ${category}`;
      total += await countOf(this.rows([strays], { boardId: board_id }));
    }
    return { cards, total };
  }

  private places(boardId: string | undefined, zones: Zone[] | undefined, filter: Filter): Condition[] {
    const { category, ready } = filter;
    // The concatenation keeps a planner off the index of categories where the filter has a better one.
    const categoryColumn = zones || ready || particulars(filter).length ? sql`category || ''` : sql`category`;
    const inZone = (zone: Zone): Condition => sql<boolean>`(board_id = ${zone.board_id} and zone_id = ${zone.id})`;
    return [
      zones
        ? sql<boolean>`(${sql.join(zones.map(inZone), sql` or `)})`
        : boardId && sql<boolean>`board_id = ${boardId}`,
      category && sql<boolean>`${categoryColumn} = ${category}`,
      ready !== undefined && sql<boolean>`ready = ${sql.lit(Number(ready))}`,
    ].filter((condition) => typeof condition === 'object');
  }

  private async search(query: string, where: Condition[], filter: Filter & Paging): Promise<Found> {
    const { limit, offset } = windowOf(filter);
    const { ids, total } = await this.ranked(query, where, filter, offset + limit);
    const shown = ids.slice(offset, offset + limit);
    if (!shown.length) return { cards: [], total };
    const rows = await this.db.raw<LeanCard>(
      `select ${LEAN.join()} from kanban_cards where id in (${shown.map(() => '?').join()})`,
      shown,
    );
    const byId = new Map(rows.map((card) => [card.id, card]));
    return { cards: shown.flatMap((id) => byId.get(id) ?? []), total };
  }

  /** At least the best `wanted` matches. With conditions, it starts from whichever are few: hits, or cards that pass. */
  private async ranked(
    query: string,
    where: Condition[],
    filter: Filter,
    wanted: number,
  ): Promise<{ ids: string[]; total: number }> {
    const archived = Number(!!filter.archived);
    const number = numberIn(query);
    const named = number === undefined ? undefined : await this.cards.numbered(number);
    if (named?.archived === archived) return this.passing([named], where);
    const text = this.cards.text(archived);
    const { hits, total, explain } = await text.search(query, { limit: where.length ? FEW : wanted });
    if (!where.length) return { ids: hits.map(({ id }) => id), total };
    if (total <= FEW) return this.passing(hits, where);

    const cards = await this.rows(where, filter)
      .select(['id', 'number'])
      .limit(FEW + 1)
      .execute();
    if (cards.length > FEW) return this.passing((await text.search(query, { limit: total })).hits, where);
    const ids = cards
      .map((card) => ({ ...card, score: explain(card.id)?.reduce((sum, part) => sum + part, 0) ?? 0 }))
      .filter(({ score }) => score > 0)
      .sort((a, b) => b.score - a.score || b.number - a.number)
      .map(({ id }) => id);
    return { ids, total: ids.length };
  }

  private async passing(hits: { id: string }[], where: Condition[]): Promise<{ ids: string[]; total: number }> {
    const ids: string[] = [];
    for (let at = 0; at < hits.length; at += FEW) {
      if (at) await giveWay();
      const some = hits.slice(at, at + FEW).map(({ id }) => id);
      // As a column, the conditions cannot draw a planner away from the lookup by id.
      const passes = sql<number>`case when ${all([sql<boolean>`1 = 1`, ...where])} then 1 else 0 end`.as('passes');
      const rows = await this.db
        .selectFrom('kanban_cards')
        .select(['id', passes])
        .where(among(this.db, 'id', some))
        .execute();
      const kept = new Set(rows.filter((row) => row.passes).map(({ id }) => id));
      ids.push(...some.filter((id) => kept.has(id)));
    }
    return { ids, total: ids.length };
  }

  /** A board, zone or label implies the project, and has the better index. */
  private rows(where: Condition[], { ready, boardId, zone, label, archived }: Filter) {
    const implied = ready ? boardId && !zone : boardId || zone || label;
    const scope = implied ? [] : [sql<boolean>`project_id = ${currentCall().project.id}`];
    return this.db
      .selectFrom('kanban_cards')
      .where(all([...scope, sql<boolean>`archived = ${sql.lit(Number(!!archived))}`, ...where]));
  }
}

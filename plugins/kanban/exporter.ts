import type { SelectQueryBuilder } from 'kysely';
import {
  among,
  countOf,
  currentCall,
  Database,
  giveWayOrStop,
  grouped,
  inject,
  iso,
  type OpenExport,
  Sheets,
} from 'orrery/plugin';
import { Boards } from './boards.ts';
import { asJsonLines, boardLine, CSV_HEADER, csvRow, markdown, type Naming } from './export-formats.ts';
import type { CardLine } from './import/own.ts';
import type { Layout } from './layout.ts';
import { Links } from './links.ts';
import {
  type Board,
  type Card,
  criteriaOf,
  keyOf,
  labelsOf,
  type LinkType,
  type Store,
  type Tables,
} from './tables.ts';

const READ_ROWS = 100;

export const EXPORTS = ['jsonl', 'markdown', 'csv'] as const;
type ExportFormat = (typeof EXPORTS)[number];

type Selection = SelectQueryBuilder<Tables, 'kanban_cards', object>;

/** Writes boards out. Claims are not exported: they mean something only on this server. */
export class Exporter {
  constructor(
    @inject(Database) private readonly db: Store,
    @inject(Sheets) private readonly sheets: Sheets,
    @inject(Boards) private readonly boards: Boards,
    @inject(Links) private readonly links: Links,
  ) {}

  /** One board, or all. Cards made from now on are left out, and so are links to them. */
  async open(format: ExportFormat, boardId: string | undefined): Promise<OpenExport> {
    const layout = await this.boards.layout();
    const boards = boardId ? [layout.board(boardId)] : layout.boards;
    const cards = this.db.selectFrom('kanban_cards');
    const all = cards.where('project_id', '=', currentCall().project.id);
    const newest = await all.select('number').orderBy('number', 'desc').limit(1).executeTakeFirst();
    // A board implies the project, and has the better index.
    const scope = boardId ? cards.where('board_id', '=', layout.board(boardId).id) : all;
    let chosen = scope.where('number', '<=', newest?.number ?? 0);
    if (format === 'markdown') chosen = chosen.where('archived', '=', 0);
    const keyById = new Map<string, string>();
    const keys: Naming = (ids) => ids.flatMap((id) => keyById.get(id ?? '') ?? []).join(', ');
    const batches = this.read(chosen, newest?.number ?? 0, keyById, layout, format === 'jsonl');
    return { count: await countOf(chosen), pieces: this.pieces(format, boards, layout, batches, keys) };
  }

  private async *pieces(
    format: ExportFormat,
    boards: Board[],
    layout: Layout,
    batches: AsyncGenerator<CardLine[]>,
    keys: Naming,
  ): AsyncGenerator<string, void> {
    if (format === 'markdown') {
      const all: CardLine[] = [];
      for await (const cards of batches) all.push(...cards);
      yield await markdown(boards, layout, all, keys);
    } else if (format === 'csv') {
      yield await this.sheets.write([CSV_HEADER], 'start');
      for await (const cards of batches)
        yield await this.sheets.write(
          cards.map((card) => csvRow(card, keys)),
          'rest',
        );
    } else {
      yield asJsonLines(boards.map((board) => boardLine(board, layout)));
      for await (const cards of batches) yield asJsonLines(cards);
    }
  }

  /** Adds to `keyById` each card, up to the number `last`, that a batch links to. */
  private async *read(
    cards: Selection,
    last: number,
    keyById: Map<string, string>,
    layout: Layout,
    withHistory: boolean,
  ): AsyncGenerator<CardLine[]> {
    for (let after: number | undefined = 0; after !== undefined;) {
      const lines: CardLine[] = [];
      const rows: Card[] = await cards
        .selectAll()
        .where('number', '>', after)
        .orderBy('number')
        .limit(READ_ROWS)
        .execute();
      const ids = rows.map(({ id }) => id);
      const leading = await this.links.into(ids);
      const others = this.db
        .selectFrom('kanban_cards')
        .select(['id', 'number'])
        .where(
          among(
            this.db,
            'id',
            leading.map((link) => link.from_id),
          ),
        );
      for (const other of await others.execute()) if (other.number <= last) keyById.set(other.id, keyOf(other));
      const links = grouped(
        leading.filter((link) => keyById.has(link.from_id)),
        (link) => link.to_id,
      );
      const past = this.db
        .selectFrom('kanban_history')
        .selectAll()
        .where(among(this.db, 'card_id', withHistory ? ids : []));
      const history = grouped(await past.orderBy('id').execute(), (entry) => entry.card_id);
      for (const card of rows) {
        const { id, board_id, category, position, x, y, title, description, priority, assignee, url } = card;
        const from = (type: LinkType): string[] =>
          (links.get(id) ?? []).filter((link) => link.type === type).map((link) => link.from_id);
        lines.push({
          type: 'card',
          card_id: id,
          key: keyOf(card),
          board_id,
          zone: layout.zoneById(card.zone_id)?.name ?? null,
          category,
          position,
          x,
          y,
          title,
          description,
          priority,
          labels: labelsOf(card),
          assignee,
          url,
          criteria: criteriaOf(card),
          archived: !!card.archived,
          parent: from('parent')[0] ?? null,
          blocked_by: from('blocks'),
          related: from('related'),
          history: (history.get(id) ?? []).map(({ at, user_name: user, actor, action, text }) => ({
            at: iso(at),
            user,
            actor,
            action,
            text,
          })),
          created_at: iso(card.created_at),
          updated_at: iso(card.updated_at),
        });
      }
      after = rows[READ_ROWS - 1]?.number;
      yield lines;
      await giveWayOrStop();
    }
  }
}

import { type Database, type Migration, sql } from 'orrery/plugin';

const count = (row: 'old' | 'new', sign: '+' | '-'): string => `
  insert into kanban_tallies (project_id, board_id, zone_id, cards, ready)
  values (${row}.project_id, ${row}.board_id, ${row}.zone_id, ${sign}(1 - ${row}.archived), ${sign}${row}.ready)
  on conflict (board_id, zone_id) do update
  set cards = kanban_tallies.cards + excluded.cards, ready = kanban_tallies.ready + excluded.ready;`;

/** Cards are never deleted but with their project, so these two keep the tallies exact. */
const TALLY_TRIGGERS = [
  { name: 'kanban_card_added', on: 'insert', body: count('new', '+') },
  {
    name: 'kanban_card_changed',
    on: 'update of board_id, zone_id, archived, ready',
    body: count('old', '-') + count('new', '+'),
  },
];

const rankLabels = (which: string): string => `
  update kanban_labels set (ready_on, priority, position) = (
    select case when c.ready = 1 then c.board_id end, c.priority, c.position from kanban_cards c where c.id = card_id)
  where ${which};`;

/** These keep the labels of each ready card in the order of claiming. */
const LABEL_TRIGGERS = [
  {
    name: 'kanban_label_added',
    on: 'insert',
    table: 'kanban_labels',
    body: rankLabels('card_id = new.card_id and label = new.label'),
  },
  {
    name: 'kanban_card_ranked',
    on: 'update of board_id, ready, priority, position',
    body: rankLabels('card_id = new.id and 1 in (old.ready, new.ready)'),
  },
];

/** The statements that make some triggers. */
function triggers(
  wanted: { name: string; on: string; table?: string; body: string }[],
  dialect: Database['dialect'],
): string[] {
  return wanted.flatMap(({ name, on, table = 'kanban_cards', body }) => {
    const trigger = `create trigger ${name} after ${on} on ${table} for each row`;
    return dialect === 'sqlite'
      ? [`${trigger} begin ${body} end`]
      : [
          `create function ${name}() returns trigger language plpgsql as $$ begin ${body} return null; end $$`,
          `${trigger} execute function ${name}()`,
        ];
  });
}

export const migrations: Migration[] = [
  {
    name: 'boards and cards',
    sql: ({ key, project, serial }) => `
      create table kanban_boards (
        id ${key} primary key, project_id ${project}, name text not null, description text not null,
        archived integer not null, revision integer not null, created_at bigint not null);
      create index kanban_boards_project on kanban_boards (project_id);

      create table kanban_zones (
        id ${key} primary key, project_id ${project}, board_id ${key} not null, name text not null,
        category text not null, x double precision not null, y double precision not null,
        width double precision not null, height double precision not null, card_limit integer, on_enter text,
        revision integer not null);
      create index kanban_zones_project on kanban_zones (project_id);

      create table kanban_cards (
        id ${key} primary key, project_id ${project}, number integer not null, board_id ${key} not null,
        zone_id ${key} not null, category text not null, position double precision not null,
        x double precision, y double precision, priority integer not null, archived integer not null,
        ready integer not null, holder text, holder_user_id text, lease_ms bigint, lease_until bigint,
        queue_zone_id text, claimants text not null, revision integer not null, created_at bigint not null,
        updated_at bigint not null, title text not null, labels text not null, assignee text, url text,
        criteria text not null, description text not null);
      create unique index kanban_cards_number on kanban_cards (project_id, number);
      create index kanban_cards_position on kanban_cards (project_id, position);
      create index kanban_cards_zone on kanban_cards (board_id, zone_id, position);
      create index kanban_cards_ready on kanban_cards (project_id, ready, priority, position) where ready = 1;
      create index kanban_cards_open on kanban_cards (project_id, number) where archived = 0 and category <> 'done';
      create index kanban_cards_leases on kanban_cards (project_id, lease_until) where lease_until is not null;

      create table kanban_tallies (
        project_id ${project}, board_id ${key} not null, zone_id ${key} not null, cards integer not null,
        ready integer not null, primary key (board_id, zone_id));
      create index kanban_tallies_project on kanban_tallies (project_id);

      create table kanban_labels (
        project_id ${project}, label ${key} not null, card_id ${key} not null, primary key (card_id, label));
      create index kanban_labels_label on kanban_labels (project_id, label, card_id);

      create table kanban_links (
        project_id ${project}, from_id ${key} not null, type ${key} not null, to_id ${key} not null,
        primary key (from_id, type, to_id));
      create index kanban_links_to on kanban_links (to_id, type, from_id);
      create index kanban_links_project on kanban_links (project_id);

      create table kanban_history (
        id ${serial}, project_id ${project}, card_id ${key} not null, at bigint not null, user_name text not null,
        actor text not null, action text not null, text text not null);
      create index kanban_history_card on kanban_history (card_id, id);
      create index kanban_history_project on kanban_history (project_id);

      create table kanban_placements (
        project_id ${project}, entity_type ${key} not null, entity_id ${key} not null, board_id ${key} not null,
        zone_id ${key} not null, title text not null, archived integer not null, x double precision,
        y double precision, owner_id text not null, viewers text, placed_at bigint not null,
        primary key (project_id, entity_type, entity_id));
      create index kanban_placements_board on kanban_placements (board_id, archived);

      create table kanban_origins (
        project_id ${project}, source ${key} not null, source_id ${key} not null, card_id ${key} not null,
        item_hash text not null, card_hash text not null, item_updated_at bigint, settled integer not null,
        primary key (project_id, source, source_id))`,

    async up(db): Promise<void> {
      for (const statement of triggers(TALLY_TRIGGERS, db.dialect)) await sql.raw(statement).execute(db);
    },
  },
  {
    // A home restored from a backup without the statements of `up` lacks the triggers, and has miscounted since.
    name: 'tallies that outlast a restore',
    sql: (_, dialect) =>
      [
        ...TALLY_TRIGGERS.map(({ name }) =>
          dialect === 'sqlite' ? `drop trigger if exists ${name}` : `drop function if exists ${name} cascade`,
        ),
        ...triggers(TALLY_TRIGGERS, dialect),
        'delete from kanban_tallies',
        `insert into kanban_tallies (project_id, board_id, zone_id, cards, ready)
         select project_id, board_id, zone_id, sum(1 - archived), sum(ready) from kanban_cards
         group by project_id, board_id, zone_id`,
      ].join(';\n'),
  },
  {
    name: 'look-ups by board, assignee and archive',
    sql: () => `
      drop index kanban_cards_open;
      create index kanban_cards_open on kanban_cards (board_id, number) where archived = 0 and category <> 'done';
      create index kanban_cards_ready_here on kanban_cards (board_id, ready, priority, position) where ready = 1;
      create index kanban_cards_assignee on kanban_cards (project_id, lower(assignee)) where assignee is not null;
      create index kanban_cards_archived on kanban_cards (project_id, archived, number) where archived = 1`,
  },
  {
    name: 'cards by category, board and label',
    sql: ({ key }, dialect) => `
      create index kanban_cards_category on kanban_cards (project_id, category, number) where archived = 0;
      create index kanban_cards_board on kanban_cards (board_id, number);
      alter table kanban_labels add column ready_on ${key};
      alter table kanban_labels add column priority integer;
      alter table kanban_labels add column position double precision;
      ${rankLabels('card_id in (select id from kanban_cards where ready = 1)')}
      create index kanban_labels_ready on kanban_labels (ready_on, label, priority, position) where ready_on is not null;
      ${triggers(LABEL_TRIGGERS, dialect).join(';\n')}`,
  },
  {
    // Unless this matches a column more than the index of all a board's cards, SQLite reads the finished ones too.
    name: 'look-ups of open cards',
    sql: () => `
      drop index kanban_cards_open;
      create index kanban_cards_open on kanban_cards (board_id, archived, number)
        where archived = 0 and category <> 'done'`,
  },
];

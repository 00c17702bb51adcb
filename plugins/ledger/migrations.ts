import type { Migration } from 'orrery/plugin';
import { marksOf, type Requirement } from './requirement.ts';

export const migrations: Migration[] = [
  {
    name: 'the record and its evidence',
    sql: ({ key, project }) => `
      create table ledger_entries (
        project_id ${project}, seq integer not null, number integer not null, hash text not null, body text not null,
        primary key (project_id, seq));
      create index ledger_entries_number on ledger_entries (project_id, number, seq);

      create table ledger_heads (project_id ${project}, seq integer not null, hash text not null, primary key (project_id));

      create table ledger_requirements (
        project_id ${project}, number integer not null, status text not null, kind text not null,
        priority integer not null, record text not null, primary key (project_id, number));

      create table ledger_files (
        project_id ${project}, number integer not null, target ${key} not null, primary key (project_id, number, target));
      create index ledger_files_target on ledger_files (project_id, target);
      create table ledger_links (
        project_id ${project}, number integer not null, type ${key} not null, target ${key} not null,
        own text not null, seen text not null, primary key (project_id, number, type, target));
      create index ledger_links_target on ledger_links (project_id, type, target);

      create table ledger_runs (
        project_id ${project}, suite ${key} not null, name ${key} not null, place ${key} not null, leaf ${key} not null,
        side integer not null, outcome text not null, at bigint not null, written bigint not null,
        message text not null, primary key (project_id, suite, name, place));
      create index ledger_runs_leaf on ledger_runs (project_id, leaf);

      create table ledger_proofs (
        project_id ${project}, number integer not null, suite ${key} not null, name ${key} not null,
        place ${key} not null, side integer not null, outcome text not null, at bigint not null, meaning text not null,
        files text not null, message text not null, primary key (project_id, number, suite, name, place));`,
  },
  {
    name: 'look-ups for imports and lists',
    sql: ({ key }) => `
      alter table ledger_requirements add column source ${key};
      alter table ledger_requirements add column origin ${key};
      alter table ledger_requirements add column wording ${key};
      create index ledger_requirements_source on ledger_requirements (project_id, source, number, status)
        where source is not null;
      create index ledger_requirements_origin on ledger_requirements (project_id, origin, number, source)
        where origin is not null;
      create index ledger_requirements_wording on ledger_requirements (project_id, wording, number, source)
        where wording is not null;
      create index ledger_requirements_list on ledger_requirements (project_id, number, status, kind, priority)`,
    async up(db): Promise<void> {
      const rows = await db.raw<{ project_id: string; number: number; record: string }>(
        `select project_id, number, record from ledger_requirements where record like '%"origin":%'`,
      );
      const update =
        'update ledger_requirements set source = ?, origin = ?, wording = ? where project_id = ? and number = ?';
      for (const { project_id, number, record } of rows) {
        const { source, origin, wording } = marksOf(JSON.parse(record) as Requirement);
        await db.raw(update, [source, origin, wording, project_id, number]);
      }
    },
  },
  {
    // Unless these hold the number too, SQLite would rather read all of a project's rows from the primary key.
    name: 'look-ups by target',
    sql: () => `
      drop index ledger_links_target;
      create index ledger_links_target on ledger_links (project_id, type, target, number);
      drop index ledger_files_target;
      create index ledger_files_target on ledger_files (project_id, target, number)`,
  },
  {
    name: 'look-ups by time',
    sql: () => `
      alter table ledger_entries add column at bigint not null default 0;
      create index ledger_entries_at on ledger_entries (project_id, at, seq)`,
    async up(db): Promise<void> {
      const rows = await db.raw<{ project_id: string; seq: number; start: string }>(
        'select project_id, seq, substr(body, 1, 60) as start from ledger_entries',
      );
      const update = 'update ledger_entries set at = ? where project_id = ? and seq = ?';
      for (const { project_id, seq, start } of rows)
        await db.raw(update, [Number(/"at":(\d+)/.exec(start)?.[1] ?? 0), project_id, seq]);
    },
  },
  {
    name: 'requirements by status',
    sql: () => 'create index ledger_requirements_status on ledger_requirements (project_id, status, number)',
  },
];

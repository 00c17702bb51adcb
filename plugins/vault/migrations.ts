import { batches, type Database, type Migration } from 'orrery/plugin';
import { refile } from './facets.ts';
import type { Tables } from './tables.ts';

export const migrations: Migration[] = [
  {
    name: 'notes',
    sql: ({ key, project, serial, bytes }) => {
      const note = `${key} references vault_notes (id) on delete cascade`;
      const version = `
        revision integer not null, title text not null, title_key ${key} not null, kind text not null,
        tags text not null, files text not null, state text not null, successor_id ${key},
        updated_at bigint not null, user_name text not null, actor text not null, chars integer not null,
        properties text not null`;
      return `
        create table vault_notes (
          id ${key} primary key, project_id ${project}, space ${key} not null, created_at bigint not null,
          embedded ${key} not null, ${version}, body text not null
        );
        create unique index vault_notes_title on vault_notes (space, title_key);
        create index vault_notes_recent on vault_notes (space, state, updated_at, title_key);
        create index vault_notes_anchored on vault_notes (space, state, updated_at, title_key) where files <> '[]';
        create index vault_notes_project on vault_notes (project_id);
        create index vault_notes_embedded on vault_notes (embedded);
        create index vault_notes_successor on vault_notes (successor_id) where successor_id is not null;
        create table vault_revisions (
          note_id ${note}, change text not null, user_id text not null, ${version}, body text,
          primary key (note_id, revision)
        );
        create table vault_links (
          seq ${serial}, from_id ${note} not null, to_id ${note}, from_space ${key} not null, to_space ${key} not null,
          relation ${key} not null, target text, target_key ${key}, created_at bigint not null, removed_at bigint
        );
        create index vault_links_from on vault_links (from_id, seq);
        create index vault_links_to on vault_links (to_id, seq);
        create index vault_links_pair on vault_links (from_id, to_id);
        create index vault_links_waiting on vault_links (target_key, to_id) where to_id is null;
        create table vault_vectors (
          seq ${serial}, note_id ${note} not null unique, space ${key} not null, model ${key} not null,
          vector ${bytes} not null
        );
        create index vault_vectors_space on vault_vectors (space, model, seq);
        create table vault_imports (
          note_id ${note} not null, space ${key} not null, item ${key} not null, item_hash text not null,
          revision integer not null, primary key (space, item)
        );
        create index vault_imports_note on vault_imports (note_id)`;
    },
  },
  {
    name: 'notes by kind and tag',
    sql: ({ key, project }, dialect) => `
      create table vault_tallies (
        project_id ${project}, space ${key} not null, facet ${key} not null, state ${key} not null,
        notes integer not null, primary key (space, facet, state)
      );
      create index vault_tallies_project on vault_tallies (project_id);
      create table vault_facets (
        space ${key} not null, facet ${key} not null, state ${key} not null, updated_at bigint not null,
        title_key ${key} not null, primary key (space, facet, state, updated_at, title_key),
        foreign key (space, facet, state) references vault_tallies (space, facet, state) on delete cascade
      ) ${dialect === 'sqlite' ? 'without rowid' : ''}`,
    async up(store): Promise<void> {
      const db = store as unknown as Database<Tables>;
      const columns = ['space', 'state', 'updated_at', 'title_key', 'kind', 'tags'] as const;
      for (const rows of batches(await db.selectFrom('vault_notes').select(columns).execute())) {
        const notes = rows.map((row) => ({ ...row, tags: JSON.parse(row.tags) as string[] }));
        await refile(db, notes);
      }
    },
  },
];

import type { Generated } from 'orrery/plugin';
import type { State } from './note.ts';

/** What a note and each of its revisions both record. `tags`, `files` and `properties` are JSON. */
export interface VersionRow {
  revision: number;
  title: string;
  title_key: string;
  kind: string;
  tags: string;
  files: string;
  properties: string;
  state: State;
  successor_id: string | null;
  updated_at: number;
  user_name: string;
  actor: string;
  chars: number;
}

/** `space` is a project's id, or `user:<id>` for a private note. */
export type NoteRow = VersionRow & { id: string; space: string; created_at: number };

export interface LinkRow {
  seq: Generated<number>;
  from_id: string;
  /** Null while a `[[Title]]` waits for its note. */
  to_id: string | null;
  from_space: string;
  to_space: string;
  relation: string;
  /** For a `[[Title]]`, the title as written and its key. Null for a link made with `vault_link`. */
  target: string | null;
  target_key: string | null;
  created_at: number;
  removed_at: number | null;
}

export interface Tables {
  /** `embedded` names the model whose vector is up to date, or is empty. */
  vault_notes: NoteRow & { project_id: string | null; embedded: string; body: string };
  /**
   * A body is copied here only when it is replaced. A revision without one is the first `chars` characters of the next
   * body that was kept, or of the note's own, so an append stores nothing twice.
   */
  vault_revisions: VersionRow & { note_id: string; change: string; user_id: string; body: string | null };
  /** For each kind and tag, its notes in the order of a list. A space and a title's key name the note. */
  vault_facets: Pick<NoteRow, 'space' | 'state' | 'updated_at' | 'title_key'> & { facet: string };
  /** How many notes have each facet. */
  vault_tallies: { project_id: string | null; space: string; facet: string; state: State; notes: number };
  vault_links: LinkRow;
  vault_vectors: { seq: Generated<number>; note_id: string; space: string; model: string; vector: Uint8Array };
  /** Where an imported note came from, and what the item and the note were like then. */
  vault_imports: { note_id: string; space: string; item: string; item_hash: string; revision: number };
}

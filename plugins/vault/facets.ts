import { among, type Database, insertAll } from 'orrery/plugin';
import type { Head, State } from './note.ts';
import { projectOf } from './spaces.ts';
import type { Tables } from './tables.ts';

/** The facet that every note has. It is only counted, since `vault_notes` has all notes in order. */
export const ANY = '';

export type Filed = Pick<Head, 'space' | 'state' | 'updated_at' | 'title_key' | 'kind' | 'tags'>;

/** What a list can be narrowed to: a kind, and each tag as JSON spells it. Give them in their stored form. */
export function facetsOf({ kind, tags }: { kind?: string | undefined; tags: string[] }): string[] {
  return [...(kind === undefined ? [] : [`kind:${kind}`]), ...tags.map((tag) => JSON.stringify(tag))];
}

/** Keeps `vault_facets` and `vault_tallies` in step with notes that came, and one that went or was replaced. */
export async function refile(db: Database<Tables>, added: readonly Filed[], gone?: Filed): Promise<void> {
  const changes = new Map<string, Tables['vault_tallies']>();
  const count = (note: Filed, by: number): void => {
    const { space, state } = note;
    for (const facet of [ANY, ...facetsOf(note)]) {
      const key = `${space} ${state} ${facet}`;
      const notes = (changes.get(key)?.notes ?? 0) + by;
      changes.set(key, { project_id: projectOf(space), space, facet, state, notes });
    }
  };
  if (gone) count(gone, -1);
  for (const note of added) count(note, 1);
  const changed = [...changes.values()].filter(({ notes }) => notes !== 0);
  const adding = 'on conflict (space, facet, state) do update set notes = vault_tallies.notes + excluded.notes';
  await insertAll(db, 'vault_tallies', changed, adding);

  if (gone) {
    const facets = facetsOf(gone);
    const own = `space = ? and state = ? and facet in (${facets.map(() => '?').join()})`;
    const values = [gone.space, gone.state, ...facets];
    const entries = `delete from vault_facets where ${own} and updated_at = ? and title_key = ?`;
    await db.raw(entries, [...values, gone.updated_at, gone.title_key]);
    // An empty tally would keep a purged note's tag.
    if (changed.length > 0) await db.raw(`delete from vault_tallies where ${own} and notes = 0`, values);
  }
  const rows = added.flatMap((note) => {
    const { space, state, updated_at, title_key } = note;
    return facetsOf(note).map((facet) => ({ space, facet, state, updated_at, title_key }));
  });
  await insertAll(db, 'vault_facets', rows);
}

/** Of some facets, the one that the fewest notes in these spaces and states have, and how many that is. */
export async function rarestOf(
  db: Database<Tables>,
  facets: string[],
  spaces: string[],
  states: readonly State[],
): Promise<{ facet: string; notes: number }> {
  const wanted = facets.length > 0 ? facets : [ANY];
  const tallies = await db
    .selectFrom('vault_tallies')
    .select(['facet', 'notes'])
    .where('space', 'in', spaces)
    .where(among(db, 'facet', wanted))
    .where('state', 'in', states)
    .execute();
  return wanted
    .map((facet) => ({ facet, notes: tallies.reduce((sum, row) => sum + (row.facet === facet ? row.notes : 0), 0) }))
    .reduce((rarest, other) => (other.notes < rarest.notes ? other : rarest));
}

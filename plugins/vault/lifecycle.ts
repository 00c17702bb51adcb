import { Database, Events, inject, invalid, OrreryError } from 'orrery/plugin';
import { Editor } from './editor.ts';
import { announce } from './events.ts';
import { refile } from './facets.ts';
import { Links } from './links.ts';
import type { Tables } from './tables.ts';
import { type Head, named, type Note } from './note.ts';
import { Notes } from './notes.ts';
import { appended } from './passages.ts';
import { Keywords } from './search/keywords.ts';
import { scopeOf } from './spaces.ts';

/** Refuses to edit a note that nobody would find. */
export function requireActive<Subject extends Head>(note: Subject): Subject {
  if (note.state === 'active') return note;
  const advice = note.successor_id ? `Use its successor, ${note.successor_id}, or bring it` : 'Bring it';
  const message = `${named(note)} is ${note.state}. ${advice} back with vault_restore.`;
  throw new OrreryError('conflict', message, { state: note.state, superseded_by: note.successor_id });
}

/** The ways in which a note ends. The caller holds a transaction. */
export class Lifecycle {
  constructor(
    @inject(Database) private readonly db: Database<Tables>,
    @inject(Events) private readonly events: Events,
    @inject(Notes) private readonly notes: Notes,
    @inject(Editor) private readonly editor: Editor,
    @inject(Links) private readonly links: Links,
    @inject(Keywords) private readonly keywords: Keywords,
  ) {}

  /** Both must be of one scope: else a team's note would point to a private one, or a private text would be shared. */
  async supersede(old: Note, successor: Head): Promise<void> {
    if (old.space !== successor.space) {
      const message = `${named(old)} has scope ${scopeOf(old)}. Only a note of the same scope can replace it.`;
      throw invalid(message);
    }
    await this.editor.revise(requireActive(old), 'superseded', { state: 'superseded', successor_id: successor.id });
  }

  /** Gives `into` the text, tags, anchors and links of `from`, which it supersedes. */
  async merge(from: Note, into: Note): Promise<Note> {
    if (from.id === into.id) {
      throw invalid(`from and into are both ${named(from)}. Name two notes.`);
    }
    await this.supersede(from, requireActive(into));
    await this.links.move(from, into);
    // Two anchors of one file stay where they differ, so that the stale half of the text is still marked.
    const anchors = new Map([...into.files, ...from.files].map((anchor) => [JSON.stringify(anchor), anchor]));
    return this.editor.revise(into, 'merged', {
      body: appended(into.body, `\n## ${from.title}\n\n${from.body}`),
      tags: [...into.tags, ...from.tags],
      files: [...anchors.values()],
    });
  }

  /** Deletes a note with its history, links, vector and index entry. The notes that it superseded become archived. */
  async purge(note: Head): Promise<void> {
    const earlier = await this.db.selectFrom('vault_notes').select('id').where('successor_id', '=', note.id).execute();
    for (const { id } of earlier)
      await this.editor.revise(await this.notes.read(id), 'archived', { state: 'archived' });
    await this.links.release(note);
    // Read anew, since an import can make a note its own successor.
    await refile(this.db, [], await this.notes.find(note.id));
    await this.db.deleteFrom('vault_notes').where('id', '=', note.id).execute();
    await this.keywords.remove(note);
    await announce(this.events, 'purged', [note], { note_id: note.id });
  }
}

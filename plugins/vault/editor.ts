import { randomUUID } from 'node:crypto';
import { currentCall, Database, Events, inject, insertAll, invalid, limits, OrreryError, paced } from 'orrery/plugin';
import { announce } from './events.ts';
import { refile } from './facets.ts';
import type { Revision } from './history.ts';
import { Links } from './links.ts';
import type { Tables, VersionRow } from './tables.ts';
import { cleanTags, type Content, MAX, named, type Note, cleanName, type Scope, SCOPES, titleKey } from './note.ts';
import { Notes } from './notes.ts';
import { Embedder } from './search/embedder.ts';
import { Keywords } from './search/keywords.ts';
import { projectOf, scopeOf, spaceOf } from './spaces.ts';

export type Change =
  'created' | 'updated' | 'appended' | 'confirmed' | 'merged' | 'superseded' | 'archived' | 'restored';

/** What a write sets. What is left out stays as it is. */
export type Patch = { [Field in keyof Content]?: Content[Field] | undefined };

/** A revision that was made elsewhere. */
export type PastRevision = Omit<Revision, 'note_id' | 'user_id' | 'title_key' | 'revision'>;

/** A note that is yet to be stored. `past` is its history, oldest first, of which the last must be this content. */
export interface Draft {
  scope: Scope;
  content: Content;
  past?: PastRevision[];
}

/** New lines without any of these can neither make a link, nor close a code span or Markdown link around an old one. */
const LINK_SIGNS = /[\]`)]/;

const BLANK: Content = {
  ...{ title: '', body: '', kind: 'note', tags: [], files: [], properties: '' },
  ...{ state: 'active', successor_id: null },
};

/** `content` after a patch, in its stored form, or an error for one that breaks a limit. */
export function patched(patch: Patch, content: Content = BLANK): Content {
  const { title = content.title, body = content.body, kind = content.kind, tags = content.tags } = patch;
  const { files = content.files, properties = content.properties, state = content.state } = patch;
  const next: Content = {
    title: cleanName(title),
    body: body.toWellFormed(),
    kind: titleKey(kind) || BLANK.kind,
    tags: cleanTags(tags),
    files,
    properties,
    state,
    successor_id: state === 'superseded' ? (patch.successor_id ?? content.successor_id) : null,
  };
  if (!next.title) throw invalid('The title is blank. Give the note a title.');
  const excess = [
    next.title.length > MAX.titleChars && `a title of ${MAX.titleChars} characters`,
    Buffer.byteLength(body) > limits.textBytes && `a body of ${limits.textBytes} bytes (limits.textBytes)`,
    [next.kind, ...next.tags].some((word) => word.length > MAX.wordChars) &&
      `${MAX.wordChars} characters in a kind or tag`,
    next.tags.length > MAX.tags && `${MAX.tags} tags`,
    files.length > MAX.anchors && `${MAX.anchors} files`,
  ].find(Boolean);
  if (excess) throw new OrreryError('too_large', `A note has at most ${excess}. Shorten it, or split it in two.`);
  return next;
}

function versionOf(note: Omit<PastRevision, 'change' | 'body'>, revision: number): VersionRow {
  const { title, kind, properties, state, successor_id, updated_at, user_name, actor, chars } = note;
  const [title_key, tags, files] = [titleKey(title), JSON.stringify(note.tags), JSON.stringify(note.files)];
  return {
    revision,
    title,
    title_key,
    kind,
    tags,
    files,
    properties,
    state,
    successor_id,
    updated_at,
    user_name,
    actor,
    chars,
  };
}

function revisionOf(note_id: string, number: number, revision: PastRevision): Tables['vault_revisions'] {
  const { change, body } = revision;
  return { note_id, change, body, user_id: currentCall().caller.userId, ...versionOf(revision, number) };
}

/** The one way that a note is written: with its revision, links, indexes and event. The caller holds a transaction. */
export class Editor {
  constructor(
    @inject(Database) private readonly db: Database<Tables>,
    @inject(Events) private readonly events: Events,
    @inject(Notes) private readonly notes: Notes,
    @inject(Links) private readonly links: Links,
    @inject(Keywords) private readonly keywords: Keywords,
    @inject(Embedder) private readonly embedder: Embedder,
  ) {}

  async create(scope: Scope, patch: Patch): Promise<Note> {
    const content = patched(patch);
    await this.claim(spaceOf(scope), content.title);
    const [note] = await this.store([{ scope, content }]);
    return this.publish(note!, 'created');
  }

  /**
   * Stores notes under titles that are known to be free, for an import, which must pass them to {@link imported} in the
   * same transaction.
   */
  async store(drafts: readonly Draft[]): Promise<Note[]> {
    const [rows, history] = [[] as Tables['vault_notes'][], [] as Tables['vault_revisions'][]];
    const notes = await paced(drafts, ({ scope, content, past = [] }): Note => {
      const [id, space] = [randomUUID(), spaceOf(scope)];
      const revisions =
        past.length > 0 ? past : [Object.assign(this.signed(content, 0), { change: 'created', body: null })];
      const row = {
        id,
        space,
        created_at: revisions[0]!.updated_at,
        ...versionOf(revisions.at(-1)!, revisions.length),
      };
      rows.push({ body: content.body, project_id: projectOf(space), embedded: '', ...row });
      revisions.forEach((revision, at) => history.push(revisionOf(id, at + 1, revision)));
      return Object.assign(row, content);
    });
    await insertAll(this.db, 'vault_notes', rows);
    await insertAll(this.db, 'vault_revisions', history);
    await refile(this.db, notes);
    await this.links.welcome(notes);
    for (const note of notes) if (note.body.includes('[[')) await this.links.follow(note);
    return notes;
  }

  /** Indexes and announces many stored notes at once. */
  async imported(notes: Note[]): Promise<void> {
    await this.keywords.add(notes);
    for (const scope of SCOPES) {
      const own = notes.filter((note) => scopeOf(note) === scope);
      if (own.length > 0) await announce(this.events, 'imported', own, { count: own.length });
    }
    this.embedder.wake();
  }

  /** Makes the next revision of a note. */
  async revise(before: Note, change: Change, patch: Patch): Promise<Note> {
    const content = patched(patch, before);
    const renamed = titleKey(content.title) !== before.title_key;
    if (renamed) await this.claim(before.space, content.title);
    if (!content.body.startsWith(before.body)) {
      const keep = 'update vault_revisions set body = ? where note_id = ? and revision = ?';
      await this.db.raw(keep, [before.body, before.id, before.revision]);
    }
    const signed = this.signed(content, before.updated_at);
    const version = versionOf(signed, before.revision + 1);
    const reworded = content.body !== before.body || content.title !== before.title;
    await this.db
      .updateTable('vault_notes')
      .set({ ...version, ...(reworded && { body: content.body, embedded: '' }) })
      .where('id', '=', before.id)
      .execute();
    await insertAll(this.db, 'vault_revisions', [
      revisionOf(before.id, version.revision, { ...signed, change, body: null }),
    ]);
    const note = { ...before, ...version, ...content };
    await refile(this.db, [note], before);
    if (renamed) await this.links.welcome([note]);
    const sameLinks = change === 'appended' && !LINK_SIGNS.test(content.body.slice(before.body.length));
    if ((reworded && !sameLinks) || change === 'restored') await this.links.follow(note);
    return this.publish(note, change);
  }

  /** Times never go back within a note, even if the clock does, so that `asOf` finds one revision. */
  private signed(content: Content, notBefore: number): Omit<PastRevision, 'change' | 'body'> {
    const { userName, actor } = currentCall().caller;
    const updated_at = Math.max(Date.now(), notBefore);
    return { user_name: userName, actor, updated_at, chars: content.body.length, ...content };
  }

  private async claim(space: string, title: string): Promise<void> {
    const holder = await this.notes.titled(space, title);
    if (!holder) return;
    const advice =
      holder.state === 'active'
        ? 'Change that note with vault_update or vault_append'
        : `That note is ${holder.state}: bring it back with vault_restore`;
    const message = `The title is taken by ${named(holder)}. ${advice}, or choose another title.`;
    throw new OrreryError('conflict', message, { note_id: holder.id, revision: holder.revision });
  }

  private async publish(note: Note, change: Change): Promise<Note> {
    await this.keywords.index(note);
    await announce(this.events, change, [note], { note_id: note.id, revision: note.revision, state: note.state });
    this.embedder.wake();
    return note;
  }
}

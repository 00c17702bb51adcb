import { type Content, postingsOf, type Segment } from './segment.ts';
import { loadSegments } from './segment-file.ts';

/** What a content counts for against the store's limits. Its key and outline cost memory however short it is. */
export const weightOf = ({ size }: Content): number => size + 1024;

/** A content in a store. It keeps its identity when a merge moves it. */
export interface Stored {
  /** Small and never reused, so that it can index an array. */
  readonly id: number;
  readonly content: Content;
  shelf: Shelf;
  /** The index of its first chunk in its segment. */
  firstChunk: number;
}

/** A segment in a store. */
export interface Shelf {
  readonly segment: Segment;
  /** The id of each chunk's content, or 0 where an earlier segment has that content too. */
  readonly chunkOwner: Uint32Array;
  readonly bytes: number;
}

/** The analysed contents of one project, which all its worktrees share. */
export class Store {
  readonly shelves = new Set<Shelf>();
  /** One more than the highest id. */
  ids = 1;
  private readonly byKey = new Map<string, Stored>();

  constructor(readonly folder: string) {}

  async load(): Promise<void> {
    for await (const segment of loadSegments(this.folder)) this.add(segment);
  }

  /** The weight of all its contents. */
  get bytes(): number {
    return [...this.shelves].reduce((sum, { bytes }) => sum + bytes, 0);
  }

  get(key: string): Stored | undefined {
    return this.byKey.get(key);
  }

  /** The ids of the contents that have a term. */
  holding(term: number): Set<number> {
    const ids = new Set<number>();
    for (const { segment, chunkOwner } of this.shelves)
      for (const posting of postingsOf(segment, term)) ids.add(chunkOwner[posting >>> 8]!);
    return ids;
  }

  /** Adds a segment, in place of those that it was merged from. */
  add(segment: Segment, replaced: readonly Shelf[] = []): void {
    for (const shelf of replaced) this.shelves.delete(shelf);
    const bytes = segment.contents.reduce((sum, content) => sum + weightOf(content), 0);
    const shelf: Shelf = { segment, chunkOwner: new Uint32Array(segment.chunkContent.length), bytes };
    let chunk = 0;
    segment.contents.forEach((content, at) => {
      const firstChunk = chunk;
      while (segment.chunkContent[chunk] === at) chunk++;
      const known = this.byKey.get(content.key);
      if (known && this.shelves.has(known.shelf)) return;
      const stored = known
        ? Object.assign(known, { shelf, firstChunk })
        : { id: this.ids++, content, shelf, firstChunk };
      segment.contents[at] = stored.content;
      this.byKey.set(content.key, stored);
      shelf.chunkOwner.fill(stored.id, firstChunk, chunk);
    });
    this.shelves.add(shelf);
  }

  /** Forgets contents that a merge is about to leave out, so that no file can come to depend on them. */
  forget(keys: Iterable<string>): void {
    for (const key of keys) this.byKey.delete(key);
  }
}

import { type Log, messageOf, OrreryError } from 'orrery/plugin';
import type { Built } from '../parse.worker.ts';
import type { Threads } from '../threads.ts';
import type { Source } from './contents.ts';
import { deleteSegment } from './segment-file.ts';
import { type Shelf, type Store, weightOf } from './store.ts';

const SMALL_BYTES = 128 * 1024;
const MAX_SMALL = 24;
/** Contents that no open worktree has are kept, for branch switches, until they outweigh the rest by this much. */
const SPARE_BYTES = 32 * 2 ** 20;

/** Fills a store, and keeps its segments few and its size bounded. */
export class Intake {
  private readonly underway = new Map<string, Promise<void>>();
  private tidying = false;
  private checkedBytes = SPARE_BYTES;

  constructor(
    private readonly store: Store,
    private readonly threads: Threads,
    private readonly log: Log,
    private readonly signal: AbortSignal,
  ) {}

  /** Analyses the sources that the store lacks, and returns how many those were. */
  async take(sources: readonly Source[]): Promise<number> {
    const lacking = new Map(sources.filter(({ key }) => !this.store.get(key)).map((source) => [source.key, source]));
    const others = new Set([...lacking.keys()].flatMap((key) => this.underway.get(key) ?? []));
    const fresh = [...lacking.values()].filter(({ key }) => !this.underway.has(key));
    const building = this.build(fresh, true);
    for (const { key } of fresh) this.underway.set(key, building);
    await Promise.all([building, ...others]).finally(() => fresh.forEach(({ key }) => this.underway.delete(key)));
    return fresh.length;
  }

  /** Merges the small segments that edits leave, or drops unused contents. `inUse` gives `undefined` while indexing. */
  async tidy(inUse: () => Set<string> | undefined): Promise<void> {
    if (this.tidying) return;
    this.tidying = true;
    try {
      const small = [...this.store.shelves].filter(({ bytes }) => bytes < SMALL_BYTES);
      if (small.length > MAX_SMALL) await this.merge(small.slice(0, 2 * MAX_SMALL), new Set());
      if (this.store.bytes > this.checkedBytes + SPARE_BYTES / 8) await this.shed(inUse);
    } catch (error) {
      if (!this.signal.aborted) this.log.warn('Could not compact the code index', { error: messageOf(error) });
    } finally {
      this.tidying = false;
    }
  }

  private async shed(inUse: () => Set<string> | undefined): Promise<void> {
    for (const shelf of Array.from(this.store.shelves)) {
      const used = inUse();
      if (!used) return;
      const usedBytes = [...used]
        .flatMap((key) => this.store.get(key) ?? [])
        .reduce((sum, { content }) => sum + weightOf(content), 0);
      if (this.store.bytes < 2 * usedBytes + SPARE_BYTES) break;
      const unused = shelf.segment.contents.map(({ key }) => key).filter((key) => !used.has(key));
      if (unused.length) await this.merge([shelf], new Set(unused));
    }
    this.checkedBytes = this.store.bytes;
  }

  private async merge(shelves: Shelf[], dropped: Set<string>): Promise<void> {
    const { store, signal } = this;
    const segments = shelves.map(({ segment }) => segment);
    store.forget(dropped);
    this.add(await this.threads.parsers.run('merge', { segments, dropped, folder: store.folder }, { signal }), shelves);
    await Promise.all(segments.map(({ id }) => deleteSegment(store.folder, id)));
  }

  /** A batch that ends its thread is halved until the file at fault is alone, and that file is then not parsed. */
  private async build(sources: Source[], parse: boolean): Promise<void> {
    if (!sources.length) return;
    const { store, signal } = this;
    try {
      this.add(await this.threads.parsers.run('build', { sources, parse, folder: store.folder }, { signal }));
    } catch (error) {
      if (signal.aborted || !parse || (error instanceof OrreryError && !error.data?.limit)) throw error;
      this.log.warn('Parsing failed', { files: sources.length, error: messageOf(error) });

      if (sources.length === 1) return this.build(sources, false);
      await this.build(sources.slice(0, sources.length >> 1), true);
      await this.build(sources.slice(sources.length >> 1), true);
    }
  }

  private add({ segment, unsaved }: Built, replaced?: Shelf[]): void {
    if (unsaved) this.log.warn('Could not save a part of the code index', { error: unsaved });
    this.store.add(segment, replaced);
  }
}

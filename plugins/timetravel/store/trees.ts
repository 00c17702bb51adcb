import { parentOf } from 'orrery/plugin';
import type { Omission } from '../views.ts';
import { type Entry, isFolder, same, type Step } from './entries.ts';
import type { Objects } from './objects.ts';

const CACHED_ENTRIES = 100_000;
/** Each checkpoint adds new versions of the folders that it touched, and the old ones are seldom read again. */
const CACHED_MS = 60_000;

type Children = ReadonlyMap<string, Entry>;
type Row = [name: string, kind: Entry['kind'], mode: number, size: number, hash: string];

/** From one root to another: everywhere, or within `paths` and the folders that those need. */
export interface Way {
  from: string | undefined;
  to: string;
  paths?: readonly string[] | undefined;
}

const NONE: Children = new Map();

/** The entry of a whole tree, from its address. No address is the empty tree. */
export function rootOf(hash: string | undefined): Entry {
  return { kind: 'folder', mode: 0, size: 0, hash: hash ?? '' };
}

function inside(folder: string, name: string): string {
  return folder ? `${folder}/${name}` : name;
}

/** Folder listings as objects that name each other, so that checkpoints share every folder that did not change. */
export class Trees {
  private readonly cache = new Map<string, Children>();
  private cached = 0;
  private clearedAt = performance.now();

  constructor(private readonly objects: Objects) {}

  /** What is in a folder. Anything else has no children. */
  children(folder: Entry | undefined): Children {
    if (folder?.kind !== 'folder' || !folder.hash) return NONE;
    const known = this.cache.get(folder.hash);
    if (known) return known;
    const rows = JSON.parse(this.objects.get(folder.hash).toString()) as Row[];
    return this.remember(
      folder.hash,
      new Map(rows.map(([name, kind, mode, size, hash]) => [name, { kind, mode, size, hash }])),
    );
  }

  /** The entry at a path. */
  at(root: string | undefined, path: string): Entry | undefined {
    const names = path ? path.split('/') : [];
    return names.reduce<Entry | undefined>((entry, name) => this.children(entry).get(name), rootOf(root));
  }

  /** Stores a tree that is `root` with these paths set or removed. A folder that is set keeps its children. */
  rewrite(root: string | undefined, edits: ReadonlyMap<string, Entry | undefined>): Entry {
    const touched = new Map<string, Set<string>>();
    for (const edited of edits.keys()) {
      for (let path = edited, known = false; path && !known; path = parentOf(path)) {
        const siblings = touched.get(parentOf(path));
        known = !!siblings;
        touched.set(parentOf(path), (siblings ?? new Set<string>()).add(path));
      }
    }
    const rebuild = (folder: string, old: Entry | undefined, mode: number): Entry => {
      const children = new Map(this.children(old));
      for (const path of touched.get(folder) ?? []) {
        const name = path.slice(path.lastIndexOf('/') + 1);
        const entry = edits.has(path) ? edits.get(path) : children.get(name);
        if (!entry) children.delete(name);
        else children.set(name, isFolder(entry) ? rebuild(path, children.get(name), entry.mode) : entry);
      }
      return this.store(children, mode);
    };
    return rebuild('', rootOf(root), 0);
  }

  /** The steps from one tree to another. */
  differences({ from, to, paths }: Way): Step[] {
    const steps: Step[] = [];
    const named = new Set(paths ?? ['']);
    const leading = new Set<string>();
    for (const path of named) for (let up = parentOf(path); up; up = parentOf(up)) leading.add(up);

    const compare = (folder: string, a: Entry | undefined, b: Entry | undefined, whole: boolean): void => {
      if (a?.hash === b?.hash && isFolder(a) === isFolder(b)) return;
      const [olds, news] = [this.children(a), this.children(b)];
      for (const name of [...new Set([...olds.keys(), ...news.keys()])].sort()) {
        const [path, before, after] = [inside(folder, name), olds.get(name), news.get(name)];
        const wanted = whole || named.has(path);
        if (!wanted && !leading.has(path)) continue;
        const opaque = before?.kind === 'skipped' || after?.kind === 'skipped';
        const needed = wanted || opaque || (isFolder(after) && !isFolder(before));
        if (needed && !same(before, after)) steps.push({ path, before, after });
        if (!opaque) compare(path, before, after, wanted);
      }
    };
    compare('', rootOf(from), rootOf(to), named.has(''));
    return steps;
  }

  /** The entries below a folder whose content is not held. */
  skipped(folder: Entry, at = ''): Omission[] {
    return [...this.children(folder)].flatMap(([name, entry]) => {
      if (entry.kind === 'skipped') return [{ path: inside(at, name), reason: entry.hash }];
      return isFolder(entry) && entry.size ? this.skipped(entry, inside(at, name)) : [];
    });
  }

  private store(children: Children, mode: number): Entry {
    const rows = [...children].map(([name, entry]): Row => [name, entry.kind, entry.mode, entry.size, entry.hash]);
    rows.sort(([a], [b]) => (a < b ? -1 : 1));
    const hash = this.objects.put(Buffer.from(JSON.stringify(rows)));
    const size = rows.reduce(
      (sum, [, kind, , below]) => sum + (kind === 'folder' ? below : Number(kind === 'skipped')),
      0,
    );
    this.remember(hash, children);
    return { kind: 'folder', mode, size, hash };
  }

  private remember(hash: string, children: Children): Children {
    if ((this.cached += children.size + 1) > CACHED_ENTRIES || performance.now() > this.clearedAt + CACHED_MS) {
      this.cache.clear();
      this.cached = children.size;
      this.clearedAt = performance.now();
    }
    this.cache.set(hash, children);
    return children;
  }
}

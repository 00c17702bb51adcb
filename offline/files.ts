import {
  appendFileSync,
  type Dirent,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { open } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { packageRoot } from '../core/endpoint/package.ts';
import type { FileLine } from './format.ts';

const CHUNK_BYTES = 2 ** 20;
/** What SQLite keeps beside a database. */
const SIDE_FILES = ['-wal', '-shm', '-journal'];
/** All pages in one step, since a write between two steps starts the copy over. */
const ALL_PAGES = 2 ** 31 - 1;

/** Throws `error` unless `path` is gone, as it may be at any moment while the server runs. */
function unlessGone(path: string, error: unknown): void {
  if (existsSync(path)) throw error;
}

function entriesOf(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch (error) {
    return (unlessGone(folder, error), []);
  }
}

/** The regular files under a folder of the home, without those in a folder that `skip` names. */
function filesIn(home: string, folder: string, skip: (folder: string) => boolean): string[] {
  if (skip(folder)) return [];
  return entriesOf(join(home, folder)).flatMap((entry) => {
    const path = `${folder}/${entry.name}`;
    return entry.isDirectory() ? filesIn(home, path, skip) : entry.isFile() ? [path] : [];
  });
}

/**
 * What the home's owner wrote: the settings, the plugins, and the folder named for a plugin, such as `recipes`. With them
 * goes the id by which projects name their server.
 */
export function ownFiles(home: string): string[] {
  const plugins = [packageRoot(), home].flatMap((root) => entriesOf(join(root, 'plugins')).map(({ name }) => name));
  const folders = entriesOf(home)
    .filter((entry) => !entry.isFile() && ['plugins', ...plugins].includes(entry.name))
    .filter(({ name }) => !['backups', 'cache', 'logs', 'tenants'].includes(name));
  const skip = (folder: string): boolean => /\/(node_modules|\.git)$/.test(folder);
  return ['settings.json', 'server-id', ...folders.flatMap(({ name }) => filesIn(home, name, skip))];
}

/** What a tenant's plugins have stored, apart from git's working trees and folders marked `.nobackup`. A service's data describes running processes. */
export function dataFiles(home: string, tenant: string): string[] {
  const root = `tenants/${tenant}/data`;
  const skip = (folder: string): boolean =>
    (dirname(folder) === root && folder.endsWith('-service')) ||
    ['.git', '.nobackup'].some((mark) => existsSync(join(home, folder, mark)));
  return filesIn(home, root, skip);
}

/** Copies a SQLite database as it is at one moment. False for any other file, and for one too damaged to open. */
async function snapshot(file: string, copy: string): Promise<boolean> {
  writeFileSync(copy, '', { mode: 0o600 });
  let db: Sqlite.Database | undefined;
  try {
    db = new Sqlite(file, { fileMustExist: true });
    if (db.pragma('page_count', { simple: true }) === 0) return false;
    await db.backup(copy, { progress: () => ALL_PAGES });
    return true;
  } catch (error) {
    if (/^SQLITE_(NOTADB|CORRUPT)/.test((error as NodeJS.ErrnoException).code ?? '')) return false;
    throw error;
  } finally {
    db?.close();
  }
}

/** The lines that hold these files of the home. `scratch` is a path for the copy of one database at a time. */
export async function* fileLines(home: string, paths: string[], scratch: string): AsyncGenerator<FileLine> {
  const sideFiles = new Set(paths.flatMap((path) => SIDE_FILES.map((suffix) => path + suffix)));
  for (const path of paths) {
    const file = join(home, path);
    if (sideFiles.has(path)) continue;
    try {
      const source = await snapshot(file, scratch)
        .then((copied) => open(copied ? scratch : file))
        .catch((error: unknown) => unlessGone(file, error));
      if (!source) continue;
      yield { kind: 'file', path, base64: '' };
      for await (const chunk of source.createReadStream({ highWaterMark: CHUNK_BYTES }))
        yield { kind: 'file', path, base64: (chunk as Buffer).toString('base64') };
    } finally {
      rmSync(scratch, { force: true });
    }
  }
}

/** A backup's files, gathered in a folder of the home until its records are in. */
export class StagedFiles {
  private readonly folder: string;
  private readonly paths = new Set<string>();

  constructor(private readonly home: string) {
    this.folder = join(home, 'backups', 'restoring');
    this.discard();
  }

  add({ path, base64 }: FileLine): void {
    const file = join(this.folder, path);
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    appendFileSync(file, base64, { encoding: 'base64', mode: 0o600, flush: true });
    this.paths.add(path);
  }

  /** Plugins' data goes with the records, and replaces what is there. Other files are only added: it names those that differ. */
  moveIn(): string[] {
    return [...this.paths].flatMap((path) => {
      const [staged, target] = [join(this.folder, path), join(this.home, path)];
      if (path.startsWith('tenants/')) for (const suffix of SIDE_FILES) rmSync(target + suffix, { force: true });
      else if (existsSync(target))
        return readFileSync(target).equals(readFileSync(staged))
          ? []
          : `${path} differs from the backup's, and was left as it is.`;
      mkdirSync(dirname(target), { recursive: true, mode: 0o700 });
      renameSync(staged, target);
      return [];
    });
  }

  discard(): void {
    rmSync(this.folder, { recursive: true, force: true });
  }
}

import { hash as digest } from 'node:crypto';
import { existsSync, writeFileSync } from 'node:fs';
import { deflateRawSync, inflateRawSync } from 'node:zlib';
import Sqlite from 'better-sqlite3';
import { OrreryError } from 'orrery/plugin';

/** Below this size, deflate saves less than it costs. */
const SMALL_BYTES = 128;

/** The page cache keeps all that is written, so it is small. A large capture may hold 16 MiB before it spills. */
const SCHEMA = `
  pragma journal_mode = wal;
  pragma synchronous = full;
  pragma secure_delete = fast;
  pragma journal_size_limit = 1048576;
  pragma cache_size = -2048;
  pragma cache_spill = 4096;
  create table if not exists objects (hash text primary key, deflated integer not null, data blob not null);
  create table if not exists heads (workspace text primary key, root text not null) without rowid;
  create table if not exists stamps (workspace text primary key, data blob not null);
`;

/** The address of some content: 162 bits of its SHA-256. */
export function hashOf(bytes: Uint8Array): string {
  return digest('sha256', bytes, 'base64url').slice(0, 27);
}

/** Stored content that is missing, or is not what its address says. */
export class Damaged extends OrreryError {
  constructor(path?: string) {
    const what = path === undefined ? 'A stored folder listing' : `The stored content of ${path}`;
    super('unavailable', `${what} is missing or damaged. Use another checkpoint, or name only other paths.`);
  }
}

/**
 * One project's content, by address, in a SQLite file of its own: a crash leaves neither half an object nor a lock.
 * It also knows each workspace's last captured root, its head.
 */
export class Objects {
  private readonly db: Sqlite.Database;
  private readonly statements = new Map<string, Sqlite.Statement>();

  constructor(file: string) {
    // SQLite gives its log the mode of the file that it finds.
    if (!existsSync(file)) writeFileSync(file, '', { flag: 'a', mode: 0o600 });
    this.db = new Sqlite(file, { timeout: 60_000 });
    // Setting it writes to the file, which may be a damaged one.
    if (this.db.pragma('page_count', { simple: true }) === 0) this.db.pragma('auto_vacuum = incremental');
    this.db.exec(SCHEMA);
  }

  /** A prepared statement. */
  sql<Row>(text: string): Sqlite.Statement<unknown[], Row> {
    if (!this.statements.has(text)) this.statements.set(text, this.db.prepare(text));
    return this.statements.get(text) as Sqlite.Statement<unknown[], Row>;
  }

  /** Runs `work` in one transaction, which is synced when this returns. */
  write<Result>(work: () => Result): Result {
    return this.db.transaction(work).immediate();
  }

  has(hash: string): boolean {
    return !!this.sql('select 1 from objects where hash = ?').get(hash);
  }

  /** Stores content, once, and returns its address. */
  put(bytes: Uint8Array): string {
    const hash = hashOf(bytes);
    if (this.has(hash)) return hash;
    // A window and an output buffer no larger than the input keep the set-up cheap for the many small files.
    const windowBits = Math.min(15, Math.max(9, Math.ceil(Math.log2(bytes.length + 262))));
    const options = { level: 4, windowBits, memLevel: windowBits - 7, chunkSize: Math.min(bytes.length, 2 ** 20) };
    const deflated = bytes.length < SMALL_BYTES ? bytes : deflateRawSync(bytes, options);
    const smaller = deflated.length < bytes.length;
    this.sql('insert into objects values (?, ?, ?)').run(hash, Number(smaller), smaller ? deflated : bytes);
    return hash;
  }

  /** Verified content. What is damaged is dropped, so that the next capture stores it anew if it still has it. */
  find(hash: string): Buffer | undefined {
    const row = this.sql<{ deflated: number; data: Buffer }>('select deflated, data from objects where hash = ?').get(
      hash,
    );
    try {
      const chunkSize = Math.min(4 * (row?.data.length ?? 0) + 64, 2 ** 20);
      const bytes = row?.deflated ? inflateRawSync(row.data, { chunkSize }) : row?.data;
      if (bytes && hashOf(bytes) === hash) return bytes;
    } catch {
      // Handled below, as a wrong hash is.
    }
    this.sql('delete from objects where hash = ?').run(hash);
    this.sql('delete from heads').run();
    return undefined;
  }

  /** Verified content, or an error that names the `path` that it belongs to. */
  get(hash: string, path?: string): Buffer {
    const bytes = this.find(hash);
    if (!bytes) throw new Damaged(path);
    return bytes;
  }

  /** The size of the store on disk. */
  bytes(): number {
    const size = 'select page_count * page_size as bytes from pragma_page_count, pragma_page_size';
    return this.sql<{ bytes: number }>(size).get()?.bytes ?? 0;
  }

  /** Gives free pages and the log's space back to the file system. */
  shrink(): void {
    this.db.exec('pragma incremental_vacuum; pragma wal_checkpoint(truncate)');
  }

  close(): void {
    this.db.close();
  }
}

import { createHash } from 'node:crypto';
import { closeSync, constants, fstatSync, lstatSync, openSync, readSync, statfsSync, type Stats } from 'node:fs';
import { type FileHandle, open } from 'node:fs/promises';
import { Memo } from './collections.ts';
import { diskFault } from './errors.ts';

/** A file's place on disk. A name that is not UTF-8 is bytes, which arrive in another thread as a plain array. */
export type DiskPath = string | Uint8Array;

/** Why a file was not read. `special` is a folder, pipe, socket or device. A fault of the machine is thrown instead. */
export type Unread = 'missing' | 'symlink' | 'special' | 'too_large' | 'unreadable';

/** Opens a file to read, without following a link or waiting on a pipe. */
export const READ_FLAGS = constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOFOLLOW;

const REASONS: Record<string, Unread> = { ENOENT: 'missing', ENOTDIR: 'missing', ELOOP: 'symlink', ENXIO: 'special' };
/** File times are coarse, so a file that changed this recently could change again and keep its time. */
const SETTLE_MS = 2100;

const hashes = new Memo<string, { stamp: string; hash: string }>(100_000);

const placeOf = (path: DiskPath): string | Buffer => (typeof path === 'string' ? path : Buffer.from(path));

function refusalOf(stats: Stats, maxBytes: number): Unread | undefined {
  if (!stats.isFile()) return stats.isSymbolicLink() ? 'symlink' : 'special';
  return stats.size > maxBytes ? 'too_large' : undefined;
}

/** What a failure to read a file says about it. A fault of the machine is thrown on. */
export function unreadBy(error: unknown): Unread {
  const { code = '', syscall } = error as NodeJS.ErrnoException;
  if (!syscall || diskFault(error)) throw error;
  return REASONS[code] ?? 'unreadable';
}

async function withFile(
  path: DiskPath,
  maxBytes: number,
  read: (file: FileHandle) => Promise<Buffer>,
): Promise<Buffer | Unread> {
  let file: FileHandle | undefined;
  try {
    file = await open(placeOf(path), READ_FLAGS);
    return refusalOf(await file.stat(), maxBytes) ?? (await read(file));
  } catch (error) {
    return unreadBy(error);
  } finally {
    await file?.close();
  }
}

/**
 * The bytes of a regular file of at most `maxBytes`, or why there are none. A link is not followed, so give a real path.
 *
 * @example const bytes = await readBytes(await call.resolvePath(path), 2 ** 20); if (typeof bytes === 'string') …
 */
export function readBytes(path: DiskPath, maxBytes: number): Promise<Buffer | Unread> {
  return withFile(path, maxBytes, (file) => file.readFile());
}

/** {@link readBytes} for a worker thread, where it is several times as fast on small files. */
export function readBytesSync(path: DiskPath, maxBytes: number): Buffer | Unread {
  let file: number | undefined;
  try {
    file = openSync(placeOf(path), READ_FLAGS);
    const stats = fstatSync(file);
    const refusal = refusalOf(stats, maxBytes);
    if (refusal) return refusal;
    const bytes = Buffer.allocUnsafe(stats.size);
    let length = 0;
    for (let more = 1; more && length < bytes.length; length += more) more = readSync(file, bytes.subarray(length));
    return bytes.subarray(0, length);
  } catch (error) {
    return unreadBy(error);
  } finally {
    if (file !== undefined) closeSync(file);
  }
}

/** Whether any later change to a file will change its times, so that what is read from now on may be remembered. */
export function hasSettled({ ctimeMs }: Stats): boolean {
  return Date.now() - ctimeMs > SETTLE_MS;
}

/** The SHA-256 of a regular file, or why there is none, as in {@link readBytes}. An unchanged file is not read again. */
export async function hashFile(
  path: DiskPath,
  { maxBytes = Infinity, signal }: { maxBytes?: number; signal?: AbortSignal } = {},
): Promise<Buffer | Unread> {
  let stats: Stats;
  try {
    stats = lstatSync(placeOf(path));
  } catch (error) {
    return unreadBy(error);
  }
  const [name, stamp] = [path.toString(), [stats.ino, stats.size, stats.mtimeMs, stats.ctimeMs].join()];
  const [refusal, known] = [refusalOf(stats, maxBytes), hashes.get(name)];
  if (refusal) return refusal;
  if (known?.stamp === stamp) return Buffer.from(known.hash, 'base64');

  const settled = hasSettled(stats);
  return withFile(path, maxBytes, async (file) => {
    const [hash, buffer] = [createHash('sha256'), Buffer.allocUnsafe(Math.min(stats.size + 1, 2 ** 18))];
    for (let length; (length = (await file.read(buffer)).bytesRead); signal?.throwIfAborted())
      hash.update(buffer.subarray(0, length));
    const digest = hash.digest();
    if (settled) hashes.set(name, { stamp, hash: digest.toString('base64') });
    return digest;
  });
}

/** The `statfs` types on which every write passes this kernel: ext2-4, XFS, Btrfs, tmpfs, overlay, ZFS, F2FS, bcachefs. */
const LOCAL = new Set([0xef53, 0x58465342, 0x9123683e, 0x01021994, 0x794c7630, 0x2fc12fc1, 0xf2f52010, 0xca451a4e]);

/** Whether a folder is on one of Linux's own file systems, where inotify hears every write and `syncfs` covers it. */
export function isLocalDisk(folder: string | Buffer): boolean {
  try {
    return process.platform === 'linux' && LOCAL.has(statfsSync(folder).type);
  } catch {
    return false;
  }
}

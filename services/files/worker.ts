import { parentPort, workerData } from 'node:worker_threads';
import { batches } from '../../core/plugin/collections.ts';
import { type ErrorCode, messageOf, OrreryError } from '../../core/plugin/errors.ts';
import { type FileEntry, type PackedEntries, packEntries } from '../../core/plugin/services/files.ts';
import { keepHeapSmall } from '../workers/garbage.ts';
import { standBack } from '../workers/priority.ts';
import { PART_ENTRIES } from './listing.ts';
import type { Tree } from './tree.ts';
import { Watches } from './watching.ts';
import { Workspaces } from './workspaces.ts';

const TEND_MS = 2 * 60_000;

export type Question = { workspace: string } & (
  { cursor: string | undefined } | { paths: readonly string[]; rules: string | undefined }
);
/** The `changed` of a result comes before it, in `entries`. */
export type Answer = { id: number } & (
  { entries: PackedEntries } | { result: unknown } | { error: string; code: ErrorCode | undefined }
);

standBack();
keepHeapSmall();

const { markers, home } = workerData as { markers: string; home: string };
const workspaces = new Workspaces(new Watches(markers), home);
setInterval(() => void workspaces.tend(), TEND_MS);

parentPort?.on('message', ({ id, ...question }: Question & { id: number }) => {
  const reply = (answer: Answer): void => parentPort?.postMessage(answer);
  const send = (entries: FileEntry[]): void => reply({ id, entries: packEntries(entries) });
  const ask = async (tree: Tree): Promise<unknown> => {
    if ('paths' in question) return tree.ignored(question.paths, question.rules);
    const { changed, ...rest } = await tree.changes(question.cursor, send);
    for (const part of batches(changed, PART_ENTRIES)) send(part);
    return rest;
  };
  workspaces.use(question.workspace, ask).then(
    (result) => reply({ id, result }),
    (error: unknown) =>
      reply({ id, error: messageOf(error), code: error instanceof OrreryError ? error.code : undefined }),
  );
});

import { createRequire } from 'node:module';
import { types } from 'node:util';
import { parentPort, workerData } from 'node:worker_threads';
import { keepHeapSmall } from './garbage.ts';
import { standBack } from './priority.ts';

/** What the pool asks of a thread. */
export interface Request {
  name: string;
  input: unknown;
}

/** A thread's answer. Its first one, with no value, says that the file is loaded. */
export type Reply = { value?: unknown } | { error: unknown; code: unknown };

standBack();
keepHeapSmall();

const bundle = workerData as string;
const tasks = createRequire(bundle)(bundle) as Record<string, ((input: unknown) => unknown) | undefined>;
const send = (reply: Reply): void => parentPort?.postMessage(reply);

async function answer({ name, input }: Request): Promise<void> {
  try {
    const task = tasks[name];
    if (typeof task !== 'function') throw new Error(`The worker file exports no function called ${name}.`);
    send({ value: await task(input) });
  } catch (thrown) {
    // A clone of an error keeps its message and stack, and none of its other fields.
    // One that only inherits from Error, as better-sqlite3's does, would arrive as a bare object.
    const error = types.isNativeError(thrown) ? thrown : new Error(String(thrown));
    // A WebAssembly trap leaves its memory in an unknown state, so the thread ends.
    if (error.name === 'RuntimeError') throw error;
    send({ error, code: (thrown as { code?: unknown } | undefined)?.code });
  }
}

parentPort?.on('message', (request: Request) => void answer(request));
send({});

import { Session } from 'node:inspector/promises';
import { getHeapStatistics } from 'node:v8';

const LOOK_MS = 30_000;
const GROWTH_BYTES = 2 ** 20;
/** A larger heap would pause for long, and what V8 lets it gain is small beside it. */
const SMALL_BYTES = 24 * 2 ** 20;

const heapUsed = (): number => getHeapStatistics().used_heap_size;

/**
 * Collects this thread's garbage while its heap is small. V8 waits until the old space has gained 8 MiB, which in a
 * lightly used thread takes an hour, and more than doubles it.
 */
export function keepHeapSmall(): void {
  const session = new Session();
  session.connect();
  let least = heapUsed();
  setInterval(() => {
    const used = heapUsed();
    least = Math.min(least, used);
    if (used > least + GROWTH_BYTES && used < SMALL_BYTES)
      void session.post('HeapProfiler.collectGarbage').then(() => (least = heapUsed()));
  }, LOOK_MS).unref();
}

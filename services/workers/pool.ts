import { availableParallelism } from 'node:os';
import { OrreryError } from '../../core/plugin/errors.ts';
import type { PoolOptions, TaskOptions } from '../../core/plugin/index.ts';
import { Thread } from './thread.ts';

const IDLE_MS = 30_000;
/** A thread that is never idle is replaced after this many of its idle times, since WebAssembly's memory only grows. */
const LIFETIMES = 5;

const unloaded = (): OrreryError => new OrreryError('unavailable', 'The plugin was unloaded. Call again.');

/** A bounded set of threads with one queue. A task holds a place from when it is admitted until it ends. */
export class Pool {
  private readonly busy = new Set<Thread>();
  private readonly idle = new Map<Thread, NodeJS.Timeout>();
  private readonly queue = new Set<() => void>();
  private places: number;
  private closed = false;

  constructor(
    private readonly entry: URL,
    private readonly bundle: () => Promise<string>,
    private readonly options: PoolOptions,
  ) {
    this.places = Math.max(1, Math.min(options.threads ?? 1, availableParallelism()));
  }

  async run(name: string, input: unknown, options: TaskOptions = {}): Promise<unknown> {
    await this.admit(options.signal);
    let thread: Thread | undefined;
    try {
      thread = await this.take();
      return await thread.run({ name, input }, options);
    } finally {
      if (thread) this.rest(thread);
      const [next] = this.queue;
      if (next) next();
      else this.places++;
    }
  }

  async trim(): Promise<void> {
    await Promise.all([...this.idle.keys()].map((thread) => this.wake(thread).end()));
  }

  /** Ends every thread and fails every task. */
  async close(): Promise<void> {
    this.closed = true;
    await Promise.all([this.trim(), ...[...this.busy].map((thread) => thread.end(unloaded()))]);
  }

  private async admit(signal: AbortSignal | undefined): Promise<void> {
    signal?.throwIfAborted();
    if (this.places > 0) {
      this.places--;
      return;
    }
    await new Promise<void>((resolve, reject) => {
      const leave = (): void => {
        this.queue.delete(enter);
        reject(signal?.reason);
      };
      const enter = (): void => {
        this.queue.delete(enter);
        signal?.removeEventListener('abort', leave);
        resolve();
      };
      this.queue.add(enter);
      signal?.addEventListener('abort', leave, { once: true });
    });
  }

  private async take(): Promise<Thread> {
    // The last to rest goes first, so that a trickle of work lets the other threads of a burst end.
    for (const thread of [...this.idle.keys()].reverse()) {
      if (this.wake(thread).alive) return this.employ(thread);
    }
    const bundle = await this.bundle();
    if (this.closed) throw unloaded();
    return this.employ(new Thread(this.entry, bundle, this.options.heapMb ?? 1024));
  }

  private employ(thread: Thread): Thread {
    this.busy.add(thread);
    return thread;
  }

  private wake(thread: Thread): Thread {
    clearTimeout(this.idle.get(thread));
    this.idle.delete(thread);
    return thread;
  }

  private rest(thread: Thread): void {
    this.busy.delete(thread);
    if (!thread.alive) return;
    const { idleMs = IDLE_MS } = this.options;
    if (performance.now() - thread.startedAt > LIFETIMES * idleMs) return void thread.end();
    this.idle.set(thread, setTimeout(() => void this.wake(thread).end(), idleMs).unref());
  }
}

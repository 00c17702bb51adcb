import { setTimeout as sleep } from 'node:timers/promises';
import { type Loose, ToolError } from '../harness/index.ts';
import type { Caller } from './stage.ts';
import { type Mix, type Site, STEPS } from './steps.ts';
import { pick, seeded } from './trial.ts';

const GIVE_UP_MS = 120_000;

/** A call that succeeded. Its actor is its step's mark, by which its audit row is found. */
export interface Answer {
  tool: string;
  mark: string;
  tries: number;
  result: Loose;
}

/** What the callers were told. */
export interface Journal {
  answers: Answer[];
  /** Why each call that was sent again had failed. */
  repeated: string[];
  /** Calls that ended in `outcome_unknown`. */
  unknown: number;
  failures: string[];
}

/** Some callers, and what they do. */
export interface Crowd {
  callers?: number;
  /** Each starts a step at most this often. */
  everyMs?: number;
  mix?: Mix;
}

/**
 * Keeps callers at work on every plugin. As a real client does, each repeats a call that got no answer, under the same
 * idempotency key.
 */
export function startLoad(call: Caller, site: Site, seed: number, ...crowds: Crowd[]) {
  const journal: Journal = { answers: [], repeated: [], unknown: 0, failures: [] };
  const underWay = new Set<Promise<unknown>>();
  let pause: Promise<unknown> | undefined;
  let stopped = false;

  async function send(mark: string, tool: string, input: object): Promise<Loose> {
    const as = { actor: mark, headers: { 'Idempotency-Key': `${mark} ${tool}` } };
    for (let tries = 1, deadline = Date.now() + GIVE_UP_MS; ; tries++) {
      try {
        const result = await call(tool, input, as);
        journal.answers.push({ tool, mark, tries, result });
        return result;
      } catch (error) {
        // The token changes at each start, and may be read just before it does.
        const code = error instanceof ToolError ? error.code : 'unavailable';
        if (code === 'outcome_unknown') return void journal.unknown++;
        if (!['unavailable', 'unauthenticated'].includes(code) || Date.now() > deadline) throw error;
        if (tries === 1) journal.repeated.push(`${tool}: ${String(error)}`);
        await sleep(50);
      }
    }
  }

  const roles = crowds.flatMap(({ callers = 4, everyMs = 0, mix = STEPS }) =>
    Array.from({ length: callers }, (_, seat) => ({
      everyMs,
      deck: mix.flatMap(([weight, step]) => Array.from({ length: weight * 2 }, () => step)),
      // Each kind of step comes once first, so that even a short run has them all.
      first: mix.filter((_, place) => place % callers === seat).map(([, step]) => step),
    })),
  );
  const working = roles.map(async ({ everyMs, deck, first }, index) => {
    const random = seeded(`${seed} ${index}`);
    for (let count = 0; !stopped || count < first.length; count++) {
      while (pause) await pause;
      const [mark, pace] = [`w${index}x${count}`, sleep(everyMs)];
      const step = first[count] ?? pick(random, deck);
      const doing = step((tool, input) => send(mark, tool, input), mark, site).catch((error: unknown) =>
        journal.failures.push(String(error)),
      );
      underWay.add(doing);
      await doing;
      underWay.delete(doing);
      await pace;
    }
  });

  return {
    journal,
    /** Takes a look between steps, so that what it counts is not the work in flight. */
    between<Seen>(look: () => Promise<Seen>): Promise<Seen> {
      const seen = Promise.all(underWay).then(look);
      pause = Promise.allSettled([seen]).then(() => (pause = undefined));
      return seen;
    },
    stop: async (): Promise<Journal> => {
      stopped = true;
      await Promise.all(working);
      return journal;
    },
  };
}

import type { Access, Principal } from '../call.ts';
import { token } from '../token.ts';

/** Narrows who sees an event, beyond those who may use its project and its type's domain. */
export interface Audience {
  users?: readonly string[];
  access?: Access;
  /** A working tree that it is about. It is left out for whoever may not see that tree at the time of reading. */
  workspace?: string | undefined;
}

export interface Event<Data = Record<string, unknown>> {
  /** Its place in the tenant's log. */
  seq: number;
  /** `domain.what_happened`, where the domain is that of the tools which read the record. */
  type: string;
  projectId: string;
  workspace: string | undefined;
  principal: Principal;
  audience: Audience | undefined;
  at: number;
  data: Data;
}

export interface WaitOptions<Result> {
  /** Event types, or `domain.*`, after which to look again. */
  types: readonly string[];
  /** Skips the look for events that cannot matter. */
  when?: (event: Event) => boolean;
  timeoutMs: number;
  /** Looks at the records, and returns `undefined` to go on waiting. */
  check: () => Result | undefined | Promise<Result | undefined>;
}

/** A durable, ordered log. Put ids and states in an event, never a record's text: a purge does not reach here. */
export interface Events {
  /** Appends an event for the current call's project and principal, in its transaction. */
  publish(type: string, data: object, options?: { audience?: Audience; projectId?: string }): Promise<void>;
  /**
   * Runs `check` now and after each matching event, with no gap between, until it gives a value. Gives `undefined` at
   * the time-out, and throws when the call is aborted. For `long` tools and jobs.
   */
  waitUntil<Result>(options: WaitOptions<Result>): Promise<Result | undefined>;
  /** The events after `after` in the current project that the caller may see, and the place to go on from. */
  read(query: { after: number; types?: readonly string[]; limit: number }): Promise<{ items: Event[]; cursor: number }>;
  /** The `seq` of the newest event. */
  head(): Promise<number>;
}
export const Events = token<Events>('Events');

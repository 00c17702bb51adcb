import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { gaps, listen } from './events.ts';
import { call, type Input, type Item, type Output, ToolError, type ToolName } from './http.ts';
import { can } from './session.ts';

/** The pause between two reads of one thing grows while events keep coming. A person's own request skips it. */
const FIRST_PAUSE_MS = 60;
const LONGEST_PAUSE_MS = 480;
const PAGE = 50;

/** Something read from the server. After a failure, `data` is still the last that was read, unless it is gone or forbidden. */
export interface Live<Data> {
  data: Data | undefined;
  error: Error | undefined;
  refresh: () => void;
}

export interface LiveOptions {
  /** The types of event after which it is read again. For a tool, its domain's by default: `cards.*`. */
  on?: readonly string[];
  /** Also reads it this often, for what no event announces. */
  everyMs?: number;
  /** Keeps showing the old result while that of new arguments is on its way, as a search does. */
  keep?: boolean;
  /** For a tool, the worktree to call it in, instead of the project's folder. */
  workspace?: string;
}

const isWithdrawn = (error: unknown): boolean =>
  error instanceof ToolError && (error.code === 'not_found' || error.code === 'forbidden');

/** Runs `load` now, when `key` changes, and after the events `on`. A `key` of `false` loads nothing. */
export function useLive<Data>(
  key: unknown,
  load: (signal: AbortSignal) => Promise<Data>,
  options: LiveOptions = {},
): Live<Data> {
  const { on = [], everyMs, keep } = options;
  const id = key === false ? undefined : JSON.stringify([key]);
  const [state, setState] = useState<{ id?: string; data?: Data; error?: Error }>({});
  const current = useRef({ load, refresh: () => {} }).current;
  current.load = load;

  useLayoutEffect(() => {
    if (id === undefined) return undefined;
    const ending = new AbortController();
    let [running, wanted, endPause] = [false, false, (): void => {}];
    const run = async (): Promise<void> => {
      running = true;
      for (
        let pause = FIRST_PAUSE_MS;
        wanted && !ending.signal.aborted;
        pause = Math.min(2 * pause, LONGEST_PAUSE_MS)
      ) {
        wanted = false;
        const asked = new Promise<void>((resolve) => (endPause = resolve));
        const outcome = await current.load(ending.signal).then(
          (data) => ({ data }),
          (error: Error) => (isWithdrawn(error) ? { error, data: undefined } : { error }),
        );
        if (!ending.signal.aborted) setState((old) => ({ id, data: old.id === id ? old.data : undefined, ...outcome }));
        await Promise.race([asked, new Promise((resolve) => setTimeout(resolve, pause))]);
      }
      running = false;
    };
    const refresh = (): void => {
      wanted = true;
      if (!running) void run();
    };
    current.refresh = () => (endPause(), refresh());
    const stops = [listen(on, refresh), gaps.follow(refresh)];
    const timer = everyMs ? setInterval(() => document.hidden || refresh(), everyMs) : undefined;
    refresh();
    return () => {
      ending.abort();
      clearInterval(timer);
      for (const stop of stops) stop();
    };
  }, [id, on.join(), everyMs]);

  const fresh = state.id === id;
  const data = fresh || (keep && id !== undefined) ? state.data : undefined;
  return { data, error: fresh ? state.error : undefined, refresh: () => current.refresh() };
}

const ownEvents = (tool: string): string[] => [`${tool.split('_')[0]}.*`];

/** A tool's result, kept up to date. Nothing is called while `input` is `false`, or if the person may not. */
export function useQuery<Name extends ToolName>(
  tool: Name,
  input: Input<Name> | false,
  options?: LiveOptions,
): Live<Output<Name>> {
  const load = (signal: AbortSignal): Promise<Output<Name>> =>
    call(tool, input || undefined, signal, options?.workspace);
  return useLive(input !== false && can(tool) && [tool, input, options?.workspace], load, {
    on: ownEvents(tool),
    ...options,
  });
}

/** A list of which only the part in view is read. */
export interface Paged<Row> extends Live<{ total: number }> {
  /** The row at an index, once it has been read. */
  at: (index: number) => Row | undefined;
  /** Says which rows are in view. */
  show: (first: number, last: number) => void;
}

/** The items of a list tool, for a `VirtualList`. */
export function usePaged<Name extends ToolName>(
  tool: Name,
  input: Input<Name>,
  options?: LiveOptions,
): Paged<Item<Name>> {
  const view = useRef({ list: '', from: 0, to: 0 }).current;
  const list = JSON.stringify([tool, input, options?.workspace]);
  if (view.list !== list) Object.assign(view, { list, from: 0, to: 0 });
  const load = async (signal: AbortSignal): Promise<{ total: number; offset: number; rows: Item<Name>[] }> => {
    const offset = view.from * PAGE;
    const paging = { offset, limit: Math.min(4, view.to - view.from + 1) * PAGE };
    const page = (await call<string>(tool, { ...input, ...paging }, signal, options?.workspace)) as {
      total: number;
      items: Item<Name>[];
    };
    return { total: page.total, offset, rows: page.items };
  };
  const live = useLive(can(tool) && list, load, { on: ownEvents(tool), ...options });
  return {
    ...live,
    at: (index) => live.data?.rows[index - live.data.offset],
    show(first, last) {
      const [from, to] = [Math.floor(first / PAGE), Math.floor(last / PAGE)];
      if (from >= view.from && to <= view.to) return;
      Object.assign(view, { from, to });
      live.refresh();
    },
  };
}

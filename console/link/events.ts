import { EventSourceParserStream } from 'eventsource-parser/stream';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { request } from './http.ts';
import { Store } from './store.ts';

/** Something that happened on the server. */
export interface ServerEvent {
  seq: number;
  type: string;
  project_id: string;
  actor: string;
  data: Record<string, unknown>;
}

const latest = new Store<ServerEvent | undefined>(undefined);
/** Changes when events may have been missed, so that everything shown must be read again. */
export const gaps = new Store({});

let stream: AbortController | undefined;

const matches = (patterns: readonly string[], type: string): boolean =>
  patterns.some((pattern) => (pattern.endsWith('*') ? type.startsWith(pattern.slice(0, -1)) : type === pattern));

/** Tells of events of these types, such as `cards.*`, until the returned function is called. */
export function listen(types: readonly string[], listener: (event: ServerEvent) => void): () => void {
  return latest.follow(() => latest.value && matches(types, latest.value.type) && listener(latest.value));
}

/** Calls `listener` for each event of these types in the current project. */
export function useEvents(types: readonly string[], listener: (event: ServerEvent) => void): void {
  const current = useRef(listener);
  current.current = listener;
  useLayoutEffect(() => listen(types, (event) => current.current(event)), [types.join()]);
}

/** Ends the stream. A browser has six connections to a server, so a hidden tab must not keep one. */
export function stopEvents(): void {
  stream?.abort();
  stream = undefined;
}

export function isListening(): boolean {
  return !!stream;
}

/**
 * Opens the stream of events, unless it is open, and calls `broken` if it ends by itself. A key without the domain
 * `projects` cannot learn its project's id, and is told the events of all.
 */
export async function startEvents(projectId: () => string | undefined, broken: () => void): Promise<void> {
  if (stream) return;
  const own = (stream = new AbortController());
  const pump = async (body: ReadableStream<BufferSource>): Promise<void> => {
    const reader = body.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream()).getReader();
    for (let next = await reader.read(); !next.done && !next.value.event; next = await reader.read()) {
      const event = JSON.parse(next.value.data) as ServerEvent;
      const isHere = event.project_id === (projectId() ?? event.project_id);
      if (isHere || /^(projects|users|keys)\./.test(event.type)) latest.set(event);
    }
  };
  const end = (): void => void (stream === own && stopEvents());
  const { body } = await request('/api/events?projects=all', undefined, own.signal).catch((error: unknown) => {
    end();
    throw error;
  });
  gaps.set({});
  const ended = (): void => void (own.signal.aborted || (end(), broken()));
  if (body) pump(body).then(ended, ended);
}

import { useState } from 'preact/hooks';
import { route } from './route.ts';
import { currentProject, session } from './session.ts';

const PREFIX = 'orrery.draft ';

function stored(key: string | undefined): unknown {
  const json = key && localStorage.getItem(key);
  return json ? JSON.parse(json) : undefined;
}

/**
 * Unsaved input, which outlasts a reload, a change of page and the server's absence. It is `undefined` until it is set,
 * and setting that forgets it. Each user and project has its own; with no `name` it is only kept in memory.
 */
export function useDraft<Value>(name: string | undefined): [Value | undefined, (value: Value | undefined) => void] {
  const key =
    name && `${PREFIX}${session.value?.user.id} ${currentProject()?.project_id ?? route.value.project} ${name}`;
  const [held, hold] = useState(() => ({ key, value: stored(key) as Value | undefined }));
  const set = (value: Value | undefined): void => {
    hold({ key, value });
    if (!key) return;
    if (value === undefined) localStorage.removeItem(key);
    else localStorage.setItem(key, JSON.stringify(value));
  };
  return [held.key === key ? held.value : (stored(key) as Value | undefined), set];
}

/** Forgets every draft, so that whoever uses this browser next finds none. */
export function forgetDrafts(): void {
  for (const key of Object.keys(localStorage)) if (key.startsWith(PREFIX)) localStorage.removeItem(key);
}

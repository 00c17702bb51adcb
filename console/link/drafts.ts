import { useState } from 'preact/hooks';
import { route } from './route.ts';
import { currentProject, session } from './session.ts';

const PREFIX = 'orrery.draft ';
const STORAGES = [sessionStorage, localStorage];
const tabs = new BroadcastChannel('orrery.drafts');

/** The tab's own draft, or else the last that any tab wrote, which is what outlasts a closed one. */
function stored(key: string | undefined): unknown {
  const json = key && (sessionStorage.getItem(key) ?? localStorage.getItem(key));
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
  const current = held.key === key ? held.value : (stored(key) as Value | undefined);
  const set = (value: Value | undefined): void => {
    hold({ key, value });
    if (!key) return;
    if (value !== undefined) {
      for (const storage of STORAGES) storage.setItem(key, JSON.stringify(value));
      return;
    }
    if (localStorage.getItem(key) === (sessionStorage.getItem(key) ?? JSON.stringify(current)))
      localStorage.removeItem(key);
    sessionStorage.removeItem(key);
  };
  return [current, set];
}

function forget(): void {
  for (const storage of STORAGES)
    for (const key of Object.keys(storage)) if (key.startsWith(PREFIX)) storage.removeItem(key);
}

tabs.addEventListener('message', forget);

/** Forgets every tab's drafts, so that whoever uses this browser next finds none. */
export function forgetDrafts(): void {
  forget();
  tabs.postMessage('forget');
}

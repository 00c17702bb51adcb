import type { Panel, PanelPage } from '../declaration.ts';
import { messageOf, type ToolName } from '../link/http.ts';
import { can, type PanelFiles, session } from '../link/session.ts';
import { Store } from '../link/store.ts';

/** A plugin's panel, or why it did not load. After a bad save it has both, and the panel is the older one. */
export interface LoadedPanel extends PanelFiles {
  panel?: Panel;
  sheet?: HTMLLinkElement;
}

export const panels = new Store<LoadedPanel[] | undefined>(undefined);

function addSheet(href: string): Promise<HTMLLinkElement> {
  const sheet = document.head.appendChild(Object.assign(document.createElement('link'), { rel: 'stylesheet', href }));
  return new Promise((resolve) => (sheet.onload = sheet.onerror = () => resolve(sheet)));
}

async function load(files: PanelFiles): Promise<LoadedPanel> {
  const { script, style } = files;
  const before = panels.value?.find(({ plugin }) => plugin === files.plugin);
  if (!script || (script === before?.script && before.panel)) return { ...before, error: undefined, ...files };
  const sheet = style ? addSheet(style) : undefined;
  try {
    const module = (await import(script)) as { default?: Panel };
    if (!module.default) throw new Error('panel/index.tsx must export definePanel({ … }) as its default.');
    return { ...files, panel: module.default, sheet: await sheet };
  } catch (error) {
    (await sheet)?.remove();
    return { ...before, plugin: files.plugin, error: messageOf(error) };
  }
}

let turn = Promise.resolve();
session.follow(() => {
  turn = turn.then(async () => {
    const loaded = session.value && (await Promise.all(session.value.panels.map(load)));
    for (const { sheet } of panels.value ?? []) if (!loaded?.some((kept) => kept.sheet === sheet)) sheet?.remove();
    panels.set(loaded);
  });
});

/** One kind of contribution from every panel, as far as the person may use it, in order. */
export function contributions<Part extends { needs?: ToolName; order?: number }>(
  pick: (panel: Panel) => readonly Part[] | undefined,
  own: readonly Part[] = [],
): Part[] {
  return [...own, ...(panels.value ?? []).flatMap(({ panel }) => (panel && pick(panel)) ?? [])]
    .filter(({ needs }) => !needs || can(needs))
    .toSorted((a, b) => (a.order ?? 100) - (b.order ?? 100));
}

export type Pages = readonly PanelPage[];

import type { VNode } from 'preact';
import { useLayoutEffect, useState } from 'preact/hooks';
import { Dialog } from '../components/dialog.tsx';
import { Icon, type IconName } from '../components/icon.tsx';
import { messageOf } from '../link/http.ts';
import { useLive } from '../link/live.ts';
import { href, route, visit } from '../link/route.ts';
import { projects, session } from '../link/session.ts';
import { contributions, type Pages } from './panels.ts';
import { nextTheme } from './theme.ts';

const MOST_TOOLS = 4;

interface Command {
  icon: IconName;
  title: string;
  hint?: string;
  href?: string;
  run?: () => void;
}

async function records(query: string): Promise<Command[]> {
  const found = await Promise.allSettled(contributions((panel) => panel.search).map((source) => source.find(query)));
  const hits: Command[] = found.flatMap((outcome) => (outcome.status === 'fulfilled' ? outcome.value : []));
  const failed = found.find((outcome) => outcome.status === 'rejected');
  return failed
    ? [...hits, { icon: 'alert', title: `Not everything was searched. ${messageOf(failed.reason)}` }]
    : hits;
}

/** Finds pages, projects, tools and the panels' records as one types. */
export function Palette({ pages, onClose }: { pages: Pages; onClose: () => void }): VNode {
  const [text, setText] = useState('');
  const [cursor, setCursor] = useState(0);
  const query = text.trim();
  const matches = ({ title }: Command): boolean =>
    query
      .toLowerCase()
      .split(/\s+/)
      .every((word) => title.toLowerCase().includes(word));
  const places: Command[] = [
    ...pages.map(({ id, title, icon }) => ({ icon, title, hint: 'Page', href: href([id]) })),
    ...(projects.value ?? []).map(({ name }): Command => ({
      icon: 'folder',
      title: name,
      hint: 'Project',
      href: href([route.value.page], {}, name),
    })),
    { icon: 'system', title: 'Switch theme: light, dark or system', run: nextTheme },
  ];
  const tools = (query ? (session.value?.tools ?? []) : []).map((name): Command => ({
    icon: 'tool',
    title: name,
    hint: 'Tool',
    href: href(['tools', name]),
  }));
  const found = useLive(query.length > 1 && query, () => records(query));
  // Records come last, as they come late and must not move what is under the cursor.
  const commands = [...places.filter(matches), ...tools.filter(matches).slice(0, MOST_TOOLS), ...(found.data ?? [])];
  const at = Math.min(cursor, commands.length - 1);
  useLayoutEffect(() => void document.getElementById(`command-${at}`)?.scrollIntoView({ block: 'nearest' }), [at]);

  function choose(command: Command | undefined): void {
    if (!command) return;
    onClose();
    if (command.href) visit(command.href);
    command.run?.();
  }
  function press(event: KeyboardEvent): void {
    const step = { ArrowDown: 1, ArrowUp: -1, Enter: 0 }[event.key];
    if (step === undefined) return;
    event.preventDefault();
    if (step) setCursor((at + step + commands.length) % (commands.length || 1));
    else choose(commands[at]);
  }

  return (
    <Dialog title="Jump to" kind="palette" onClose={onClose}>
      <input
        role="combobox"
        aria-label="Jump to"
        aria-expanded={commands.length > 0}
        aria-controls="commands"
        aria-activedescendant={at < 0 ? undefined : `command-${at}`}
        placeholder="A page, project, card, note or tool"
        value={text}
        onInput={({ currentTarget }) => (setText(currentTarget.value), setCursor(0))}
        onKeyDown={press}
      />
      <div id="commands" role="listbox" aria-label="Matches" hidden={commands.length === 0}>
        {commands.map((command, index) => (
          <div
            id={`command-${index}`}
            role="option"
            aria-selected={index === at}
            onClick={() => choose(command)}
            onPointerMove={() => setCursor(index)}
          >
            <Icon name={command.icon} />
            <span class="grow clip">{command.title}</span>
            <span class="muted">{command.hint}</span>
          </div>
        ))}
      </div>
      {commands.length === 0 && (
        <p class="muted">{found.data || query.length < 2 ? 'Nothing matches.' : 'Searching…'}</p>
      )}
    </Dialog>
  );
}

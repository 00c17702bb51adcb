import type { VNode } from 'preact';
import { useLayoutEffect, useState } from 'preact/hooks';
import { Icon } from '../components/icon.tsx';
import { Page, Section } from '../components/layout.tsx';
import { Empty, Loading, Time } from '../components/states.tsx';
import type { OverviewItem, OverviewSource } from '../declaration.ts';
import { call, messageOf, ToolError } from '../link/http.ts';
import { useLive } from '../link/live.ts';
import { href } from '../link/route.ts';
import { can, session } from '../link/session.ts';
import { useStore } from '../link/store.ts';
import { contributions, panels } from '../shell/panels.ts';

const fault = (title: string, detail: string): OverviewItem => ({
  key: title + detail,
  icon: 'plugin',
  tone: 'bad',
  title,
  detail,
  href: href(['admin', 'plugins']),
});

const BROKEN_PLUGINS: OverviewSource = {
  section: 'needs',
  on: [],
  async load() {
    const plugins = can('plugins_list') ? (await call('plugins_list', { limit: 100 })).items : [];
    return [
      ...plugins.flatMap(({ name, error }) => (error ? fault(`The plugin ${name} did not load`, error) : [])),
      ...(panels.value ?? []).flatMap(({ plugin, error }) =>
        error ? fault(`The panel of ${plugin} did not load`, error) : [],
      ),
    ];
  },
};

/** A source that fails is a line too, so that a list with a hole never passes for an empty one. */
async function linesOf(source: OverviewSource): Promise<OverviewItem[]> {
  try {
    return await source.load();
  } catch (error) {
    if (error instanceof ToolError && error.code === 'offline') throw error;
    return [fault('Part of this list could not be read', messageOf(error))];
  }
}

function Line({ item }: { item: OverviewItem }): VNode {
  // What can be settled on the spot must be readable whole, at any width.
  const fit = item.actions ? 'whole' : 'clip';
  return (
    <li>
      <span class={`tile ${item.tone ?? 'plain'}`}>
        <Icon name={item.icon} />
      </span>
      <a class="grow" href={item.href}>
        <strong class={fit}>{item.title}</strong>
        {item.detail && <span class={`${fit} muted`}>{item.detail}</span>}
      </a>
      {item.at && <Time at={item.at} />}
      {item.actions && <div class="row">{item.actions}</div>}
    </li>
  );
}

/** Keeps one source's lines up to date, so that an event makes only the sources that it concerns read again. */
function Reader({ source, report }: { source: OverviewSource; report: (items: OverviewItem[]) => void }): null {
  const versions = [useStore(session)?.plugins, useStore(panels)?.map(({ script, error }) => [script, error])];
  const { data } = useLive(versions, () => linesOf(source), { on: source.on, everyMs: 60_000, keep: true });
  useLayoutEffect(() => data && report(data), [data, source]);
  return null;
}

function Lines({ title, section, empty }: { title: string; section: OverviewSource['section']; empty: VNode }): VNode {
  const [read, setRead] = useState(new Map<OverviewSource, OverviewItem[]>());
  const sources = contributions((panel) => panel.overview, [BROKEN_PLUGINS]).filter(
    (source) => source.section === section,
  );
  const items = sources.flatMap((source) => read.get(source) ?? []);
  const whole = sources.every((source) => read.has(source));
  return (
    <Section
      title={
        <>
          {title} {items.length > 0 && <span class="count">{items.length}</span>}
        </>
      }
    >
      {sources.map((source) => (
        <Reader key={source} source={source} report={(lines) => setRead((old) => new Map(old).set(source, lines))} />
      ))}
      {items.length > 0 && (
        <ul class="box lines">
          {items.map((item) => (
            <Line key={item.key} item={item} />
          ))}
        </ul>
      )}
      {whole ? items.length === 0 && <div class="box">{empty}</div> : <Loading />}
    </Section>
  );
}

/** First what waits for a person, then what is running. */
export function Overview(): VNode {
  return (
    <Page title="Overview">
      <div class="stack narrow">
        <Lines
          title="Needs you"
          section="needs"
          empty={
            <Empty icon="done" title="Nothing is waiting for you">
              Permission requests, approvals, held queues, reviews and new findings appear here.
            </Empty>
          }
        />
        <Lines
          title="Running"
          section="running"
          empty={
            <Empty icon="agent" title="No agent is at work">
              Connect your agents with <code>orrery init</code>, or watch a sample run with <code>orrery demo</code>.
            </Empty>
          }
        />
      </div>
    </Page>
  );
}

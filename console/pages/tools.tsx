import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { Button } from '../components/button.tsx';
import { SearchBox } from '../components/filters.tsx';
import { Field, Form } from '../components/form.tsx';
import { ListRow, Page, Pre, Section, Split } from '../components/layout.tsx';
import { argumentsOf, type Schema, SchemaFields, textsOf } from '../components/schema-fields.tsx';
import { Badge, Empty, Loaded } from '../components/states.tsx';
import { VirtualList } from '../components/virtual-list.tsx';
import { call } from '../link/http.ts';
import { useLive } from '../link/live.ts';
import { href, useRoute } from '../link/route.ts';
import { session } from '../link/session.ts';
import { useStore } from '../link/store.ts';

/** No argument has a space in its name. */
const SURE = 'is sure';

interface Listed {
  name: string;
  access: string;
  summary?: string;
  description?: string;
}

interface Described extends Listed {
  destructive: boolean;
  input_schema: Schema;
  example?: object;
}

async function toolsFor(query: string | undefined): Promise<Listed[]> {
  if (query) return ((await call('search_tools', { query, limit: 30 })) as { items: Listed[] }).items;
  return ((await call('describe_tools')) as { tools: Listed[] }).tools;
}

const showResult = (element: HTMLElement | null): void => void element?.scrollIntoView({ block: 'nearest' });

function Trial({
  tool: { name, access, description, destructive, input_schema: schema, example },
}: {
  tool: Described;
}): VNode {
  const [{ texts, round }, setTexts] = useState({ texts: {} as Record<string, string>, round: 0 });
  const [outcome, setOutcome] = useState<{ json: string; ms: number }>();
  async function run(values: Record<string, string>): Promise<void> {
    const given = { ...values, [SURE]: '' };
    setOutcome(undefined);
    const started = performance.now();
    const result = await call(name, argumentsOf(schema, given));
    setOutcome({ json: JSON.stringify(result, null, 2), ms: Math.round(performance.now() - started) });
    setTexts({ texts: given, round });
  }
  return (
    <div class="stack narrow">
      <div class="row">
        <h2>{name}</h2>
        <Badge>{access}</Badge>
        {destructive && <Badge tone="bad">destructive</Badge>}
        <span class="grow" />
        {example && Object.keys(example).length > 0 && (
          <Button onClick={() => setTexts({ texts: textsOf(schema, example), round: round + 1 })}>
            Fill in the example
          </Button>
        )}
      </div>
      <p class="muted">{description}</p>
      {/* It has no draft, since an argument may be a credential. */}
      <Form key={round} initial={texts} submit="Run" onSubmit={run}>
        <SchemaFields schema={schema} />
        {destructive && <Field name={SURE} label="I know that this may not be undone" type="checkbox" required />}
      </Form>
      {outcome && (
        <Section
          title={
            <>
              Result <span class="count">{outcome.ms} ms</span>
            </>
          }
        >
          <div ref={showResult}>
            <Pre>{outcome.json}</Pre>
          </div>
        </Section>
      )}
    </div>
  );
}

/** It keeps its form while any plugin is reloaded, since nothing else holds what was typed there. */
function ToolView({ name, surface }: { name: string; surface: string | undefined }): VNode {
  const load = async (): Promise<Described[]> =>
    ((await call('describe_tools', { names: [name] })) as { tools: Described[] }).tools;
  return <Loaded live={useLive([surface], load, { keep: true })}>{([tool]) => tool && <Trial tool={tool} />}</Loaded>;
}

/** `tools/<name>?q=<task>`: every tool that the person may call, each with a form made from its schema. */
export function Tools(): VNode {
  const {
    path: [open],
    query: { q },
  } = useRoute();
  const surface = useStore(session)?.surface;
  const tools = useLive([q, surface], () => toolsFor(q), { keep: true });
  const row = (tool: Listed | undefined): VNode | undefined =>
    tool && (
      <ListRow
        href={href(['tools', tool.name], { q })}
        current={tool.name === open}
        title={tool.name}
        aside={<span class="count">{tool.access}</span>}
      >
        {tool.summary ?? tool.description}
      </ListRow>
    );
  const list = (
    <Loaded live={tools}>
      {(all) =>
        all.length > 0 ? (
          <VirtualList key={q} label="Tools" count={all.length} estimate={59} row={(index) => row(all[index])} />
        ) : (
          <Empty icon="search" title="No tool matches">
            Describe the task in other words.
          </Empty>
        )
      }
    </Loaded>
  );
  return (
    <Page title="Tools" fill filters={<SearchBox label="Find a tool for a task" />}>
      <Split list={list} back={open && href(['tools'], { q })}>
        {open ? (
          <ToolView key={open} name={open} surface={surface} />
        ) : (
          <Empty icon="tool" title="Choose a tool">
            These are the tools that your agents call. Running one here is a real call, made as you.
          </Empty>
        )}
      </Split>
    </Page>
  );
}

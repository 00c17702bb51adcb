import { startServer, store, tempFolder, type TestClient } from '../test/harness/index.ts';
import { type BenchOptions, costs, percentile, type Row, timed } from './measure.ts';

const FEW = 10;
const ROUNDS = 30;

/** A tool and its arguments. `rare` is in ten records, `common` in half of them, and `old` on every finished card. */
export const CASES: [tool: string, input: object][] = [
  ['vault_list', { tags: ['rare'] }],
  ['vault_list', { tags: ['common'] }],
  ['vault_list', { kind: 'decision' }],
  ['vault_list', { kind: 'fact' }],
  ['vault_list', { state: 'all' }],
  ['cards_list', { category: 'active' }],
  ['cards_list', { category: 'done' }],
  ['cards_claim', { label: 'rare' }],
  ['cards_claim', { label: 'common' }],
  ['cards_claim', { label: 'old' }],
  ['cards_export', { boardId: 'Small', format: 'csv' }],
  ['ledger_list', { query: 'rare' }],
  ['ledger_list', { query: 'common' }],
];

/** Makes `count` notes, cards and requirements. The rare ones are spread evenly, and are the least urgent. */
export async function fill({ call }: TestClient, count: number): Promise<void> {
  const isRare = (at: number): boolean => at % (count / FEW) === 0;
  const wordsOf = (at: number): string[] => (isRare(at) ? ['rare'] : at % 2 ? ['common'] : []);
  await call('boards_create', { name: 'Small' });
  for (let start = 0; start < count; start += 500) {
    const places = Array.from({ length: 500 }, (_, at) => start + at);
    const entities = places.flatMap((at) =>
      [isRare(at) ? 'decision' : 'fact', ...wordsOf(at)].map((entityType) =>
        JSON.stringify({ type: 'entity', name: `Note ${at}`, entityType, observations: [`Number ${at}`] }),
      ),
    );
    await call('vault_import', { text: entities.join('\n') });
    const cards = places.map((at) => {
      const [title, labels] = [`Card ${at}`, wordsOf(at)];
      if (isRare(at)) return { title, labels: [...labels, 'old'], priority: 4 };
      if (isRare(at - 1)) return { title, labels, zone: 'Doing', boardId: 'Small' };
      return at < count / 2 ? { title, labels: [...labels, 'old'], zone: 'Done' } : { title, labels, priority: at % 4 };
    });
    await call('cards_create_many', { cards });
    const rows = places.map(
      (at) => `R${at},Part p${at} shall be ${wordsOf(at).join()} k${at},${isRare(at - 3) ? 'retired' : 'proposed'}`,
    );
    await call('ledger_import', { text: ['id,statement,status', ...rows].join('\n'), group: `${start}` });
  }
}

/** The milliseconds of one call. A list shows ten records, and a claim is given back. */
export async function timeOf({ call }: TestClient, tool: string, input: object): Promise<number> {
  let card: { key: string } | null | undefined;
  const ms = await timed(
    async () => ({ card } = await call(tool, { ...input, ...(tool.endsWith('list') && { limit: FEW }) })),
  );
  if (card === null) throw new Error(`Nothing was ready for ${JSON.stringify(input)}`);
  if (card) await call('cards_release', { cardId: card.key });
  return ms;
}

/**
 * What a filter costs among `--records` (100,000) notes, cards and requirements, against 1,000 of each, where it matches
 * few and where it matches many. Each size has a server of its own, and the two take turns through the official MCP
 * client. A figure is the median of 30 calls. `TEST_STORE=postgres` picks the store.
 */
export default async function filters({ records = '100000' }: BenchOptions): Promise<Row[]> {
  const start = () => startServer({ settings: { checkOutput: false } });
  const servers = [await start(), await start()] as const;
  try {
    const [small, large] = servers.map((server) => server.connect({ workspace: tempFolder() }));
    await Promise.all([fill(small!, 1000), fill(large!, Number(records))]);
    const rows: Row[] = [];
    for (const [tool, input] of CASES) {
      const [few, many] = [[] as number[], [] as number[]];
      for (let round = 0; round < ROUNDS; round++) {
        few.push(await timeOf(small!, tool, input));
        many.push(await timeOf(large!, tool, input));
      }
      const what = `${tool} ${JSON.stringify(input)} among ${records} (${store})`;
      rows.push(costs(what, percentile(many, 0.5), 'among 1,000', percentile(few, 0.5), 3));
    }
    return rows;
  } finally {
    await Promise.all(servers.map((server) => server.stop()));
  }
}

import fc from 'fast-check';
import * as assert from 'uvu/assert';
import type { Loose, suite, TestServer } from '../../harness/index.ts';
import { plan, project, titles } from './team.ts';

export function cardCases(test: ReturnType<typeof suite>, server: () => TestServer) {
  test('an update changes only what is given, and never silently replaces a text', async () => {
    const here = project(server());
    const draft = {
      title: 'Limit sign-in',
      description: 'Use a bucket',
      labels: ['Auth'],
      criteria: ['a', 'b'],
      priority: 'high',
    };
    const { card_id } = await here.call('cards_create', draft);
    const cardId = card_id.toUpperCase();
    await here.call('cards_check', { cardId, criterion: 2 });
    await here.call('cards_comment', { cardId: 'card-1', text: 'Half way' });
    const { revision } = await here.call('cards_update', { cardId, title: 'Throttle', addLabels: ['auth', 'bug'] });
    assert.match((await here.fail('cards_update', { cardId, description: 'x' })).error, 'expectedRevision');
    assert.is((await here.fail('cards_update', { cardId, description: 'x', expectedRevision: 1 })).code, 'conflict');
    await here.call('cards_update', { cardId, criteria: ['b', 'c'], expectedRevision: revision });
    const card = await here.call('cards_get', { cardId });
    assert.equal(
      [card.description, card.priority, card.labels, card.comments[0].text],
      ['Use a bucket', 1, ['Auth', 'bug'], 'Half way'],
    );
    assert.equal(card.criteria, [
      { text: 'b', done: true },
      { text: 'c', done: false },
    ]);
    const { items } = await here.call('cards_history', { cardId });
    assert.equal(
      items.map((entry: Loose) => entry.action),
      ['created', 'checked', 'commented', 'updated', 'updated'],
    );
  });

  test('lists are filtered, searched and counted', async () => {
    const here = project(server());
    await plan(here, {
      'Fix parser': { labels: ['Bug'] },
      'Parser docs': { zone: 'Done' },
      Cache: { description: 'for the parser', priority: 0 },
      Old: {},
    });
    await here.call('cards_archive', { cardId: 'CARD-4' });
    assert.equal(await titles(here, { query: 'parsers', zone: 'todo' }), ['Fix parser', 'Cache']);
    assert.equal(await titles(here, { label: 'bug' }), ['Fix parser']);
    assert.equal(await titles(here, { query: 'card-2' }), ['Parser docs']);
    assert.equal(
      [await titles(here, { query: 'old' }), await titles(here, { query: 'old', archived: true })],
      [[], ['Old']],
    );
    const totals = [{}, { ready: true }, { ready: false }, { zone: 'Todo' }, { query: 'parser' }, { category: 'todo' }];
    const counted = await Promise.all(
      totals.map(async (filter) => (await here.call('cards_list', { ...filter, limit: 1 })).total),
    );
    assert.equal(counted, [3, 2, 1, 2, 3, 2]);
    await here.agent('ann').call('cards_claim');
    assert.equal(await titles(here, { holder: 'ann' }), ['Cache']);
  });

  test('a category is counted over boards, and with the cards whose zone is gone', async () => {
    const here = project(server());
    await here.call('boards_create', { name: 'Other' });
    const [done, other] = [{ zone: 'Done' }, { boardId: 'Other' }];
    await plan(here, { a: done, b: {}, c: { ...done, ...other }, d: done, e: other, f: { blockedBy: ['b'] }, g: done });
    await here.call('cards_archive', { cardId: 'CARD-7' });
    await here.call('zones_delete', { zoneId: 'Done', ...other });
    await here.call('zones_delete', { zoneId: 'Todo', ...other });
    for (const [filter, expected] of [
      [{ category: 'done' }, 'acd'],
      [{ category: 'done', ...other }, 'c'],
      [{ category: 'todo', boardId: 'Main' }, 'bf'],
      [{ category: 'done', ...done }, 'ad'],
      [{ category: 'done', archived: true }, 'g'],
      [{ category: 'todo' }, 'bef'],
      [{ category: 'todo', ready: true }, 'b'],
      [{ category: 'todo', ready: false }, 'ef'],
      [other, 'ce'],
    ] as const) {
      const { total } = await here.call('cards_list', { ...filter, limit: 1 });
      assert.equal([(await titles(here, filter)).join(''), total], [expected, expected.length]);
    }
    assert.equal((await here.call('cards_export', { ...other, format: 'csv' })).text.match(/^CARD-\d/gm), [
      'CARD-3',
      'CARD-5',
    ]);
  });

  test('cards keep their order however often one gap is split', async () => {
    const here = project(server());
    await plan(here, { a: {}, b: {}, c: {}, d: {} });
    for (let turn = 0; turn < 24; turn++)
      await here.call('cards_move', { cardId: `CARD-${3 + (turn % 2)}`, after: 'CARD-1' });
    await here.call('cards_move', { cardId: 'CARD-2', zone: 'Todo', before: 'CARD-1' });
    assert.equal(await titles(here, { zone: 'Todo' }), ['b', 'a', 'd', 'c']);
  });

  test('a cycle is refused with its path, and a refused plan leaves nothing', async () => {
    const here = project(server());
    const cyclic = {
      cards: [
        { ref: 'x', title: 'X', blockedBy: ['y'] },
        { ref: 'y', title: 'Y', blockedBy: ['x'] },
      ],
    };
    assert.match((await here.fail('cards_create_many', cyclic)).error, /x -> y -> x|y -> x -> y/);
    assert.equal(await titles(here), []);
    await plan(here, { a: {}, b: { blockedBy: ['a'] }, c: { blockedBy: ['b'] }, child: { parent: 'c' } });
    const { code, data } = await here.fail('cards_link', { cardId: 'CARD-3', targetId: 'CARD-1' });
    assert.is(code, 'conflict');
    assert.match([...data.path, ...data.path.slice(1)].join(), 'CARD-1,CARD-2,CARD-3,CARD-1');
    for (const [cardId, type, targetId] of [
      ['CARD-3', 'blocks', 'CARD-4'],
      ['CARD-4', 'blocks', 'CARD-3'],
      ['CARD-4', 'blocks', 'CARD-1'],
      ['CARD-3', 'parent', 'CARD-4'],
    ]) {
      assert.match((await here.fail('cards_link', { cardId, type, targetId })).error, 'cycle');
    }
  });

  test('the plan gives waves and the critical path', async () => {
    const here = project(server());
    await plan(here, {
      a: {},
      solo: {},
      epic: { blockedBy: ['a'] },
      x: { parent: 'epic' },
      y: { parent: 'epic', blockedBy: ['x'] },
      old: { zone: 'Done' },
    });
    const { waves, critical_path } = await here.call('cards_plan');
    assert.equal(
      waves.map((wave: Loose) => wave.cards.map((card: Loose) => card.title)),
      [['a', 'solo'], ['x'], ['y'], ['epic']],
    );
    assert.equal(critical_path, ['CARD-1', 'CARD-4', 'CARD-5', 'CARD-3']);
  });

  test('a plan of one board or label counts what its cards wait for elsewhere', async () => {
    const here = project(server());
    const { board_id: boardId } = await here.call('boards_create', { name: 'Other' });
    await plan(here, {
      a: {},
      b: { blockedBy: ['a'] },
      shelved: { zone: 'Done', blockedBy: ['b'] },
      epic: { boardId, labels: ['mine'] },
      part: { parent: 'epic', blockedBy: ['a'] },
      left: { boardId, parent: 'shelved', labels: ['mine'] },
      last: { boardId, blockedBy: ['epic'], labels: ['mine'] },
    });
    for (const filter of [{ boardId }, { label: 'Mine' }]) {
      const { waves, critical_path } = await here.call('cards_plan', filter);
      const titled = waves.map(({ wave, cards }: Loose) => [wave, ...cards.map((card: Loose) => card.title)]);
      assert.equal(titled, [
        [3, 'epic', 'left'],
        [4, 'last'],
      ]);
      assert.equal(critical_path, ['CARD-1', 'CARD-5', 'CARD-4', 'CARD-7']);
    }
  });

  test('what is ready always follows the definition', async () => {
    const index = fc.integer({ min: 0, max: 6 });
    const step = fc.tuple(
      fc.constantFrom('blocks', 'parent', 'parent', 'unlink', 'Todo', 'Todo', 'Done', 'Review', 'archive'),
      index,
      index,
    );
    const property = fc.asyncProperty(fc.array(step, { minLength: 40, maxLength: 40 }), async (steps) => {
      const here = project(server());
      const cards = Array.from({ length: 7 }, (_, at) => ({ cardId: `CARD-${at + 1}`, zone: 'Todo', archived: false }));
      type Model = (typeof cards)[number];
      const links: { card: Model; type: string; target: Model }[] = [];
      await plan(here, Object.fromEntries(cards.map(({ cardId }) => [cardId, {}])));
      const open = (card: Model) => !card.archived && card.zone !== 'Done';
      const blocked = (card: Model): boolean =>
        into(card, 'blocks').length > 0 ||
        links.some((link) => link.type === 'parent' && link.card === card && blocked(link.target));
      const into = (card: Model, type: string) =>
        links.filter((link) => link.type === type && link.target === card && open(link.card)).map((link) => link.card);
      const held = (card: Model): number[] => [
        ...into(card, 'blocks').map(waveOf),
        ...links.filter((link) => link.type === 'parent' && link.card === card).flatMap((link) => held(link.target)),
      ];
      const waveOf = (card: Model): number => 1 + Math.max(0, ...held(card), ...into(card, 'parent').map(waveOf));
      const did = (tool: string, input: object) =>
        here.call(tool, input).then(
          (result) => result.changed ?? true,
          (error) => assert.is(error.code, 'conflict'),
        );
      for (const [action, a, b] of steps) {
        const [card, target] = [cards[a]!, cards[b]!];
        if (action === 'unlink') {
          for (const link of links.splice(a, 1))
            assert.ok(
              await did('cards_unlink', { cardId: link.card.cardId, type: link.type, targetId: link.target.cardId }),
            );
        } else if (action === 'archive') {
          await here.call('cards_archive', { cardId: card.cardId, restore: card.archived });
          card.archived = !card.archived;
        } else if (action === 'blocks' || action === 'parent') {
          if (await did('cards_link', { cardId: card.cardId, type: action, targetId: target.cardId }))
            links.push({ card, type: action, target });
        } else if (await did('cards_move', { cardId: card.cardId, zone: action })) card.zone = action;
        const ready = cards.filter(
          (each) => open(each) && each.zone === 'Todo' && !into(each, 'parent').length && !blocked(each),
        );
        assert.equal(
          (await titles(here, { ready: true })).sort(),
          ready.map(({ cardId }) => cardId),
        );
        if (b === 0) assert.is((await here.call('boards_get')).ready, ready.length);
        if (b > 2) continue;
        const planned = (await here.call('cards_plan')).waves.flatMap(({ wave, cards: all }: Loose) =>
          all.map(({ key }: Loose) => `${key} ${wave}`),
        );
        assert.equal(
          planned.sort(),
          cards.filter(open).map((each) => `${each.cardId} ${waveOf(each)}`),
        );
      }
    });
    await fc.assert(property, { seed: 6, numRuns: 3, endOnFailure: true });
  });

  test("a session cannot end its judge's claim, nor a member another's by way of the zone", async () => {
    const here = project(server());
    await plan(here, { a: {} });
    await here.agent('judge').call('cards_claim');
    const session = server().connect({ token: (await here.call('gather_session', { id: crypto.randomUUID() })).token });
    const codes = [
      await session.fail('cards_move', { cardId: 'CARD-1', zone: 'Done', force: true }),
      await session.fail('cards_claim', { cardId: 'CARD-1', takeOver: true }),
      await session.fail('zones_update', { zoneId: 'Doing', category: 'done' }),
      await (await here.member()).fail('zones_delete', { zoneId: 'Doing', moveTo: 'Done' }),
    ].map(({ code }) => code);
    assert.equal(codes, Array(4).fill('forbidden'));
    assert.is((await here.call('cards_get', { cardId: 'CARD-1' })).holder, 'judge');
  });

  test('a card with many links shows the open ones first, and counts the rest', async () => {
    const here = project(server());
    const children = Array.from({ length: 13 }, (_, at) => [
      `c${at}`,
      { parent: 'epic', zone: at < 12 ? 'Done' : 'Todo' },
    ]);
    await plan(here, { epic: {}, ...Object.fromEntries(children) });
    const card = await here.call('cards_get', { cardId: 'CARD-1' });
    assert.equal([card.children.length, card.children[0].title, card.links_omitted], [10, 'c12', 3]);
    assert.is((await here.call('cards_get', { cardId: 'CARD-1', allLinks: true })).children.length, 13);
  });

  test('the brief and the search get the card, unless the caller may not read cards', async () => {
    const here = project(server());
    const { cards } = await plan(here, {
      Schema: {},
      Endpoint: { description: 'Serve invoices', criteria: ['Pages'], blockedBy: ['Schema'] },
    });
    const brief = { point: 'context.brief', input: { card: cards[1], query: '' } };
    const { items } = (await here.call('gather_all', brief)).results[0].value;
    assert.equal(
      items.map((item: Loose) => item.text),
      ['CARD-2 Endpoint (Todo)\nServe invoices', 'Criterion 1 [ ] Pages', 'Blocked by CARD-1 Schema'],
    );
    const [hit] = (await here.call('gather_all', { point: 'context.search', input: { query: 'invoice', limit: 5 } }))
      .results[0].value;
    assert.is((await here.call(hit.more.tool, hit.more.arguments)).title, 'Endpoint');
    const narrowed = await here.as({ domains: ['gather'] }).call('gather_all', brief);
    assert.equal([narrowed.results, narrowed.failures], [[], []]);
  });
}

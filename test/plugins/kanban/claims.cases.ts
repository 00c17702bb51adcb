import fc from 'fast-check';
import * as assert from 'uvu/assert';
import { eventually, type Loose, type suite, type TestServer } from '../../harness/index.ts';
import { plan, project, titles } from './team.ts';

export function claimCases(test: ReturnType<typeof suite>, server: () => TestServer) {
  const cardId = 'CARD-1';

  test('a claim takes the best ready card, and says why it cannot', async () => {
    const here = project(server());
    const [ann, bob] = [here.agent('ann'), here.agent('bob')];
    await plan(here, {
      urgent: { priority: 0 },
      later: { priority: 3 },
      blocked: { priority: 0, blockedBy: ['urgent'] },
    });
    const { card } = await ann.call('cards_claim');
    assert.equal([card.title, card.zone, card.holder], ['urgent', 'Doing', 'ann']);
    const taken = await bob.fail('cards_claim', { cardId });
    assert.equal([taken.code, taken.data.holder], ['conflict', 'ann']);
    assert.match((await bob.fail('cards_claim', { cardId: 'CARD-3' })).error, 'blocked by CARD-1');
    await here.call('zones_update', { zoneId: 'Doing', limit: 1 });
    assert.match((await bob.call('cards_claim')).reason, 'limit of 1');
    assert.is((await ann.call('cards_release', { cardId })).zone, 'Todo');
    assert.equal(await titles(here, { ready: true }), ['urgent', 'later']);
  });

  test('a claim by label takes the first ready card that has it, whatever was done to the cards', async () => {
    const here = project(server());
    await here.call('boards_create', { name: 'Other' });
    await plan(here, {
      a: { labels: ['X'] },
      b: { labels: ['x', 'y'], blockedBy: ['a'], priority: 0 },
      c: { labels: ['y'], boardId: 'Other' },
      d: { labels: ['x'], boardId: 'Other' },
      e: {},
    });
    const key = fc.integer({ min: 1, max: 5 }).map((number) => `CARD-${number}`);
    const [label, board] = [fc.constantFrom('x', 'y'), fc.constantFrom('Main', 'Other')];
    const change = fc.oneof(
      fc.tuple(fc.constant('cards_update'), fc.record({ cardId: key, priority: fc.nat(4) })),
      fc.tuple(fc.constant('cards_update'), fc.record({ cardId: key, addLabels: fc.tuple(label) })),
      fc.tuple(fc.constant('cards_move'), fc.record({ cardId: key, before: key })),
      fc.tuple(
        fc.constant('cards_move'),
        fc.record({ cardId: key, boardId: board, zone: fc.constantFrom('Todo', 'Todo', 'Done') }),
      ),
    );
    const wanted = fc.record({ label, boardId: board }, { requiredKeys: ['label'] });
    const taken = new Set();
    for (const [[tool, input], filter] of fc.sample(fc.tuple(change, wanted), { seed: 4, numRuns: 30 })) {
      await here.call(tool, input).catch((error) => assert.is(error.code, 'service_validation_failed'));
      const [first] = await titles(here, { ...filter, ready: true });
      const { card } = await here.call('cards_claim', filter);
      assert.is(card?.title, first);
      if (card) await here.call('cards_release', { cardId: card.key });
      taken.add(first);
    }
    assert.ok(taken.size > 3);
  });

  test('moving on ends a lease; only its user takes it over, and then the old holder is refused', async () => {
    const here = project(server());
    const [ann, again] = [here.agent('ann'), here.agent('ann-2')];
    await plan(here, { a: { criteria: ['x'] } });
    await ann.call('cards_claim');
    const other = await here.member('ann');
    assert.is((await other.fail('cards_claim', { cardId, takeOver: true })).code, 'conflict');
    assert.is((await other.fail('cards_release', { cardId, force: true })).code, 'forbidden');
    assert.is((await again.call('cards_claim', { cardId, takeOver: true })).card.holder, 'ann-2');
    for (const [tool, input] of Object.entries({
      move: { zone: 'Done' },
      renew: {},
      release: {},
      check: { criterion: 'x' },
    })) {
      assert.match((await ann.fail(`cards_${tool}`, { cardId, ...input })).error, 'ann-2');
    }
    assert.is((await again.call('cards_move', { cardId, zone: 'Review' })).holder, null);
    assert.is((await ann.fail('cards_move', { cardId, zone: 'Done' })).code, 'conflict');
    assert.is((await here.call('cards_move', { cardId, zone: 'Done' })).category, 'done');
  });

  test('a lease lasts while its holder calls, and then goes to an agent that waits', async () => {
    const here = project(server());
    const [ann, bob] = [here.agent('ann'), here.agent('bob')];
    await plan(here, { a: {} });
    const { card } = await ann.call('cards_claim', { leaseMs: 1000 });
    const waiting = bob.call('cards_claim', { waitMs: 30_000 });
    await eventually(async () => {
      assert.equal(await titles(ann, { holder: 'ann' }), ['a']);
      return Date.now() > Date.parse(card.lease_expires_at) + 300;
    });
    assert.is((await waiting).card.holder, 'bob');
    assert.match((await ann.fail('cards_move', { cardId, zone: 'Done' })).error, 'bob');
    const renewed = await bob.call('cards_renew', { cardId, leaseMs: 7_200_000 });
    assert.ok(Date.parse(renewed.lease_expires_at) > Date.now() + 7_000_000);
    assert.is((await ann.call('cards_claim', { waitMs: 20 })).outcome, 'timeout');
  });

  test('many agents drain a plan, each card once and after its blockers', async () => {
    const here = project(server());
    const cards = Array.from({ length: 96 }, (_, at) => ({
      ref: `${at}`,
      title: `${at}`,
      blockedBy: at < 40 ? [] : [`${at - 40}`],
    }));
    await here.call('cards_create_many', { cards });
    const claimed: number[] = [];
    const work = async (agent: Loose) => {
      for (let card; (card = (await agent.call('cards_claim')).card);) {
        assert.ok(Number(card.title) < 40 || claimed.includes(Number(card.title) - 40));
        claimed.push(Number(card.title));
        await agent.call('cards_move', { cardId: card.key, zone: 'Done' });
      }
    };
    await Promise.all(Array.from({ length: 32 }, (_, at) => work(here.agent(`agent-${at}`))));
    assert.equal(
      claimed.sort((a, b) => a - b),
      [...cards.keys()],
    );
  });

  test('claims, their replays and their expiry survive a kill', async () => {
    const here = project(server());
    await plan(here, { a: {}, b: {} });
    const keyed = here.as({ actor: 'ann', headers: { 'Idempotency-Key': 'first' } });
    await keyed.call('cards_claim');
    await here.agent('bob').call('cards_claim', { leaseMs: 500 });
    await server().restart('SIGKILL');
    assert.is((await keyed.call('cards_claim')).card.title, 'a');
    assert.is((await here.agent('cat').call('cards_claim', { waitMs: 30_000 })).card.title, 'b');
    assert.equal(await titles(here, { holder: 'ann' }), ['a']);
  });
}

import { readFileSync } from 'node:fs';
import * as assert from 'uvu/assert';
import type { Loose, suite, TestServer } from '../../harness/index.ts';
import { plan, project, titles } from './team.ts';

const lines = (...values: unknown[]) => values.map((value) => JSON.stringify(value)).join('\r\n');
const needs = (depends_on_id: string, type = 'blocks') => ({ depends_on_id, type });

export function transferCases(test: ReturnType<typeof suite>, server: () => TestServer) {
  test('beads come with their dependencies, and what is left out is reported', async () => {
    const here = project(server());
    const text = `\uFEFF${lines(
      { id: 'b-1', title: 'Epic', issue_type: 'epic' },
      {
        id: 'b-2',
        title: 'First',
        priority: 0,
        acceptance_criteria: '- [x] one\n- two',
        comments: [{ author: 'kim', text: 'Hi' }],
        dependencies: [needs('b-1', 'parent-child'), needs('gone')],
      },
      { _type: 'memory', key: 'k' },
      { id: 'b-3', title: 'Second', dependencies: [needs('b-2')] },
      { id: 'b-4', title: 'Aside', dependencies: [needs('b-2', 'discovered-from')] },
      { id: 'b-5', title: 'Not now', status: 'deferred', dependencies: [needs('b-6')] },
      { id: 'b-6', title: 'Loop', status: 'closed', dependencies: [needs('b-5')] },
    )}\n{"id":"b-7","ti`;
    const dry = await here.call('cards_import', { text, dryRun: true });
    assert.equal(await titles(here), []);
    const report = await here.call('cards_import', { text });
    assert.equal({ ...dry, dry_run: false }, report);
    assert.equal([report.created, report.links, report.skipped.map((each: Loose) => each.line)], [6, 4, [3, 8]]);
    assert.match(report.warnings.map((each: Loose) => each.reason).join(), /gone.*cycle/);
    assert.equal(await titles(here, { ready: true }), ['First', 'Aside']);
    const card = await here.call('cards_get', { cardId: 'CARD-2' });
    assert.equal(
      [card.criteria, card.comments[0].actor],
      [
        [
          { text: 'one', done: true },
          { text: 'two', done: false },
        ],
        'kim',
      ],
    );
    assert.is((await here.call('cards_import', { text })).unchanged, 6);
  });

  test('a folder is searched for its tracker, and Backlog.md references outlive a change of prefix', async () => {
    const task = (id, more = '') => `---\nid: ${id}\ntitle: T${id}\nstatus: To Do\n${more}\n---\n`;
    const subtasks = ['One', 'Two'].map((title) => ({ id: 7, title }));
    const here = project(server(), {
      'backlog/tasks/app-1.md': task('APP-1'),
      'backlog/tasks/app-2.md': task('APP-2', 'dependencies: [task-001]'),
      'backlog/tasks/app-2.01.md': task('APP-2.01', 'parent_task_id: task-2'),
      'backlog/drafts/draft-1.md': task('DRAFT-1', 'dependencies: [1]'),
      '.beads/issues.jsonl': lines({ id: 'b-1', title: 'Bead', status: 'closed', close_reason: 'Not a bug' }),
      '.taskmaster/tasks/tasks.json': lines({ master: { tasks: [{ id: 7, title: 'Task', subtasks }] } }),
    });
    assert.match((await here.fail('cards_import', { path: '.' })).error, /both backlog and beads/);
    const report = await here.call('cards_import', { path: '.', format: 'backlog' });
    assert.equal([report.links, report.warnings, await titles(here, { ready: true })], [3, [], ['TAPP-1']]);
    await here.call('cards_import', { path: '.beads' });
    assert.match((await here.call('cards_get', { cardId: 'CARD-5' })).description, 'Not a bug');
    assert.is((await here.call('cards_import', { path: '.taskmaster' })).created, 3);
  });

  test('what beads would not hand out as work is not ready here either', async () => {
    const here = project(server());
    const kinds = [{ issue_type: 'bug' }, { issue_type: 'message' }, { ephemeral: true }, { pinned: true }];
    await here.call('cards_import', {
      text: lines(...kinds.map((kind, id) => ({ id, title: `T${id}`, status: 'open', ...kind }))),
    });
    assert.equal(
      [await titles(here, { ready: true }), await titles(here, { zone: 'On hold' })],
      [['T0'], ['T1', 'T2', 'T3']],
    );
  });

  test('the parts of an export fit together, although cards change between them', async () => {
    const here = project(server());
    await plan(here, { a: {}, b: {}, c: {} });
    const whole = (await here.call('cards_export')).text;
    let text = '';
    for (let offset = 0; offset !== null;) {
      const part = await here.call('cards_export', { offset, maxChars: 900 });
      await here.call('cards_comment', { cardId: 'CARD-1', text: 'Meanwhile' });
      [text, offset] = [text + part.text, part.nextOffset];
    }
    assert.is(text, whole);
    assert.match((await here.call('cards_export')).text, 'Meanwhile');
  });

  test('a long export in parts holds each card that existed at its start, once, with its links', async () => {
    const here = project(server());
    const rows = Array.from({ length: 250 }, (_, at) => `T${at},Title ${at},${at < 249 ? `T${at + 1}` : ''}`);
    await here.call('cards_import', { text: ['id,title,blocked_by', ...rows].join('\n'), format: 'csv' });
    for (const format of ['csv', 'jsonl']) {
      const whole = await here.call('cards_export', { format, maxChars: 1e6 });
      let text = '';
      for (let offset = 0; offset !== null;) {
        const part = await here.call('cards_export', { format, offset, maxChars: offset ? 30_000 : 900 });
        if (!offset) await here.call('cards_create', { title: 'Meanwhile' });
        [text, offset] = [text + part.text, part.nextOffset];
      }
      assert.is(text, whole.text);
      assert.is(text.match(/Title \d+/g)?.length, 250);
      if (format === 'csv') assert.match(text, /^CARD-100,.*,CARD-101,/m);
    }
  });

  test('a plan follows blockers through finished ancestors', async () => {
    const here = project(server());
    await plan(here, {
      gate: {},
      top: { blockedBy: ['gate'], zone: 'Done' },
      mid: { parent: 'top', zone: 'Done' },
      leaf: { parent: 'mid' },
    });
    assert.equal((await here.call('cards_plan')).critical_path, ['CARD-1', 'CARD-4']);
  });

  test('a search with a filter counts exactly, whether few or many cards pass', async () => {
    const here = project(server());
    const rare = ['common', 'common thing here', 'other'].map((title) => ({ title, labels: ['rare'], zone: 'Review' }));
    await here.call('cards_create_many', { cards: rare });
    await here.call('cards_import', {
      text: lines(...Array.from({ length: 1001 }, (_, id) => ({ id, title: 'common' }))),
    });
    for (const filter of [{ label: 'rare' }, { zone: 'Review' }])
      assert.equal(await titles(here, { query: 'common', ...filter }), ['common', 'common thing here']);
    const last = await here.call('cards_list', { query: 'common', zone: 'Todo', offset: 1000 });
    assert.equal([last.total, last.items.length], [1001, 1]);
  });

  test('a second import updates, but keeps what was changed or finished here', async () => {
    const here = project(server());
    const file = (suffix: string, status: string, updated_at: string) =>
      lines(
        ...['a', 'b', 'c'].map((id) => ({ id, title: id + suffix, status: id === 'c' ? status : 'open', updated_at })),
      );
    await here.call('cards_import', { text: file('', 'open', '2025-01-02T00:00:00.123456789-08:00') });
    await here.call('cards_update', { cardId: 'CARD-1', title: 'mine' });
    await here.call('cards_move', { cardId: 'CARD-2', zone: 'Done' });
    const newer = await here.call('cards_import', { text: file('2', 'closed', '2025-01-03T00:00:00Z') });
    assert.equal([newer.updated, newer.skipped_count, await titles(here)], [1, 2, ['mine', 'b', 'c2']]);
    for (const date of ['2025-01-01T00:00:00Z', '']) await here.call('cards_import', { text: file('0', 'open', date) });
    assert.equal((await titles(here, { zone: 'Done' })).sort(), ['b', 'c2']);
  });

  test('a card that was moved here stays there, also when the file is one JSON list', async () => {
    const here = project(server());
    const file = (title: string) => JSON.stringify([{ id: 'a', title, status: 'in_progress' }], null, 2);
    await here.call('cards_import', { text: file('a') });
    await here.call('cards_move', { cardId: 'CARD-1', zone: 'Review' });
    assert.match((await here.call('cards_import', { text: file('b') })).skipped[0].reason, 'changed here');
    assert.equal(await titles(here, { zone: 'Review' }), ['a']);
  });

  test('a Backlog.md folder is read with or without its markers', async () => {
    const here = project(server(), {
      'backlog/tasks/task-2 - B.md':
        '---\r\nid: task-2\r\ntitle: B\r\nstatus: to do\r\nassignee: @kim\r\ndependencies: [TASK-1]\r\n---\r\n## Description\r\n\r\n```\r\n## Acceptance Criteria\r\n```\r\n## Acceptance Criteria\r\n- [ ] #1 Works\r\n',
      'backlog/tasks/task-1 - A.md':
        '---\nid: TASK-1\ntitle: A\nstatus: In Progress\npriority: high\nassignee:\n  - @lee\ncreated_date: 2025-06-01 10:30\n---\n## Description\n<!-- SECTION:DESCRIPTION:BEGIN -->\nText\n<!-- SECTION:DESCRIPTION:END -->\n\n## Acceptance Criteria\n<!-- AC:BEGIN -->\n- [x] #1 Met\n<!-- AC:END -->\n',
      'backlog/tasks/notes.md': 'No front matter',
      'backlog/completed/task-3 - C.md': '---\nid: task-3\ntitle: C\nparent_task_id: task-1\n---\n',
      'backlog/archive/tasks/task-1 - Old.md': '---\nid: task-1\ntitle: Old\n---\n',
    });
    const report = await here.call('cards_import', { path: '.' });
    assert.equal([report.created, report.links, report.skipped[0].file], [4, 2, 'backlog/tasks/notes.md']);
    const [a, b] = await Promise.all(['CARD-1', 'CARD-2'].map((cardId) => here.call('cards_get', { cardId })));
    assert.equal(
      [a.zone, a.priority, a.assignee, a.description, a.criteria, a.created_at],
      ['Doing', 1, '@lee', 'Text', [{ text: 'Met', done: true }], '2025-06-01T10:30:00.000Z'],
    );
    assert.equal(
      [b.assignee, b.description, b.criteria.length, b.open_blockers],
      ['@kim', '```\n## Acceptance Criteria\n```', 1, ['CARD-1']],
    );
    assert.equal([await titles(here, { zone: 'Done' }), await titles(here, { archived: true })], [['C'], ['Old']]);
  });

  test('task-master, GitHub and CSV bring their dependencies', async () => {
    const subtasks = [
      { id: 1, title: 's1' },
      { id: 2, title: 's2', dependencies: [1] },
      { id: 3, title: 's3', dependencies: ['1.2'] },
    ];
    const issue = (number: number, state: string, body: string) => ({
      number,
      title: `i${number}`,
      state,
      body,
      labels: [{ name: 'bug' }],
      url: `https://example.com/o/r/issues/${number}`,
    });
    const inputs: [unknown, string[]][] = [
      [
        {
          master: {
            tasks: [
              { id: 1, title: 't1', subtasks },
              { id: '2', title: 't2', dependencies: ['1'] },
            ],
          },
          v2: { tasks: [{ id: 1, title: 'other' }] },
        },
        ['s1', 'other'],
      ],
      [[issue(1, 'OPEN', ''), issue(2, 'CLOSED', ''), issue(3, 'OPEN', 'Blocked by #2 and #1')], ['i1']],
      [
        'Sprint 4\n\nSummary;Issue key;Issue id;Status;Labels;Labels;Parent\nEpic;P-1;101;To Do;a;b;\n;;\nStory;P-2;102;To Do;;;101\nOdd;P-3;103;Parked;;;',
        ['Story'],
      ],
      ['Task\tDepends on\nBuy, then cook\t\nEat\tBuy, then cook', ['Buy, then cook']],
    ];
    for (const [input, ready] of inputs) {
      const [here, text] = [project(server()), typeof input === 'string' ? input : JSON.stringify(input, null, 2)];
      const { created } = await here.call('cards_import', { text });
      assert.equal(await titles(here, { ready: true }), ready);
      assert.is((await here.call('cards_import', { text })).unchanged, created);
    }
  });

  test('dates are read as Jira and spreadsheets spell them, so an older sheet replaces nothing', async () => {
    const read = async (dates: string[]) => {
      const here = project(server());
      const text = ['Title;Updated', ...dates.map((date, at) => `t${at};${date}`)].join('\n');
      const { warnings } = await here.call('cards_import', { text });
      const sheet = (await here.call('cards_export', { format: 'csv' })).text;
      return { here, lines: warnings.map(({ line }) => line), times: sheet.match(/(?<=,)2024-.{11}/g) ?? [] };
    };
    const spellings = ['04/Mar/24 2:05 PM', '4 March 2024 14:05:09', 'Mar 4, 2024, 2:05\u202fpm', '2024/3/4 14:05'];
    for (const dates of [
      [...spellings, '04.03.2024 14:05', '4/3/2024 14:05', '13/3/24 12:05 AM'],
      ['3/4/2024 14:05', '3/13/2024 0:05'],
    ]) {
      const { lines, times } = await read(dates);
      assert.equal([lines, times], [[], [...dates.slice(1).fill('2024-03-04T14:05'), '2024-03-13T00:05']]);
    }
    for (const dates of [['4/3/2024'], ['13/3/2024', '3/13/2024'], ['31/Feb/24'], ['45365.4']]) {
      const { lines, times } = await read(dates);
      assert.equal([lines, times], [[2], []]);
    }
    const { here } = await read(['14/Mar/24 2:05 PM']);
    const { skipped } = await here.call('cards_import', { text: 'Title;Notes;Updated\nt0;old;14/Mar/24 9:00 AM' });
    assert.match(skipped[0].reason, 'came from a newer file');
  });

  test('JSONL imports back whole, and no cell of a CSV is a formula', async () => {
    const here = project(server());
    await here.call('boards_create', { name: 'Ops', description: 'Running it' });
    await here.call('zones_create', { name: 'QA', limit: 2, trigger: { prompt: 'Test it' } });
    await here.call('zones_delete', { zoneId: 'Review' });
    await plan(here, {
      '=1+1': { criteria: ['x'], labels: ['l'], url: 'https://example.com' },
      b: { blockedBy: ['=1+1'], boardId: 'Ops' },
      c: { parent: 'b', zone: 'QA' },
      '# d': {},
    });
    await here.call('cards_check', { cardId: 'CARD-1', criterion: 'x' });
    await here.call('cards_comment', { cardId: 'CARD-1', text: 'Said' });
    await here.call('cards_archive', { cardId: 'CARD-3' });
    const exported = async (client: Loose, format = 'jsonl') =>
      (await client.call('cards_export', { format, maxChars: 1e6 })).text;
    const text = await exported(here);
    const there = project(server());
    await there.call('cards_import', { text });
    const withoutIds = (jsonl: string) => jsonl.replace(/[\da-f-]{36}/g, 'id');
    assert.fixture(withoutIds(await exported(there)), withoutIds(text));
    assert.equal(await titles(there, { ready: true }), ['=1+1', '# d']);
    assert.is((await here.call('cards_import', { text })).unchanged, 4);

    assert.match(await exported(here, 'markdown'), '### CARD-4 \\# d');
    const { path } = await here.call('cards_export', { path: 'out/cards.csv' });
    assert.match(readFileSync(path, 'utf8'), ",'=1+1,");
    assert.is((await here.fail('cards_export', { path })).code, 'conflict');
    assert.is((await here.as({ access: 'write' }).fail('cards_export', { path: 'b.csv' })).code, 'forbidden');
    assert.equal([(await here.call('cards_import', { path })).created, (await titles(here)).length], [0, 3]);
  });
}

import { paced, type SheetRow, type Sheets } from 'orrery/plugin';
import { Dates } from './dates.ts';
import { criteriaIn, type Item, type Reading } from './item.ts';

/** The headings of spreadsheets, Jira and Trello. */
const COLUMNS = {
  title: ['summary', 'card name', 'name', 'task', 'task name', 'subject'],
  key: ['issue key', 'id', 'task id', 'number', '#'],
  card_id: ['issue id'],
  description: ['card description', 'details', 'body', 'notes'],
  status: ['zone', 'list name', 'list', 'state', 'column'],
  status_category: ['category'],
  priority: [],
  labels: ['label', 'tags', 'tag'],
  assignee: ['assignees', 'assigned to', 'members', 'owner'],
  criteria: ['acceptance criteria', 'custom field (acceptance criteria)'],
  parent: ['parent key', 'parent id'],
  blocked_by: ['depends on', 'dependencies', 'inward issue link (blocks)'],
  related: ['outward issue link (relates)'],
  url: ['card url', 'link'],
  archived: [],
  updated_at: ['updated', 'last activity date'],
};
type Row = SheetRow<keyof typeof COLUMNS>;

function listIn(cells: string[]): string[] {
  return cells
    .flatMap((cell) => cell.split(/[,;\n]/))
    .map((each) => each.trim())
    .filter(Boolean);
}

/** A row number or a title means something only within its sheet, whereas PROJ-12 or a long id does anywhere. */
function identityOf({ key, card_id, title }: Row['cells'], file: string | undefined): string {
  if (card_id.length >= 20) return card_id;
  if (/\p{L}/u.test(key)) return key;
  return key && file ? `${file}#${key}` : `${key}#${title}`;
}

/** Reads CSV. A row names what it depends on by key, id or title. */
export async function readCsv(text: string, reading: Reading, sheets: Sheets, file: string | undefined): Promise<void> {
  const { rows, ignored } = await sheets.read(text, { columns: COLUMNS, required: ['title'] });
  if (ignored.length)
    reading.warnings.push({ reason: `These columns were not read: ${ignored.slice(0, 30).join(', ')}.` });
  const [names, repeats] = [new Map<string, string | null>(), new Map<string, number>()];
  const [keys, dates] = [new Set<string>(), new Dates()];
  let undated: Row | undefined;
  await paced(rows, ({ cells }) => dates.see(cells.updated_at));
  await paced(rows, (row) => {
    const { line, cells, repeated, problem } = row;
    if (problem) return reading.skipped.push({ line, reason: problem });
    const identity = identityOf(cells, file);
    const nth = cells.key ? 1 : (repeats.get(identity) ?? 0) + 1;
    repeats.set(identity, nth);
    const item: Item = {
      line,
      id: cells.key || cells.card_id || `line ${line}`,
      identity: nth > 1 ? `${identity}#${nth}` : identity,
      title: cells.title,
      description: cells.description,
      status: /^done$/i.test(cells.status_category) ? 'Done' : cells.status,
      priority: cells.priority,
      labels: listIn(repeated.labels),
      assignee: cells.assignee,
      url: cells.url,
      criteria: criteriaIn(cells.criteria),
      archived: /^(true|yes|1|x)$/i.test(cells.archived),
      updatedAt: cells.updated_at ? dates.read(cells.updated_at) : undefined,
      parent: cells.parent,
      blockedBy: repeated.blocked_by,
      related: repeated.related,
    };
    if (cells.updated_at && item.updatedAt === undefined) undated ??= row;
    for (const name of new Set([cells.card_id, cells.title].map((each) => each.toLowerCase())))
      names.set(name, names.has(name) ? null : item.id);
    keys.add(cells.key.toLowerCase());
    reading.items.push(item);
  });
  if (undated) {
    const cause = `The date "${undated.cells.updated_at.slice(0, 100)}" is unknown or ambiguous`;
    const reason = `${cause}. Rows with such a date have none, so an older copy of one can replace a newer. Write dates as 2024-03-14.`;
    reading.warnings.push({ line: undated.line, reason });
  }
  const idOf = (name: string): string => {
    const bare = name.replace(/^#(?=\d+$)/, '');
    return keys.has(bare.toLowerCase()) ? bare : (names.get(name.toLowerCase()) ?? name);
  };
  const idsIn = (cells: string[] = []): string[] =>
    cells.flatMap((cell) => (names.has(cell.toLowerCase()) ? cell : listIn([cell]))).map(idOf);
  await paced(reading.items, (item) => {
    item.parent &&= idOf(item.parent);
    item.blockedBy = idsIn(item.blockedBy);
    item.related = idsIn(item.related);
  });
}

import { time } from './item.ts';

const MONTHS = 'jan feb mar apr may jun jul aug sep oct nov dec'.split(' ');
const CLOCK = /,?\s+(\d\d?)(:\d\d(?::\d\d)?)\s*(?:([ap])m)?$/i;
const FORMS = [
  /^(?<day>\d\d?)[ /-](?<month>[a-z]{3})[a-z]*[ /-](?<year>\d\d|\d{4})$/i,
  /^(?<month>[a-z]{3})[a-z]* (?<day>\d\d?),? (?<year>\d{4})$/i,
  /^(?<year>\d{4})[/-](?<month>\d\d?)[/-](?<day>\d\d?)$/,
  /^(?<day>\d\d?)\.(?<month>\d\d?)\.(?<year>\d{4})$/,
];
const ORDERS = [
  /^(?<day>\d\d?)\/(?<month>\d\d?)\/(?<year>\d\d|\d{4})$/,
  /^(?<month>\d\d?)\/(?<day>\d\d?)\/(?<year>\d\d|\d{4})$/,
];

const two = (digits: string | number): string => `${digits}`.padStart(2, '0');

function spelled(cell: string, forms: RegExp[]): number | undefined {
  const [clock = '', hours = '0', rest = ':00', half] = CLOCK.exec(cell) ?? [];
  const date = cell.slice(0, cell.length - clock.length);
  const { year = '', month = '', day = '' } = forms.map((form) => form.exec(date)).find(Boolean)?.groups ?? {};
  const hour = half ? (Number(hours) % 12) + (/p/i.test(half) ? 12 : 0) : hours;
  const number = MONTHS.indexOf(month.toLowerCase()) + 1 || month;
  return year ? time.parse(`${year.padStart(4, '20')}-${two(number)}-${two(day)}T${two(hour)}${rest}`) : undefined;
}

/**
 * Reads a column of times as Jira and spreadsheets spell them, where no zone means UTC. Show it every cell first:
 * 1/2/2024 is read only where other cells leave one order of day and month.
 */
export class Dates {
  private orders = ORDERS;

  see(cell: string): void {
    const fitting = ORDERS.filter((order) => spelled(cell, [order]) !== undefined);
    if (fitting.length) this.orders = this.orders.filter((order) => fitting.includes(order));
  }

  read(cell: string): number | undefined {
    return time.parse(cell) ?? spelled(cell, this.orders.length === 1 ? [...FORMS, ...this.orders] : FORMS);
  }
}

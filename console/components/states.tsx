import type { ComponentChildren, VNode } from 'preact';
import { ToolError } from '../link/http.ts';
import type { Live } from '../link/live.ts';
import { Store, useStore } from '../link/store.ts';
import { Icon, type IconName } from './icon.tsx';

export type Tone = 'plain' | 'good' | 'warn' | 'bad' | 'accent';

/** A state or a label, in a word or two. */
export function Badge({
  tone = 'plain',
  icon,
  children,
}: {
  tone?: Tone;
  icon?: IconName;
  children: ComponentChildren;
}): VNode {
  return (
    <span class={`badge ${tone}`}>
      {icon && <Icon name={icon} />}
      <span>{children}</span>
    </span>
  );
}

/** A message within a page. */
export function Notice({
  tone = 'plain',
  action,
  children,
}: {
  tone?: Tone;
  action?: ComponentChildren;
  children: ComponentChildren;
}): VNode {
  return (
    <div class={`notice ${tone}`} role={tone === 'bad' ? 'alert' : undefined}>
      <Icon name={tone === 'bad' || tone === 'warn' ? 'alert' : tone === 'good' ? 'done' : 'info'} />
      <div>{children}</div>
      {action}
    </div>
  );
}

export interface EmptyProps {
  icon: IconName;
  title: string;
  /** What to do next. */
  children?: ComponentChildren;
  action?: ComponentChildren;
}

/** Stands where there is nothing to show yet. */
export function Empty({ icon, title, children, action }: EmptyProps): VNode {
  return (
    <div class="empty">
      <Icon name={icon} />
      <strong>{title}</strong>
      {children && <p>{children}</p>}
      {action}
    </div>
  );
}

/** A spinner, which shows only if the wait is long enough to notice. */
export function Loading(): VNode {
  return <div class="loading" role="status" aria-label="Loading" />;
}

/** The shell's banner says that already. */
const isAbsence = (error: Error): boolean => error instanceof ToolError && error.code === 'offline';

/** Why a live result could not be read, for a part of a page that shows nothing while it loads. */
export function Problem({ live: { error } }: { live: Live<unknown> }): VNode | null {
  return error && !isAbsence(error) ? <Notice tone="bad">{error.message}</Notice> : null;
}

/** Shows a live result once it has come, and its error if it has one. */
export function Loaded<Data>({
  live,
  children,
}: {
  live: Live<Data>;
  children: (data: Data) => ComponentChildren;
}): VNode {
  const { data, error } = live;
  return (
    <>
      <Problem live={live} />
      {data !== undefined ? children(data) : (!error || isAbsence(error)) && <Loading />}
    </>
  );
}

const UNITS = [
  ['year', 31_536_000],
  ['month', 2_592_000],
  ['day', 86_400],
  ['hour', 3600],
  ['minute', 60],
] as const;
const relative = new Intl.RelativeTimeFormat('en', { style: 'narrow' });

const minutes = new Store(0);
setInterval(() => minutes.set(minutes.value + 1), 60_000);

/** A moment as "5m ago", with its date on hover. */
export function Time({ at }: { at: string }): VNode {
  useStore(minutes);
  const seconds = (Date.parse(at) - Date.now()) / 1000;
  const unit = UNITS.find(([, length]) => Math.abs(seconds) >= length);
  return (
    <time dateTime={at} title={new Date(at).toLocaleString()}>
      {unit ? relative.format(Math.trunc(seconds / unit[1]), unit[0]) : 'just now'}
    </time>
  );
}

/** A number with its noun: "1 card", "5,000 cards". */
export function counted(count: number, noun: string, plural = `${noun}s`): string {
  return `${count.toLocaleString('en')} ${count === 1 ? noun : plural}`;
}

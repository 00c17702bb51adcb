import { Button, Icon, Loaded, useLayoutEffect, useQuery, useRef, useState, type VNode } from 'orrery/panel';

const LINES = 300;
const ABOVE = 60;
/** Saving a file is no event. */
const FILE = { everyMs: 10_000 };

/** A stretch of a file around a line, which is marked. */
export function FileView({ path, line }: { path: string; line: number }): VNode {
  const [from, setFrom] = useState<{ line: number; column?: number }>({ line: Math.max(1, line - ABOVE) });
  const read = useQuery(
    'retrieval_read',
    {
      path,
      lines: `${from.line}-${from.line + LINES - 1}`,
      column: from.column,
    },
    FILE,
  );
  const marked = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => void marked.current?.scrollIntoView({ block: 'center' }), [!read.data]);
  return (
    <Loaded live={read}>
      {({ text, start_line: first, end_line: last, total_lines: total, next }) => (
        <>
          <div class="row code-head">
            <Icon name="file" />
            <h2 class="grow clip mono">{path}</h2>
            <span class="count">
              Lines {first}–{last} of {total}
            </span>
            {(first > 1 || last < total || next) && (
              <>
                <Button
                  icon="up"
                  label="Earlier lines"
                  disabled={first <= 1}
                  onClick={() => setFrom({ line: Math.max(1, first - LINES) })}
                />
                <Button
                  icon="down"
                  label="Later lines"
                  disabled={last >= total && !next}
                  onClick={() => setFrom({ line: next ? parseInt(next.lines) : last + 1, column: next?.column })}
                />
              </>
            )}
          </div>
          <div class="code-lines" tabIndex={0} role="group" aria-label={path}>
            {text
              .replace(/\n$/, '')
              .split('\n')
              .map((content, index) => (
                <div
                  data-line={first + index}
                  class={first + index === line ? 'code-marked' : ''}
                  ref={first + index === line ? marked : undefined}
                >
                  <code>{content}</code>
                </div>
              ))}
          </div>
        </>
      )}
    </Loaded>
  );
}

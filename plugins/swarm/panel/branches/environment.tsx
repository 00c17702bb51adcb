import {
  Badge,
  Button,
  call,
  can,
  currentProject,
  Empty,
  listAll,
  Loaded,
  Notice,
  Time,
  useLayoutEffect,
} from 'orrery/panel';
import { useLive, useQuery, useRef, type VNode } from 'orrery/panel';
import { outside } from './outside.tsx';

const [LOG_MS, HEALTH_MS] = [1500, 5000];
const LOG_CHARS = 50_000;
/** This near to the end counts as being there. */
const END_PX = 30;
const TONES = { running: 'good', failed: 'bad', unknown: 'warn', stopped: 'plain' } as const;
// oxlint-disable-next-line no-control-regex
const TERMINAL_CODES = /\u001b\[[\d;?]*[A-Za-z]/g;

function Log({ branchId, running }: { branchId: string; running: boolean }): VNode {
  const log = useQuery('environment_logs', { branchId, chars: LOG_CHARS }, { everyMs: running ? LOG_MS : undefined });
  const [box, atEnd] = [useRef<HTMLPreElement>(null), useRef(true)];
  useLayoutEffect(() => {
    if (atEnd.current && box.current) box.current.scrollTop = box.current.scrollHeight;
  }, [log.data?.logs]);
  const scrolled = ({ scrollTop, scrollHeight, clientHeight }: HTMLElement): void =>
    void (atEnd.current = scrollHeight - scrollTop - clientHeight < END_PX);
  return (
    <Loaded live={log}>
      {({ logs, truncated }) => (
        <pre
          ref={box}
          class="pre branch-log"
          role="log"
          aria-label="Log"
          tabIndex={0}
          onScroll={({ currentTarget }) => scrolled(currentTarget)}
        >
          {truncated && '…\n'}
          {logs.replace(TERMINAL_CODES, '') || <span class="muted">Nothing has been printed yet.</span>}
        </pre>
      )}
    </Loaded>
  );
}

async function isDefined(): Promise<boolean> {
  if (!can('repos_list', 'projects_list')) return true;
  const repo = (await listAll('repos_list')).find(({ repo_id }) => repo_id === currentProject()?.project_id);
  return !!repo?.defines.some((key) => key.startsWith('environment'));
}

/** A branch's dev server and its log. Only who `steers` the branch may start it or read that. */
export function Environment({ branchId, steers }: { branchId: string; steers: boolean }): VNode {
  const state = useQuery('environment_status', { branchId }, { on: ['environment.*', 'repos.*'], everyMs: HEALTH_MS });
  const defined = useLive('defined', isDefined, { on: ['repos.*'] });
  if (defined.data === false && state.data?.status === 'stopped') {
    return (
      <Empty icon="terminal" title="No environment is defined">
        Say how to start one in <code>.orrery.yml</code>, and have an admin approve it with{' '}
        <code>orrery repos import-environment</code>.
      </Empty>
    );
  }
  const act = (tool: 'environment_start' | 'environment_stop') => (): unknown =>
    call(tool, { branchId }).finally(state.refresh);
  return (
    <Loaded live={defined.data === undefined ? { ...defined, data: undefined } : state}>
      {({ status, health, url, started_at, detail }) => (
        <>
          <div class="row">
            <Badge tone={TONES[status]}>{status}</Badge>
            {health !== 'unknown' && <Badge tone={health === 'healthy' ? 'good' : 'warn'}>{health}</Badge>}
            {status === 'running' && started_at && <Time at={started_at} />}
            <span class="grow">{status === 'running' && outside(url)}</span>
            {steers && (status === 'running' || status === 'unknown') && (
              <Button icon="stop" needs="environment_stop" onClick={act('environment_stop')}>
                Stop
              </Button>
            )}
            {steers && status !== 'running' && (
              <Button kind="primary" icon="play" needs="environment_start" onClick={act('environment_start')}>
                Start
              </Button>
            )}
          </div>
          {detail && <Notice tone={status === 'failed' ? 'bad' : 'warn'}>{detail}</Notice>}
          {steers && can('environment_logs') && <Log branchId={branchId} running={status === 'running'} />}
        </>
      )}
    </Loaded>
  );
}

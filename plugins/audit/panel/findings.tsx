import {
  Badge,
  Button,
  call,
  can,
  counted,
  currentProject,
  Empty,
  Filter,
  href,
  type Input,
  listAll,
  Loaded,
  Notice,
  Page,
  Pager,
  SearchBox,
  Table,
  toast,
  useLive,
  usePaging,
  useQuery,
  useRoute,
  type VNode,
} from 'orrery/panel';
import { type Finding, TONES, Triage } from './triage.tsx';

const STATUSES = {
  open: 'Open',
  false_positive: 'False positive',
  accepted: 'Accepted',
  baseline: 'In the baseline',
  fixed: 'Fixed',
  all: 'All',
};
const SEVERITIES = [
  ['', 'Any severity'],
  ['medium', 'Medium or worse'],
  ['high', 'High or worse'],
  ['critical', 'Critical'],
] as const;

async function scan(): Promise<void> {
  let report = await call('audit_scan', {});
  while (report.status === 'running') report = await call('audit_wait', { scanId: report.scan_id });
  const { error, complete, counts } = report;
  if (error) throw new Error(error);
  toast(
    `Scanned ${counted(counts?.files ?? 0, 'file')}${complete ? '' : ', but the scan is not complete'}.`,
    !complete,
  );
}

function Found({
  finding: { path, line, excerpt, commit, triage },
  title,
}: {
  finding: Finding;
  title: string;
}): VNode {
  const place = `${path}:${line}`;
  return (
    <>
      <div class="row">
        <strong>{title}</strong>
        {can('retrieval_read') && !commit ? (
          <a class="mono" href={href(['code', path], { line })}>
            {place}
          </a>
        ) : (
          <code>
            {place} {commit?.slice(0, 8)}
          </code>
        )}
      </div>
      <code class="muted">{excerpt}</code>
      {triage?.reason && (
        <p class="muted">
          {triage.by}: {triage.reason}
        </p>
      )}
    </>
  );
}

/** `findings?status=<status>&severity=<least>&path=<file or folder>` */
export function FindingsPage(): VNode {
  const { status, severity, path } = useRoute().query;
  const filter = { status, severity, paths: path ? [path] : undefined } as Input<'audit_findings'>;
  const findings = useQuery('audit_findings', { ...filter, ...usePaging() }, { keep: true });
  const scannable = currentProject()?.path !== null;
  const rules = useLive(!!findings.data?.total, () => listAll('audit_rules')).data;
  const ruleOf = ({ rule }: Finding) => rules?.find(({ id }) => id === rule);
  const filters = (
    <>
      <SearchBox label="File or folder" name="path" />
      <Filter label="Status" name="status" options={Object.entries(STATUSES)} />
      <Filter label="Severity" name="severity" options={SEVERITIES} />
    </>
  );
  return (
    <Page
      title="Findings"
      filters={filters}
      actions={
        <>
          {!status && !!findings.data?.total && (
            <Button
              needs="audit_baseline"
              confirm="Every open finding, whatever the filters, is set aside, so that only later ones fail a scan."
              onClick={() => call('audit_baseline', {})}
            >
              Set a baseline
            </Button>
          )}
          {scannable && (
            <Button kind="primary" icon="refresh" needs="audit_scan" onClick={scan}>
              Scan
            </Button>
          )}
        </>
      }
    >
      <Loaded live={findings}>
        {(page) =>
          page.total > 0 ? (
            <>
              {page.note && <Notice tone="warn">{page.note}</Notice>}
              <Table
                label="Findings"
                rows={page.items}
                rowKey={({ finding_id }) => finding_id}
                columns={[
                  {
                    title: 'Severity',
                    cell: (finding) => <Badge tone={TONES[finding.severity]}>{finding.severity}</Badge>,
                  },
                  {
                    title: 'Finding',
                    kind: 'grow',
                    cell: (finding) => <Found finding={finding} title={ruleOf(finding)?.title ?? finding.rule} />,
                  },
                  { title: 'Status', minor: true, cell: (finding) => STATUSES[finding.status] },
                  can('audit_triage') && {
                    title: 'Actions',
                    kind: 'actions',
                    cell: (finding) => <Triage finding={finding} remedy={ruleOf(finding)?.remedy} />,
                  },
                ]}
              />
              <Pager page={page} />
            </>
          ) : page.note ? (
            <Empty icon="shield" title="No complete scan yet">
              A scan looks for leaked secrets, risky code and unsafe agent settings. Start one here, or with{' '}
              <code>orrery audit scan</code>.
            </Empty>
          ) : (
            <Empty icon="done" title={(status ?? severity ?? path) ? 'No finding matches' : 'No open findings'}>
              The last scan was complete.
            </Empty>
          )
        }
      </Loaded>
    </Page>
  );
}

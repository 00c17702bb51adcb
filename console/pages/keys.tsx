import type { VNode } from 'preact';
import { Button, DialogButton } from '../components/button.tsx';
import { Field, partsOf } from '../components/form.tsx';
import { Badge, Empty, Loaded, Time } from '../components/states.tsx';
import { Pager, Table, usePaging } from '../components/table.tsx';
import { call, type Item, listAll } from '../link/http.ts';
import { type Live, useLive } from '../link/live.ts';
import { Store, useStore } from '../link/store.ts';
import { can, projects, useUser } from '../link/session.ts';
import { Issuing } from './issuing.tsx';

type Key = Item<'keys_list'>;

const LEVELS = ['read', 'write', 'run', 'admin'] as const;

/** Counts this tab's own changes, since only admins get the events about keys. */
const changes = new Store(0);
const changed = (): void => changes.set(changes.value + 1);

function useUsers(): Live<Item<'users_list'>[]> {
  return useLive(can('users_list'), () => listAll('users_list'), { on: ['users.*'] });
}

function KeyForm(): VNode {
  const [me, users] = [useUser(), useUsers().data];
  const initial = {
    name: '',
    userId: me?.id ?? '',
    access: 'write' as Key['access'],
    domains: '',
    projects: '',
    expiresAt: '',
  };
  async function issue({ domains, projects: named, expiresAt, ...rest }: typeof initial): Promise<string | null> {
    const list = (text: string): string[] | undefined => (text.trim() ? partsOf(text) : undefined);
    const { key } = await call('keys_create', {
      ...rest,
      domains: list(domains),
      projects: list(named),
      expiresAt: expiresAt || undefined,
    } as typeof rest);
    changed();
    return key;
  }
  return (
    <Issuing
      initial={initial}
      draft="new key"
      submit="Make key"
      issue={issue}
      advice="Keep this key: it is shown only now. An agent takes it as ORRERY_API_KEY."
    >
      <Field name="name" label="Name" placeholder="laptop" required />
      {users && can('users_create') && (
        <Field
          name="userId"
          label="For"
          options={users.filter(({ disabled }) => !disabled).map(({ user_id, email }) => [user_id, email])}
        />
      )}
      <div class="row">
        <Field name="access" label="Access" options={LEVELS.slice(0, LEVELS.indexOf(me?.access ?? 'read') + 1)} />
        <Field name="expiresAt" label="Expires" type="date" />
      </div>
      <div class="row">
        <Field name="domains" label="Only these domains" placeholder="vault, cards" />
        <Field name="projects" label="Only these projects" />
      </div>
    </Issuing>
  );
}

export function NewKey(): VNode {
  return (
    <DialogButton kind="primary" icon="plus" title="New API key" needs="keys_create" dialog={() => <KeyForm />}>
      New key
    </DialogButton>
  );
}

function Standing({ apiKey: { revoked_at, expires_at } }: { apiKey: Key }): VNode {
  if (revoked_at) return <Badge tone="bad">revoked</Badge>;
  if (!expires_at) return <Badge tone="good">active</Badge>;
  return Date.parse(expires_at) < Date.now() ? (
    <Badge>expired</Badge>
  ) : (
    <Badge tone="good">until {expires_at.slice(0, 10)}</Badge>
  );
}

export function Keys(): VNode {
  const paging = usePaging();
  const keys = useLive([paging, useStore(changes)], () => call('keys_list', paging), { on: ['keys.*'], keep: true });
  const users = useUsers().data;
  const projectName = (id: string): string =>
    projects.value?.find(({ project_id }) => project_id === id)?.name ?? id.slice(0, 8);
  const reach = (key: Key): string =>
    [key.access, ...(key.domains ?? []), ...(key.projects ?? []).map(projectName)].join(', ');
  return (
    <Loaded live={keys}>
      {(page) =>
        page.total === 0 ? (
          <Empty icon="key" title="No API keys">
            A key lets an agent, a script or a browser on another machine use this server.
          </Empty>
        ) : (
          <>
            <Table
              label="API keys"
              rows={page.items}
              rowKey={({ key_id }) => key_id}
              columns={[
                {
                  title: 'Key',
                  kind: 'grow',
                  cell: (key) => (
                    <>
                      <strong>{key.name}</strong>{' '}
                      <span class="muted">{users?.find(({ user_id }) => user_id === key.user_id)?.email}</span>
                    </>
                  ),
                },
                { title: 'Rights', minor: true, cell: reach },
                {
                  title: 'Last used',
                  minor: true,
                  cell: ({ last_used_at }) =>
                    last_used_at ? <Time at={last_used_at} /> : <span class="muted">never</span>,
                },
                { title: 'State', cell: (key) => <Standing apiKey={key} /> },
                can('keys_revoke') && {
                  title: 'Actions',
                  kind: 'actions',
                  cell: (key) =>
                    !key.revoked_at && (
                      <Button
                        kind="danger"
                        confirm={`Whatever uses the key ${key.name} stops working at once.`}
                        onClick={() => call('keys_revoke', { keyId: key.key_id }).then(changed)}
                      >
                        Revoke
                      </Button>
                    ),
                },
              ]}
            />
            <Pager page={page} />
          </>
        )
      }
    </Loaded>
  );
}

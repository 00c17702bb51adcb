import type { VNode } from 'preact';
import { Button, DialogButton } from '../components/button.tsx';
import { Field, Form } from '../components/form.tsx';
import { Badge, Loaded } from '../components/states.tsx';
import { Pager, Table, usePaging } from '../components/table.tsx';
import { call, type Item } from '../link/http.ts';
import { useQuery } from '../link/live.ts';
import { can, useUser } from '../link/session.ts';
import { Issuing } from './issuing.tsx';

type User = Item<'users_list'>;

const ROLES = [
  ['viewer', 'Viewer: reads'],
  ['member', 'Member: also writes and runs agents'],
  ['admin', 'Admin: also manages users and settings'],
] as const;
const ADVICE =
  "Send them this invitation, which is shown only now. It works once: on this server's sign-in page, or with orrery join.";

const invite = async (userId: string): Promise<string | null> => (await call('users_invite', { userId })).invitation;

function UserFields(): VNode {
  return (
    <>
      <Field name="email" label="Email" type="email" required />
      <Field name="name" label="Name" />
      <Field name="role" label="Role" options={ROLES} />
    </>
  );
}

export function NewUser(): VNode {
  const initial = { email: '', name: '', role: 'member' as User['role'] };
  const add = async (user: typeof initial): Promise<string | null> =>
    invite((await call('users_create', { ...user, name: user.name || undefined })).user_id);
  return (
    <DialogButton
      kind="primary"
      icon="plus"
      title="Add a user"
      needs="users_create"
      dialog={() => (
        <Issuing initial={initial} draft="new user" submit="Add and invite" issue={add} advice={ADVICE}>
          <UserFields />
        </Issuing>
      )}
    >
      Add user
    </DialogButton>
  );
}

function Actions({ user: { user_id: userId, email, name, role, disabled } }: { user: User }): VNode {
  if (disabled) return <Button onClick={() => call('users_update', { userId, disabled: false })}>Enable</Button>;
  return (
    <>
      <DialogButton
        title="Edit the user"
        dialog={(close) => (
          <Form
            initial={{ email, name, role }}
            draft={`user ${userId}`}
            submit="Save"
            onCancel={close}
            onSubmit={(values) => call('users_update', { userId, ...values }).then(close)}
          >
            <UserFields />
          </Form>
        )}
      >
        Edit
      </DialogButton>
      <DialogButton
        title="Invite"
        dialog={() => (
          <Issuing initial={{}} submit="Make an invitation" issue={() => invite(userId)} advice={ADVICE}>
            <p>A new invitation for {name} replaces any earlier one.</p>
          </Issuing>
        )}
      >
        Invite
      </DialogButton>
      <Button
        kind="danger"
        confirm={`The keys, sign-ins and sessions of ${name} stop working at once.`}
        onClick={() => call('users_disable', { userId })}
      >
        Disable
      </Button>
    </>
  );
}

export function Users(): VNode {
  const [me, users] = [useUser(), useQuery('users_list', usePaging())];
  return (
    <Loaded live={users}>
      {(page) => (
        <>
          <Table
            label="Users"
            rows={page.items}
            rowKey={({ user_id }) => user_id}
            columns={[
              {
                title: 'User',
                kind: 'grow',
                cell: ({ name, email }) => (
                  <>
                    <strong>{name}</strong> <span class="muted">{email}</span>
                  </>
                ),
              },
              {
                title: 'Role',
                cell: ({ role, disabled }) =>
                  disabled ? (
                    <Badge tone="bad">disabled</Badge>
                  ) : (
                    <Badge tone={role === 'admin' ? 'accent' : 'plain'}>{role}</Badge>
                  ),
              },
              can('users_disable') && {
                title: 'Actions',
                kind: 'actions',
                cell: (user) => (user.user_id === me?.id ? <span class="muted">You</span> : <Actions user={user} />),
              },
            ]}
          />
          <Pager page={page} />
        </>
      )}
    </Loaded>
  );
}

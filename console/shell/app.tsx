import type { VNode } from 'preact';
import { useErrorBoundary, useLayoutEffect, useState } from 'preact/hooks';
import { Button, Copyable } from '../components/button.tsx';
import { Connection } from '../components/connection.tsx';
import { Dialog } from '../components/dialog.tsx';
import { Page } from '../components/layout.tsx';
import { Empty, Loading } from '../components/states.tsx';
import { Toasts } from '../components/toasts.tsx';
import type { PanelPage } from '../declaration.ts';
import { messageOf, signedOut } from '../link/http.ts';
import { href, useRoute, visit } from '../link/route.ts';
import { can, currentProject, firstKey, type Project, projects, session } from '../link/session.ts';
import { useStore } from '../link/store.ts';
import { OWN_PAGES } from '../pages/index.ts';
import { Palette } from './palette.tsx';
import { contributions, panels } from './panels.ts';
import { Sidebar } from './sidebar.tsx';
import { SignIn } from './sign-in.tsx';

const LAST_PROJECT = 'orrery.project';

/** The project for an address that names none. A key without the domain `projects` cannot list them. */
function usualProject(all: Project[]): string {
  const last = all.find(({ name }) => name === localStorage.getItem(LAST_PROJECT));
  return (last ?? all.find(({ path }) => path) ?? all[0])?.name ?? 'default';
}

function Content({ page }: { page: PanelPage | undefined }): VNode {
  const [error, retry] = useErrorBoundary() as [unknown, () => void];
  useLayoutEffect(retry, [page]);
  const project = currentProject();
  const instead = (content: VNode): VNode => <Page title={page?.title ?? 'Not found'}>{content}</Page>;
  if (!project && can('projects_list'))
    return instead(
      <Empty icon="folder" title="No such project">
        It was renamed or removed, or you have no access to it. Choose another at the top left.
      </Empty>,
    );
  if (!page)
    return instead(
      <Empty icon="search" title="No such page">
        Its plugin is not loaded, or you have no access to it.
      </Empty>,
    );
  if (error)
    return instead(
      <Empty icon="alert" title="This page failed" action={<Button onClick={retry}>Try again</Button>}>
        {messageOf(error)}
      </Empty>,
    );
  if (page.folder && project?.path === null)
    return instead(
      <Empty icon="folder" title="This project has no folder here" action={<Copyable text="orrery open" />}>
        Run this in a repository on the server's machine, or choose another project.
      </Empty>,
    );
  return <page.component />;
}

function Shell(): VNode {
  const route = useRoute();
  const [overlay, setOverlay] = useState<'palette' | 'menu'>();
  const key = useStore(firstKey);
  const pages = contributions((panel) => panel.pages, OWN_PAGES);
  const page = pages.find(({ id }) => id === route.page);

  useLayoutEffect(() => {
    document.title = `${page?.title ?? 'Not found'} · ${route.project} · Orrery`;
    localStorage.setItem(LAST_PROJECT, route.project);
  }, [route.project, page]);
  useLayoutEffect(() => setOverlay((shown) => (shown === 'menu' ? undefined : shown)), [route]);
  useLayoutEffect(() => {
    const press = (event: KeyboardEvent): void => {
      const typing = event.target instanceof Element && event.target.matches('input, textarea, select');
      if (event.key === 'k' && (event.ctrlKey || event.metaKey)) setOverlay('palette');
      else if (event.key === '/' && !typing) document.querySelector<HTMLElement>('main [type=search]')?.focus();
      else return;
      event.preventDefault();
    };
    addEventListener('keydown', press);
    return () => removeEventListener('keydown', press);
  }, []);

  return (
    <div class={`shell ${overlay === 'menu' ? 'menu-open' : ''}`}>
      <header class="top">
        <button type="button" class="button skip" onClick={() => document.querySelector('main')?.focus()}>
          Skip to the page
        </button>
        <div class="phone-bar">
          <Button
            kind="quiet"
            icon={overlay === 'menu' ? 'close' : 'menu'}
            label="Menu"
            onClick={() => setOverlay(overlay ? undefined : 'menu')}
          />
          <strong class="grow clip">{route.project}</strong>
          <Button kind="quiet" icon="search" label="Jump to" onClick={() => setOverlay('palette')} />
        </div>
      </header>
      <Sidebar pages={pages} onSearch={() => setOverlay('palette')} />
      <main tabIndex={-1}>
        <Content key={`${route.project} ${route.page}`} page={page} />
      </main>
      {overlay === 'palette' && <Palette pages={pages} onClose={() => setOverlay(undefined)} />}
      {key && (
        <Dialog title="Your API key" onClose={() => firstKey.set(undefined)}>
          <p>Keep this key: it is shown only now. It signs you in again, and your agents use it as ORRERY_API_KEY.</p>
          <Copyable text={key} />
        </Dialog>
      )}
    </div>
  );
}

/** The whole console. */
export function App(): VNode {
  const [reason, route] = [useStore(signedOut), useRoute()];
  const [current, all, loaded] = [useStore(session), useStore(projects), useStore(panels)];
  useLayoutEffect(
    () => void (all && !route.project && visit(href(['overview'], {}, usualProject(all)), true)),
    [all, route],
  );
  return (
    <div class="app">
      <Connection />
      {reason !== undefined ? (
        <SignIn reason={reason} />
      ) : current && all && loaded && route.project ? (
        <Shell />
      ) : (
        <Loading />
      )}
      <Toasts />
    </div>
  );
}

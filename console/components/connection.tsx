import type { VNode } from 'preact';
import { online, signedOut } from '../link/http.ts';
import { trouble } from '../link/session.ts';
import { useStore } from '../link/store.ts';
import { Icon } from './icon.tsx';

/** The banner that says that the page is cut off from the server. A dialog covers the page's, so it has its own. */
export function Connection(): VNode | null {
  const [connected, refusal, reason] = [useStore(online), useStore(trouble), useStore(signedOut)];
  if (reason !== undefined || (connected && !refusal)) return null;
  return (
    <div class="offline warn" role="alert">
      <Icon name="offline" />{' '}
      {connected
        ? `This page is not up to date. ${refusal}`
        : 'The server is away. What you typed is kept, and this page will reconnect by itself.'}
    </div>
  );
}

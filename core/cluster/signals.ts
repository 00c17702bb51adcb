import { hash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type pg from 'pg';
import { clientOf } from '../store/postgres/engine.ts';
import { CHANNEL } from './signal.ts';

const RECONNECT_MS = 250;

/** The advisory lock that a server holds, shared, for as long as it listens. */
export const lockOf = (serverId: string): bigint => hash('sha256', `server ${serverId}`, 'buffer').readBigInt64BE();

/**
 * Listens for the other servers' signals on a connection of its own, until the returned function is called. Signals
 * sent while it was away are lost, so `connected` is called after each connection is made.
 */
export function listenForSignals(
  url: string,
  serverId: string,
  heard: (payload: string) => void,
  connected: () => void,
): () => void {
  let client: pg.Client | undefined;
  let stopped = false;

  async function listenOnce(): Promise<void> {
    const current = (client = clientOf(url));
    const lost = new Promise((resolve) => current.on('error', resolve).on('end', () => resolve(undefined)));
    try {
      await current.on('notification', ({ payload }) => heard(payload ?? '')).connect();
      await current.query(`listen ${CHANNEL}; select pg_advisory_lock_shared(${lockOf(serverId)})`);
      connected();
      await lost;
    } finally {
      void current.end();
    }
  }

  async function keepListening(): Promise<void> {
    while (!stopped)
      await listenOnce()
        .catch(() => {})
        .then(() => sleep(RECONNECT_MS, undefined, { ref: false }));
  }

  void keepListening();
  return () => {
    stopped = true;
    void client?.end();
  };
}

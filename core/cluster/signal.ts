import type { Tenant } from '../auth/tenant.ts';

/** The channel of PostgreSQL's `NOTIFY` on which servers wake each other. */
export const CHANNEL = 'orrery';

/** What has changed. A signal carries no data: whoever hears it reads the tables. */
export type Topic = 'events' | 'jobs' | 'identity' | 'servers' | 'stopping';

/** Tells the other servers, when the running transaction commits. On SQLite there are none. */
export async function signal({ server: { cluster }, db, id }: Tenant, topic: Topic): Promise<void> {
  if (cluster) await db.join(async () => db.engine.notify?.(CHANNEL, `${cluster.id} ${id} ${topic}`));
}

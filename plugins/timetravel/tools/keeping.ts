import {
  type Call,
  countOf,
  domain,
  idIs,
  inject,
  looksLikeId,
  page,
  pageOf,
  paging,
  Settings,
  tool,
  windowOf,
} from 'orrery/plugin';
import { z } from 'zod';
import { Checkpoints, LABEL_CHARS } from '../checkpoints.ts';
import { KINDS } from '../tables.ts';
import { Retention } from '../retention.ts';
import type { TimeTravelSettings } from '../settings.ts';
import { Snapshots } from '../snapshots.ts';
import { Omission, Pruned, Row, rowOf, Summary } from '../views.ts';
import { allWorkspaces, checkpointId, SAMPLE, TIMETRAVEL } from './fields.ts';

const label = z.string().min(1).max(LABEL_CHARS).optional().describe('What to remember it by');

const Take = z.object({ label });
const Taken = z.object({
  checkpoint_id: z.string(),
  created: z.boolean().describe('False if nothing changed, so that this is the previous checkpoint'),
  label: z.string().nullable(),
  changed: Summary,
  skipped: z.array(Omission).describe('The first of them; timetravel_skipped has all'),
  skipped_total: z.number(),
});
const List = z.object({
  taskId: z.string().optional().describe("Only this task's, in any worktree"),
  sessionId: z.string().optional().describe("Only this session's, in any worktree"),
  kind: z.enum(KINDS).optional(),
  pinned: z.boolean().optional(),
  allWorkspaces,
  ...paging,
});
const Rows = pageOf(Row);
const Pin = z.object({ checkpointId, pinned: z.boolean().default(true).describe('false unpins'), label });
const Prune = z.object({
  maxAgeDays: z.number().min(0).optional().describe('Instead of the setting; needs admin'),
  maxBytes: z.number().int().min(0).optional().describe('Instead of the setting; needs admin'),
  dryRun: z.boolean().default(false),
});

/** Taking checkpoints, and deciding which to keep. */
@domain(TIMETRAVEL)
export class KeepingTools {
  constructor(
    @inject(Checkpoints) private readonly checkpoints: Checkpoints,
    @inject(Snapshots) private readonly snapshots: Snapshots,
    @inject(Retention) private readonly retention: Retention,
    @inject(Settings) private readonly settings: Settings<TimeTravelSettings>,
  ) {}

  @tool({
    access: 'write',
    long: true,
    description: "Save the workspace's files as they are now, without touching git. Cheap enough for every step.",
    keywords: [
      'snapshot',
      'save point',
      'backup',
      'stash',
      'before risky change',
      'current state',
      'restore point',
      'before I refactor',
      'safety net',
      'take a snapshot',
    ],
    input: Take,
    output: Taken,
    examples: [{ label: 'Before the rename' }],
  })
  async checkpoint({ label }: z.infer<typeof Take>, call: Call): Promise<z.infer<typeof Taken>> {
    const { checkpoint, created, changed } = await this.checkpoints.take(call.requireWorkspace(), {
      kind: 'manual',
      label: label ?? null,
    });
    const skipped = checkpoint.skipped ? (await this.snapshots.run('skipped', checkpoint.root)).slice(0, 20) : [];
    return {
      checkpoint_id: checkpoint.id,
      created,
      label: checkpoint.label,
      changed,
      skipped,
      skipped_total: checkpoint.skipped,
    };
  }

  @tool({
    access: 'read',
    description: "List the workspace's checkpoints, newest first.",
    keywords: ['snapshots', 'timeline', 'save points', 'restore points', 'go back to', 'saved states'],
    input: List,
    output: Rows,
    examples: [{ pinned: true }],
  })
  async list(input: z.infer<typeof List>, { workspace }: Call): Promise<z.infer<typeof Rows>> {
    const { taskId, sessionId, kind, pinned } = input;
    let query = await this.checkpoints.query();
    for (const [column, id] of [
      ['task_id', taskId],
      ['session_id', sessionId],
    ] as const) {
      if (id) query = looksLikeId(id) ? query.where(idIs(column, id)) : query.where(column, '=', id);
    }
    if (workspace && !input.allWorkspaces && !taskId && !sessionId) query = query.where('workspace', '=', workspace);
    if (kind) query = query.where('kind', '=', kind);
    if (pinned !== undefined) query = query.where('pinned', '=', Number(pinned));
    const { limit, offset } = windowOf(input);
    const rows = await query.selectAll().orderBy('seq', 'desc').limit(limit).offset(offset).execute();
    const total = await countOf(query);
    return page(
      rows.map((row) => rowOf(row, workspace)),
      total,
      input,
    );
  }

  @tool({
    access: 'write',
    description: 'Keep a checkpoint for good, or unpin it.',
    keywords: ['protect', 'bookmark', 'label', 'snapshot', 'forever', 'never delete', 'preserve', 'known good'],
    input: Pin,
    output: Row,
    examples: [{ checkpointId: SAMPLE }],
  })
  async pin({ checkpointId, pinned, label }: z.infer<typeof Pin>, call: Call): Promise<z.infer<typeof Row>> {
    const change = { pinned: Number(pinned), ...(label && { label }) };
    return rowOf(await this.checkpoints.update(await this.checkpoints.get(checkpointId), change), call.workspace);
  }

  @tool({
    access: 'write',
    long: true,
    destructive: true,
    description:
      "Delete checkpoints beyond the age and size budget. Pinned ones, and the last week's undo checkpoints, stay.",
    keywords: [
      'free disk space',
      'clean up',
      'gc',
      'snapshots',
      'old snapshots',
      'reclaim',
      'storage',
      'garbage collect',
    ],
    input: Prune,
    output: Pruned,
    examples: [{ dryRun: true }],
  })
  prune({ maxAgeDays, maxBytes, dryRun }: z.infer<typeof Prune>, call: Call): Promise<Pruned> {
    if (!dryRun && (maxAgeDays ?? maxBytes) !== undefined) call.requireAccess('admin', 'Pruning by another budget');
    const budget = this.settings.current;
    return this.retention.prune({
      maxAgeDays: maxAgeDays ?? budget.maxAgeDays,
      maxBytes: maxBytes ?? budget.maxBytes,
      dryRun,
    });
  }
}

import { posix } from 'node:path';
import { domain, inject, invalid, pageOf, paging, Secrets, slicePage, tool } from 'orrery/plugin';
import { z } from 'zod';
import { Branches } from '../branches.ts';
import { Changes } from '../changes.ts';
import { type CheckResult, Delivery } from '../delivery.ts';
import { Merges } from '../merging/merges.ts';
import { MergeResult } from '../merging/result.ts';
import { Overlaps } from '../overlaps.ts';
import { Repository } from '../repository.ts';
import type { Branch } from '../tables.ts';
import { BRANCHES, OfBranch, branchId } from './fields.ts';

const Diff = z.object({
  branchId,
  path: z.string().min(1).optional().describe('Only this file or folder'),
  committedOnly: z.boolean().default(false),
  patchOffset: z.number().int().min(0).default(0).describe('The next_patch_offset of the call before'),
  patchBytes: z.number().int().min(0).max(1_000_000).default(5000).describe('0 for no patch'),
  ...paging,
});
const File = z.object({
  path: z.string(),
  status: z.enum(['added', 'modified', 'deleted', 'renamed']),
  old_path: z.string().optional(),
  additions: z.number().nullable(),
  deletions: z.number().nullable(),
});
const Diffed = z.object({
  base: z.string(),
  base_commit: z.string(),
  head_commit: z.string().describe('What is shown; with uncommitted work, a commit that is on no branch'),
  files: z.array(File),
  file_count: z.number(),
  nextOffset: z.number().nullable(),
  additions: z.number(),
  deletions: z.number(),
  patch: z.string(),
  next_patch_offset: z.number().nullable(),
});
const message = z.string().trim().min(1);
const Commit = z.object({ branchId, message });
const Committed = z.object({ outcome: z.enum(['committed', 'nothing_to_commit']), commit: z.string() });
const Checked = z.object({
  outcome: z.enum(['passed', 'failed', 'not_configured']),
  exit_code: z.number().nullable(),
  output: z.string(),
  truncated: z.boolean(),
  report: z.object({ path: z.string(), bytes: z.number(), text: z.string().nullable() }).nullable(),
  gate: z.object({ passed: z.boolean(), reason: z.string() }),
});
const Publish = z.object({ branchId, remote: z.string().optional().describe('By default where git would push') });
const Published = z.object({ remote: z.string(), commit: z.string(), url: z.string().nullable(), output: z.string() });
const Compare = z.object({ branchId: branchId.optional(), ...paging });
const Compared = pageOf(
  z.object({
    branches: z.array(z.object({ branch_id: z.string(), name: z.string() })),
    files: z.array(z.string()),
    file_count: z.number(),
    would_conflict: z.boolean().nullable(),
    conflicts: z.array(z.string()),
  }),
).extend({ unread: z.array(z.object({ branch_id: z.string(), error: z.string() })) });
const Merge = z.object({
  branchId,
  into: z.string().optional().describe('A local branch; by default its base'),
  squash: z.boolean().default(false),
  message: message.optional(),
  expectedCommit: z
    .string()
    .regex(/^[\da-f]{7,64}$/)
    .optional()
    .describe('Merge only if this is its last commit'),
  waitTimeoutMs: z.number().int().min(0).max(300_000).optional().describe('By default it waits for the outcome'),
});

const FILES_BY_DEFAULT = 40;

@domain(BRANCHES)
export class WorkTools {
  constructor(
    @inject(Secrets) private readonly secrets: Secrets,
    @inject(Branches) private readonly branches: Branches,
    @inject(Changes) private readonly changes: Changes,
    @inject(Delivery) private readonly delivery: Delivery,
    @inject(Merges) private readonly merges: Merges,
    @inject(Overlaps) private readonly survey: Overlaps,
    @inject(Repository) private readonly repository: Repository,
  ) {}

  @tool({
    access: 'read',
    long: true,
    description: 'Show what a branch changed against its base, committed or not: files and patch.',
    keywords: ['changes', 'review', 'git diff', 'compare with main', 'modified', 'changed files'],
    input: Diff,
    output: Diffed,
    examples: [{ branchId: 'fix/login-form' }],
  })
  async diff(input: z.infer<typeof Diff>): Promise<z.infer<typeof Diffed>> {
    const under = input.path && posix.normalize(input.path);
    if (under && /^(\/|\.\.(\/|$))/.test(under)) {
      throw invalid("path must be relative, and inside the branch's worktree.");
    }
    const branch = await this.repository.follow(await this.branches.present(input.branchId, 'view'));
    const span = await this.changes.span(branch, input.committedOnly);
    const files = await this.changes.files(span, under);
    const range = { under, offset: input.patchOffset, bytes: input.patchBytes };
    const patch = files.length && range.bytes ? await this.changes.patch(span, range) : { text: '', next: null };
    const { items, nextOffset } = slicePage(files, { limit: input.limit ?? FILES_BY_DEFAULT, offset: input.offset });
    const sum = (field: 'additions' | 'deletions'): number =>
      files.reduce((total, file) => total + (file[field] ?? 0), 0);
    return {
      ...{ base: branch.base, base_commit: span.from, head_commit: span.to },
      ...{ files: items, file_count: files.length, nextOffset },
      ...{ additions: sum('additions'), deletions: sum('deletions') },
      ...{ patch: this.secrets.mask(patch.text), next_patch_offset: patch.next },
    };
  }

  @tool({
    access: 'run',
    long: true,
    description: 'Commit all uncommitted work on a branch.',
    keywords: ['git commit', 'save', 'stage', 'check in', 'message'],
    input: Commit,
    output: Committed,
    examples: [{ branchId: 'fix/login-form', message: 'Trim the email before validating it' }],
  })
  async commit(input: z.infer<typeof Commit>): Promise<z.infer<typeof Committed>> {
    return this.delivery.commit(await this.usable(input.branchId, 'prompt'), input.message);
  }

  @tool({
    access: 'run',
    long: true,
    description: "Run the repository's approved check on a branch, for its outcome and test report.",
    keywords: ['tests', 'ci', 'lint', 'verify', 'run the tests', 'build', 'passes', 'test suite'],
    input: OfBranch,
    output: Checked,
    examples: [{ branchId: 'fix/login-form' }],
  })
  async check(input: OfBranch): Promise<CheckResult> {
    return this.delivery.check(await this.usable(input.branchId, 'prompt'));
  }

  @tool({
    access: 'run',
    long: true,
    description: 'Push a branch, never with force, and open its pull request with the approved command.',
    keywords: ['git push', 'pr', 'github', 'remote', 'open a pr', 'merge request', 'upload', 'origin', 'submit'],
    input: Publish,
    output: Published,
    examples: [{ branchId: 'fix/login-form' }],
  })
  async publish(input: z.infer<typeof Publish>): Promise<z.infer<typeof Published>> {
    return this.delivery.publish(await this.usable(input.branchId, 'manage'), input.remote);
  }

  @tool({
    access: 'read',
    long: true,
    description: 'Find live branches that touch the same files, and which would conflict.',
    keywords: [
      'collision',
      'who else is editing',
      'predict merge conflicts',
      'clash',
      'same files',
      'stepping on',
      'other agents',
    ],
    input: Compare,
    output: Compared,
    examples: [{}],
  })
  async overlaps(input: z.infer<typeof Compare>): Promise<z.infer<typeof Compared>> {
    return this.survey.list(input, input.branchId ? await this.branches.get(input.branchId) : undefined);
  }

  @tool({
    access: 'run',
    long: true,
    description: 'Merge a branch, if the check passes on the merged result. Safe to repeat.',
    keywords: ['land', 'integrate', 'squash', 'main', 'queue', 'into main', 'ship', 'bring back'],
    input: Merge,
    output: MergeResult,
    examples: [{ branchId: 'fix/login-form', squash: true }],
  })
  async merge(input: z.infer<typeof Merge>): Promise<MergeResult> {
    return this.merges.merge(await this.repository.follow(await this.branches.get(input.branchId, 'manage')), input);
  }

  private async usable(reference: string, need: 'prompt' | 'manage'): Promise<Branch> {
    return this.repository.follow(await this.branches.idle(reference, need));
  }
}

import { Button, call, can, Field, type FieldProps, Form, Icon, type Item, listAll, Loaded } from 'orrery/panel';
import { partsOf, Pre, TextDiff, useLive, type VNode } from 'orrery/panel';
import type { Standing } from './states.tsx';

export type Request = Item<'permissions_list'>;

/** One field of an agent's form, as ACP's elicitation describes it. */
interface Question {
  type?: string;
  title?: string;
  description?: string;
  default?: string | number | boolean | string[];
  enum?: string[];
  oneOf?: { const: string; title?: string }[];
  anyOf?: Question['oneOf'];
  items?: Question;
}

/** What a request's `detail` holds: a tool call, or the schema of an answer. */
interface Detail {
  paths?: string[];
  input?: unknown;
  content?: { type: string; path?: string; oldText?: string | null; newText?: string }[];
  properties?: Record<string, Question>;
  required?: string[];
}

/** Nothing for a detail that was cut short, which is then shown as it is. */
function detailOf({ detail }: Request): Detail | undefined {
  try {
    return JSON.parse(detail) as Detail;
  } catch {
    return undefined;
  }
}

/** All that a request says of its call, in one line. */
export function gistOf(request: Request): string {
  const detail = detailOf(request);
  if (!detail) return request.detail;
  const { paths = [], input, content } = detail;
  return [...paths, JSON.stringify(input), content?.length && JSON.stringify(content)].filter(Boolean).join(' ');
}

const choicesOf = (question: Question = {}): (readonly [string, string])[] | undefined =>
  question.enum?.map((value) => [value, value]) ??
  (question.oneOf ?? question.anyOf)?.map((choice) => [choice.const, choice.title ?? choice.const]);

function lookOf(question: Question): Partial<FieldProps> {
  const { type, description = '', items } = question;
  const choices = choicesOf(question);
  if (choices) return { options: ['', ...choices] };
  if (type === 'boolean') return { type: 'checkbox', required: false };
  if (type !== 'array') return { type: type === 'number' || type === 'integer' ? 'number' : 'text' };
  const values = choicesOf(items)?.map(([value]) => value);
  return { type: 'lines', rows: 2, hint: `${description} One a line${values ? `, of: ${values.join(', ')}` : ''}.` };
}

function AnswerForm({ request }: { request: Request }): VNode {
  const { properties = {}, required = [] } = detailOf(request) ?? {};
  const questions = Object.entries(properties);
  const initial = questions.map(([name, { type, default: usual = type === 'boolean' ? false : '' }]) => [
    name,
    Array.isArray(usual) ? usual.join('\n') : typeof usual === 'number' ? String(usual) : usual,
  ]);
  const answer = (values: Record<string, string | number | boolean>): Promise<unknown> => {
    const given = questions.flatMap(([name, { type }]) => {
      const value = values[name] ?? '';
      if (value === '') return [];
      const isNumber = type === 'number' || type === 'integer';
      return [[name, type === 'array' ? partsOf(String(value), '\n') : isNumber ? Number(value) : value] as const];
    });
    const requestId = request.request_id;
    return call('permissions_decide', { requestId, decision: 'allow', answer: Object.fromEntries(given) });
  };
  return (
    <Form
      initial={Object.fromEntries(initial)}
      draft={`answer ${request.request_id}`}
      submit="Answer"
      onSubmit={answer}
    >
      {questions.map(([name, question]) => (
        <Field
          key={name}
          name={name}
          label={question.title ?? name}
          hint={question.description}
          required={required.includes(name)}
          {...lookOf(question)}
        />
      ))}
    </Form>
  );
}

function ToolCall({ request }: { request: Request }): VNode {
  const detail = detailOf(request);
  if (!detail) return <Pre>{request.detail}</Pre>;
  const { input, paths = [], content } = detail;
  const edits = content?.filter(({ type }) => type === 'diff') ?? [];
  const rest = content?.filter(({ type }) => type !== 'diff') ?? [];
  return (
    <>
      {paths.length > 0 && <p class="mono">{paths.join(', ')}</p>}
      {input !== undefined && <Pre>{JSON.stringify(input, null, 2)}</Pre>}
      {edits.map(({ path = '', oldText, newText = '' }) => (
        <TextDiff name={path} before={oldText ?? ''} after={newText} />
      ))}
      {rest.length > 0 && <Pre>{JSON.stringify(rest, null, 2)}</Pre>}
    </>
  );
}

/** The buttons that settle a request. A question is allowed by answering it instead. */
export function Decision({ request: { request_id: requestId, kind } }: { request: Request }): VNode {
  const decide = (decision: 'allow' | 'deny') => (): unknown => call('permissions_decide', { requestId, decision });
  return (
    <div class="row">
      <Button needs="permissions_decide" onClick={decide('deny')}>
        {kind === 'input' ? 'Decline' : 'Deny'}
      </Button>
      {kind === 'permission' && (
        <Button kind="primary" needs="permissions_decide" onClick={decide('allow')}>
          Allow
        </Button>
      )}
    </div>
  );
}

/** What a session's agent waits for, each with its whole detail. */
export function Requests({ session: { session_id: sessionId }, prompts }: Standing): VNode {
  const load = async (): Promise<Request[]> => {
    const open = await listAll('permissions_list', { sessionId });
    const whole = open.map(({ request_id: requestId }) => call('permissions_list', { requestId, limit: 1 }));
    return (await Promise.all(whole)).flatMap(({ items }) => items);
  };
  return (
    <Loaded live={useLive(sessionId, load, { on: ['permissions.*', 'tasks.*'] })}>
      {(requests) =>
        requests.map((request) => (
          <div key={request.request_id} class="session-request">
            <div class="row">
              <Icon name={request.kind === 'input' ? 'comment' : 'shield'} />
              <strong class="grow">{request.title}</strong>
              {prompts && <Decision request={request} />}
            </div>
            {request.kind === 'permission' ? (
              <ToolCall request={request} />
            ) : (
              prompts && can('permissions_decide') && <AnswerForm request={request} />
            )}
          </div>
        ))
      }
    </Loaded>
  );
}

import { type ComponentChildren, createContext, type VNode } from 'preact';
import { useContext, useId, useRef, useState } from 'preact/hooks';
import { useDraft } from '../link/drafts.ts';
import { messageOf } from '../link/http.ts';
import { Button } from './button.tsx';
import { Notice } from './states.tsx';

type Values = Record<string, string | number | boolean>;

const Fields = createContext<{ values: Values; set: (name: string, value: string | boolean) => void }>({
  values: {},
  set() {},
});

export interface FormProps<Own extends Values> {
  /** Each field's value until it is edited. A numeric `revision` among them stays the one that the edit began from. */
  initial: Own;
  /** The name under which unsaved input is kept. Leave it out for a credential. */
  draft?: string;
  /** The words on the button. */
  submit: string;
  /** Its error is shown in the form, and the input stays. */
  onSubmit: (values: Own) => unknown;
  /** Adds a button that drops the input. */
  onCancel?: () => void;
  children: ComponentChildren | ((values: Own) => ComponentChildren);
}

/** What has been typed since `sent` was. In a field that begins empty, that is only what follows the text sent. */
function typedSince<Own extends Values>(
  sent: Own,
  edited: Partial<Own> | undefined,
  initial: Own,
): Partial<Own> | undefined {
  const later = Object.entries(edited ?? {}).flatMap(([name, value]) => {
    if (value === sent[name]) return [];
    const before = String(sent[name]);
    const follows = initial[name] === '' && typeof value === 'string' && value.startsWith(before);
    return [[name, follows ? value.slice(before.length) : value] as const];
  });
  return later.length > 0 ? (Object.fromEntries(later) as Partial<Own>) : undefined;
}

/** A form of {@link Field}s. Ctrl+Enter submits it from any of them. */
export function Form<Own extends Values>({
  initial,
  draft,
  submit,
  onSubmit,
  onCancel,
  children,
}: FormProps<Own>): VNode {
  const [edited, setEdited] = useDraft<Partial<Own>>(draft);
  const [state, setState] = useState<{ busy?: boolean; error?: string }>({});
  const values: Own = { ...initial, ...edited };
  const latest = useRef(edited);
  latest.current = edited;
  const isRevised = typeof initial.revision === 'number';

  // Only the edited fields are kept, so that saving never puts back an old value of another.
  function keep(fields: Partial<Own> | undefined): void {
    setEdited(fields && isRevised ? { ...fields, revision: values.revision } : fields);
  }
  function set(name: string, value: string | boolean): void {
    const fields = Object.entries({ ...edited, [name]: value }).filter(
      ([field, text]) => text !== initial[field] && !(isRevised && field === 'revision'),
    );
    keep(fields.length > 0 ? (Object.fromEntries(fields) as Partial<Own>) : undefined);
  }

  async function send(sent: Own): Promise<void> {
    if (state.busy) return;
    setState({ busy: true });
    try {
      await onSubmit(sent);
      keep(typedSince(values, latest.current, initial));
      setState({});
    } catch (error) {
      setState({ error: messageOf(error) });
    }
  }

  return (
    <form
      class="form"
      onSubmit={(event) => (event.preventDefault(), event.stopPropagation(), void send(values))}
      onKeyDown={(event) =>
        event.key === 'Enter' && (event.ctrlKey || event.metaKey) && event.currentTarget.requestSubmit()
      }
    >
      <Fields.Provider value={{ values, set }}>
        {typeof children === 'function' ? children(values) : children}
      </Fields.Provider>
      {isRevised && values.revision !== initial.revision && !state.busy && (
        <Notice
          tone="warn"
          action={<Button onClick={() => send({ ...values, revision: initial.revision })}>Save over it</Button>}
        >
          Someone has changed this since you began. Your text is kept here.
        </Notice>
      )}
      {state.error && <Notice tone="bad">{state.error}</Notice>}
      <div class="row end">
        {onCancel && <Button onClick={() => (setEdited(undefined), onCancel())}>Cancel</Button>}
        <button class="button primary" aria-busy={!!state.busy}>
          {submit}
        </button>
      </div>
    </form>
  );
}

/** A choice: its value, or its value and the words shown for it. */
export type Option = string | readonly [value: string, label: string];

/** The `<option>`s of a `<select>`. */
export function optionsOf(options: readonly Option[]): VNode[] {
  return options
    .map((option) => (typeof option === 'string' ? [option, option] : option))
    .map(([value, label]) => (
      <option key={value} value={value}>
        {label}
      </option>
    ));
}

export interface FieldProps {
  name: string;
  label: string;
  /** A checkbox's value is a boolean, and every other's a string. `code` is several lines in a fixed width. */
  type?: 'text' | 'lines' | 'code' | 'number' | 'checkbox' | 'email' | 'password' | 'date';
  /** Makes it a select. */
  options?: readonly Option[];
  hint?: string;
  placeholder?: string;
  required?: boolean;
  rows?: number;
}

/** One labelled input of a {@link Form}. */
export function Field({
  name,
  label,
  type = 'text',
  options,
  hint,
  placeholder,
  required,
  rows = 4,
}: FieldProps): VNode {
  const [{ values, set }, id] = [useContext(Fields), useId()];
  const shared = { id, required, 'aria-describedby': hint && `${id}-hint` };
  const text = {
    ...shared,
    value: String(values[name] ?? ''),
    onInput: ({ currentTarget }: { currentTarget: { value: string } }): void => set(name, currentTarget.value),
  };
  return (
    <div class={`field ${type}`}>
      <label for={id}>{label}</label>
      {options ? (
        <select {...text}>{optionsOf(options)}</select>
      ) : type === 'checkbox' ? (
        <input
          {...shared}
          type="checkbox"
          checked={!!values[name]}
          onChange={({ currentTarget }) => set(name, currentTarget.checked)}
        />
      ) : type === 'lines' || type === 'code' ? (
        <textarea {...text} rows={rows} placeholder={placeholder} spellcheck={type === 'lines'} />
      ) : (
        <input {...text} type={type as 'text'} step="any" placeholder={placeholder} autocomplete="off" />
      )}
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}

/** The parts of a field's text, which commas or else `separator` divide. */
export function partsOf(text: string, separator = ','): string[] {
  return text
    .split(separator)
    .map((part) => part.trim())
    .filter(Boolean);
}

import type { ComponentChildren, VNode } from 'preact';
import { useRef, useState } from 'preact/hooks';
import type { ToolName } from '../link/http.ts';
import { can } from '../link/session.ts';
import { Dialog, type DialogProps } from './dialog.tsx';
import { Icon, type IconName } from './icon.tsx';
import { attempt, toast } from './toasts.tsx';

interface Look {
  children?: ComponentChildren;
  icon?: IconName;
  /** The name of a button that shows only its icon. */
  label?: string;
  kind?: 'primary' | 'danger' | 'quiet';
  /** The tool that it calls. Who may not call that sees no button. */
  needs?: ToolName;
  disabled?: boolean;
}

export interface ButtonProps extends Look {
  /** While its promise is pending the button is busy, and its error is shown. */
  onClick: () => unknown;
  /** A question to ask first. */
  confirm?: string;
}

export function Button({ children, icon, label, kind, needs, disabled, onClick, confirm }: ButtonProps): VNode | null {
  const [state, setState] = useState<'idle' | 'asking' | 'busy'>('idle');
  // What is confirmed is what the page showed when the question was asked, whatever has arrived since.
  const action = useRef(onClick);
  if (state === 'idle') action.current = onClick;
  if (needs && !can(needs)) return null;
  const run = (): void => {
    if (state === 'busy') return;
    setState('busy');
    void attempt(action.current).then(() => setState('idle'));
  };
  return (
    <>
      <button
        type="button"
        class={`button ${kind ?? ''} ${children ? '' : 'bare'}`}
        aria-label={label}
        title={label}
        aria-busy={state === 'busy'}
        disabled={disabled}
        onClick={confirm && state === 'idle' ? () => setState('asking') : run}
      >
        {icon && <Icon name={icon} />}
        {children}
      </button>
      {state === 'asking' && (
        <Dialog title={children ?? label} onClose={() => setState('idle')}>
          <p>{confirm}</p>
          <div class="row end">
            <Button onClick={() => setState('idle')}>Cancel</Button>
            <Button kind={kind === 'danger' ? kind : 'primary'} onClick={run}>
              Confirm
            </Button>
          </div>
        </Dialog>
      )}
    </>
  );
}

export interface DialogButtonProps extends Look {
  title: string;
  size?: DialogProps['kind'];
  /** The dialog's content. */
  dialog: (close: () => void) => ComponentChildren;
}

/** A button that opens a dialog. */
export function DialogButton({ title, size, dialog, ...look }: DialogButtonProps): VNode {
  const [open, setOpen] = useState(false);
  const close = (): void => setOpen(false);
  return (
    <>
      <Button {...look} onClick={() => setOpen(true)} />
      {open && (
        <Dialog title={title} kind={size} onClose={close}>
          {dialog(close)}
        </Dialog>
      )}
    </>
  );
}

/** A command or a credential, with a button that copies it. Browsers lend the clipboard only to HTTPS and localhost. */
export function Copyable({ text }: { text: string }): VNode {
  return (
    <div class="copyable">
      <code>{text}</code>
      {isSecureContext && (
        <Button
          kind="quiet"
          icon="copy"
          label="Copy"
          onClick={() => navigator.clipboard.writeText(text).then(() => toast('Copied.'))}
        />
      )}
    </div>
  );
}

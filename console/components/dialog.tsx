import type { ComponentChildren, VNode } from 'preact';
import { useId, useLayoutEffect, useRef } from 'preact/hooks';
import { Connection } from './connection.tsx';
import { Icon } from './icon.tsx';

export interface DialogProps {
  title: ComponentChildren;
  onClose: () => void;
  /** `side` slides in from the right, for one record; `wide` has room for a diff. */
  kind?: 'small' | 'wide' | 'side' | 'palette';
  children: ComponentChildren;
}

/** A modal dialog, open for as long as it is rendered. */
export function Dialog({ title, onClose, kind = 'small', children }: DialogProps): VNode {
  const [dialog, id] = [useRef<HTMLDialogElement>(null), useId()];
  useLayoutEffect(() => {
    const [element, opener] = [dialog.current, document.activeElement];
    element?.showModal();
    if (kind !== 'side') element?.querySelector<HTMLElement>('input, textarea, select')?.focus();
    return () => {
      element?.close();
      if (opener instanceof HTMLElement) opener.focus();
    };
  }, []);
  return (
    <dialog
      ref={dialog}
      class={`dialog ${kind}`}
      aria-labelledby={id}
      onCancel={(event) => (event.preventDefault(), event.stopPropagation(), onClose())}
      onMouseDown={({ target }) => target === dialog.current && onClose()}
    >
      <div class="dialog-frame">
        <Connection />
        <div class="dialog-head">
          <h2 id={id}>{title}</h2>
          <button type="button" class="button quiet bare" aria-label="Close" onClick={onClose}>
            <Icon name="close" />
          </button>
        </div>
        <div class="dialog-body">{children}</div>
      </div>
    </dialog>
  );
}

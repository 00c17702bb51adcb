import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { Copyable } from '../components/button.tsx';
import { Form, type FormProps } from '../components/form.tsx';

interface IssuingProps<Own extends Record<string, string>> extends Omit<FormProps<Own>, 'onSubmit'> {
  issue: (values: Own) => Promise<string | null>;
  /** What to do with the credential. */
  advice: string;
}

/** A form that makes a credential, and then shows it, once. */
export function Issuing<Own extends Record<string, string>>({ issue, advice, ...form }: IssuingProps<Own>): VNode {
  const [credential, show] = useState<string | null>(null);
  const submit = async (values: Own): Promise<void> => {
    const made = await issue(values);
    if (!made)
      throw new Error(
        'An earlier try went through, but its reply was lost and is shown only once. Make another, and revoke a key that you never saw.',
      );
    show(made);
  };
  if (!credential) return <Form {...form} onSubmit={submit} />;
  return (
    <>
      <p>{advice}</p>
      <Copyable text={credential} />
    </>
  );
}

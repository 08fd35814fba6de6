// The only place where a mode turns a verdict into what the client gets.
import type { Verdict } from '../../rules/verdict.js';

export const MODES = ['enforce', 'warn', 'dry-run'] as const;
export type Mode = (typeof MODES)[number];

/** `--mode`, and each rule's own flag as commander names it. */
export type Modes = { mode: Mode } & Partial<Record<`${string}Mode`, Mode>>;

export const modeOf = (rule: { name: string } | undefined, modes: Modes): Mode =>
  (rule && modes[`${rule.name}Mode`]) ?? modes.mode;

/** What the client gets for a verdict, and what the log calls that. */
export interface Outcome extends Pick<Verdict, 'decision' | 'warnings' | 'denial'> {
  allowed: boolean;
  /** The status code, if the request is refused. */
  status: 403 | 429;
}

/** The outcome keeps the `denial` if the request is refused, or would be. */
export function applyMode({ decision, warnings, denial }: Verdict, mode: Mode): Outcome {
  const denies = decision === 'deny';
  const asksToRetry =
    decision === 'waiting' || decision === 'moved' || (decision === 'unchecked' && denial !== undefined);
  const allowed = mode !== 'enforce' || !(denies || asksToRetry);
  return {
    allowed,
    status: asksToRetry ? 429 : 403,
    decision: denies && allowed ? 'would-deny' : decision,
    warnings: allowed && mode !== 'dry-run' ? warnings : [],
    denial: denies || !allowed ? denial : undefined,
  };
}

// The only place where a mode turns a verdict into what the client gets.
import type { Rule, Verdict } from '../../rules/rule.js';

export const MODES = ['enforce', 'warn', 'dry-run'] as const;
export const ON_ERROR = ['allow', 'deny', 'retry'] as const;
export type Mode = (typeof MODES)[number];

/** `--mode`, and each rule's own flag as commander names it. */
export type Modes = { mode: Mode; allRules?: boolean } & Partial<Record<`${string}Mode`, Mode>>;

export function modeOf(rule: Rule | undefined, modes: Modes): Mode {
  const own = rule && modes[`${rule.name}Mode`];
  return own ?? (rule?.optIn && !modes.allRules && modes.mode === 'enforce' ? 'warn' : modes.mode);
}

/** Under --all-rules, it is --mode that holds back a rule without a mode of its own. */
function howToEnforce({ name }: Rule, modes: Modes): string {
  return modes.allRules && !modes[`${name}Mode`]
    ? "to enforce every rule, set the guard's chart value mode=enforce, or its flag --mode=enforce"
    : `to enforce this rule, set the guard's chart value ${name}Mode=enforce, or its flag --${name}-mode=enforce`;
}

/** A verdict, and what the client gets for it. */
export type Outcome = Record<keyof Verdict, unknown> & Verdict & { allowed: boolean };

/** The result keeps its `denial` if it is refused, or would be. */
export function applyMode(
  verdict: Verdict,
  rule: Rule | undefined,
  modes: Modes,
  failClosed: boolean,
): Outcome {
  const { decision, code, reason, warnings, denial, status, unread, patch, fields, event, moved } = verdict;
  const mode = modeOf(rule, modes);
  const denies = decision === 'deny';
  const refuses = denies || decision === 'waiting' || decision === 'moved';
  const allowed = mode !== 'enforce' || !(refuses || (decision === 'unchecked' && failClosed));
  const hint = refuses && rule?.optIn ? [howToEnforce(rule, modes)] : [];
  // Not a spread, which V8 makes slowly for objects of many shapes.
  return {
    allowed,
    decision: denies && allowed ? 'would-deny' : decision,
    code,
    reason,
    warnings: allowed && mode !== 'dry-run' ? warnings.concat(hint) : [],
    denial: denies || !allowed ? denial : undefined,
    status,
    unread,
    atStake: verdict.atStake,
    patch,
    fields,
    event,
    moved,
  };
}

// The only place where a mode turns a verdict into what the client gets.
import type { Rule, Verdict } from '../rules/rule.js';

export const MODES = ['enforce', 'warn', 'dry-run'] as const;
export type Mode = (typeof MODES)[number];

/** `--mode`, and each rule's own flag as commander names it. */
export type Modes = { mode: Mode } & Partial<Record<`${string}Mode`, Mode>>;

export function modeOf(rule: Rule | undefined, modes: Modes): Mode {
  const own = rule && modes[`${rule.name}Mode`];
  return own ?? (rule?.optIn && modes.mode === 'enforce' ? 'warn' : modes.mode);
}

const howToEnforce = ({ name }: Rule): string =>
  `to enforce this rule, set the guard's chart value ${name}Mode=enforce, or its flag --${name}-mode=enforce`;

/** The result keeps its `denial` if it is refused, or would be. */
export function applyMode(
  verdict: Verdict,
  rule: Rule | undefined,
  mode: Mode,
  failClosed: boolean,
): Verdict & { allowed: boolean } {
  const { decision, warnings, denial } = verdict;
  const refuses = decision === 'deny' || (decision === 'unchecked' && failClosed);
  if (refuses && mode === 'enforce') return { ...verdict, allowed: false, warnings: [] };
  return {
    ...verdict,
    allowed: true,
    decision: decision === 'deny' ? 'would-deny' : decision,
    warnings:
      mode === 'dry-run'
        ? []
        : [...warnings, ...(decision === 'deny' && rule?.optIn ? [howToEnforce(rule)] : [])],
    denial: decision === 'deny' ? denial : undefined,
  };
}
